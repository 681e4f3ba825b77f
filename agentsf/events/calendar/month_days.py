"""Finds fixed days of the month on which a series leaps, whatever their weekday, as when bills fall due."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from agentsf.core.arrays import Mask
from agentsf.core.calendar import DAY, to_ticks
from agentsf.core.edits import Edit
from agentsf.core.series import Window
from agentsf.events.calendar.patterns import daily_gaps, largest_of, rule, score_of
from agentsf.screening.counters import periodic_resets

_MOST_RULES, _MOST_DAYS, _FEWEST_DAYS = 6, 3 * 365, 150
_FOUND = "found in the numbers"
_CLEAR = 6.0  # in standard errors. A pretrained model finds a slight monthly swell by itself.


def days_of_the_month(windows: Sequence[Window]) -> list[Edit]:
    """Days that move to a working day are left to `optimize`, which tries many more patterns."""
    series = [window for window in largest_of(windows) if len(window) * window.grid.spacing >= _FEWEST_DAYS * DAY]
    series = [window for window in series if periodic_resets(window) is None]  # a month-to-date total only climbs
    if not series:
        return []
    start, last = (
        pick(int(to_ticks(window.times[[at]])[0]) for window in series) // DAY for pick, at in ((min, 0), (max, -1))
    )
    first = max(start, last - _MOST_DAYS)
    dates = pd.DatetimeIndex(np.arange(first, last + 1).astype("M8[D]"))
    patterns: dict[int, Mask] = {day: dates.day == day for day in range(1, 31)} | {-1: dates.is_month_end}
    taken, rules = np.zeros(len(dates), bool), list[Edit]()
    while len(rules) < _MOST_RULES:
        gaps = np.array([daily_gaps(window, first, taken | _noted(window, first, len(dates))) for window in series])
        scores = {day: score_of(gaps, np.flatnonzero(on)) for day, on in patterns.items()}
        if not scores[best := max(scores, key=scores.__getitem__)] >= _CLEAR:
            break
        on = patterns.pop(best)
        own = np.ma.masked_invalid(gaps[np.abs(np.nansum(gaps[:, on], axis=1)).argmax()])
        resting, working = (own[on & side].mean() for side in (dates.dayofweek >= 5, dates.dayofweek < 5))
        if resting is np.ma.masked or not resting / working > 0.4:
            break
        name = "Last day of the month" if best < 0 else f"Day {best} of the month"
        rules.append(replace(rule(name, f"FREQ=MONTHLY;BYMONTHDAY={best}", start * DAY), place=_FOUND))
        taken |= on
    return rules


def is_found(edit: Edit) -> bool:
    return edit.place == _FOUND


def _noted(window: Window, first: int, days: int) -> Mask:
    """The days that the user's notes already account for."""
    noted, places = np.zeros(days, bool), to_ticks(window.times) // DAY - first
    for event in window.events:
        if not event.edit.is_calendar and len(event.rows) < len(window) / 4:
            own = places[event.indices[event.indices < len(window)]]
            noted[own[own >= 0]] = True
    return noted
