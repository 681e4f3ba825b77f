"""Proposes rules: days that recur, such as paydays, on which a series is not what the days around them suggest."""

import calendar
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array, Integers, Mask
from agentsf.core.calendar import DAY, MONDAY, WEEK, cycle_of, to_ticks
from agentsf.core.edits import ALWAYS, Edit
from agentsf.core.series import Window
from agentsf.events.calendar.detection import daily_or_finer
from agentsf.events.counterfactual import Baseline
from agentsf.events.recurrence import stretches
from agentsf.events.step import EventStep

_MOST_RULES, _MOST_SERIES, _MOST_DAYS = 8, 20, 6 * 365
_MOST_GAP = 5.0  # in deviations
_CLEAR = 4.5  # in standard errors, since about 550 patterns are tried
_WEEKDAYS = dict(
    zip(("MO", "TU", "WE", "TH", "FR", "SA", "SU"), pd.date_range("2024", periods=7).day_name(), strict=True)
)
_WORKING = "BYDAY=MO,TU,WE,TH,FR"


def rule(name: str, on: str, start: int, known: int = ALWAYS) -> Edit:
    """Its effect is measured afresh at each origin, like that of a note that states none."""
    return Edit(name, start, None, on=on, known=known, source="rule")


def propose_rules(windows: Sequence[Window]) -> list[Edit]:
    """The clearest first. What the windows' own events explain is taken out beforehand."""
    events = EventStep(windows)
    series = [events.take_out(window).window for window in largest_of(windows)]
    if not series:
        return []
    last = max(int(to_ticks(window.times[-1:])[0]) for window in series) // DAY
    first = max(min(int(to_ticks(window.times[:1])[0]) for window in series) // DAY, last - _MOST_DAYS)
    patterns = {
        pattern: stretches(pattern.on, pattern.start, (last + 1) * DAY)[0] // DAY - first
        for pattern in _patterns(first * DAY)
    }
    taken, rules = np.zeros(last + 1 - first, bool), list[Edit]()
    while len(rules) < _MOST_RULES:
        # A rule's days also distort what is expected of their neighbours, so each choice is followed by a new look.
        gaps = np.array([daily_gaps(window, first, taken) for window in series])
        with warnings.catch_warnings(action="ignore"):  # of days that no series has
            gaps = np.vstack([gaps, _standardised(np.nanmean(gaps, axis=0))])
        scores = {pattern: score_of(gaps, days) for pattern, days in patterns.items()}
        if scores[best := max(scores, key=scores.__getitem__)] < _CLEAR:
            break
        rules.append(best)
        taken[patterns.pop(best)] = True
    return rules


def largest_of(windows: Sequence[Window]) -> list[Window]:
    """Of those with daily or finer rows."""
    dated = daily_or_finer(windows)
    return sorted(dated, key=lambda window: (-abs(window.filled[-500:].mean()), window.id))[:_MOST_SERIES]


def _patterns(start: int) -> Iterator[Edit]:
    monthly = "FREQ=MONTHLY;"
    for day in range(1, 31):
        yield rule(f"Day {day} of the month", f"{monthly}BYMONTHDAY={day}", start)
    yield rule("Last day of the month", f"{monthly}BYMONTHDAY=-1", start)
    for name, place in (("First", 1), ("Last", -1)):
        yield rule(f"{name} working day of the month", f"{monthly}{_WORKING};BYSETPOS={place}", start)
    for day in range(3, 29):
        for side, first, place in (("before", day - 2, -1), ("after", day, 1)):
            days = f"BYMONTHDAY={first},{first + 1},{first + 2};BYSETPOS={place}"
            yield rule(f"Day {day} of the month, or the working day {side}", f"{monthly}{_WORKING};{days}", start)
    monday = start + (MONDAY - start) % WEEK
    for code, weekday in _WEEKDAYS.items():
        for name, place in (("First", 1), ("Second", 2), ("Third", 3), ("Fourth", 4), ("Last", -1)):
            yield rule(f"{name} {weekday} of the month", f"{monthly}BYDAY={place}{code}", start)
        for weeks, name in ((2, "other"), (4, "fourth")):
            on = f"FREQ=WEEKLY;INTERVAL={weeks};BYDAY={code}"
            yield from (rule(f"Every {name} {weekday}", on, monday + week * WEEK) for week in range(weeks))
    for month in range(1, 13):
        for day in range(1, calendar.monthrange(2023, month)[1] + 1):
            name = f"{day} {pd.Timestamp(2023, month, day).month_name()}"
            yield rule(name, f"FREQ=YEARLY;BYMONTH={month};BYMONTHDAY={day}", start)


def daily_gaps(series: Window, first: int, taken: Mask) -> Array:
    """By how many deviations each day was off. NaN on the days that are `taken`, or that the series lacks."""
    days = to_ticks(series.times) // DAY - first
    values, days = series.values[days >= 0], days[days >= 0]
    baseline = Baseline(values, ~taken[days], cycle_of(series.calendar, len(values)))
    gaps = np.full(len(taken), np.nan)
    if baseline.usable:
        by_day = pd.Series(baseline.scores).groupby(days).mean()
        gaps[by_day.index] = by_day
    return _standardised(np.where(taken, np.nan, gaps))


def _standardised(gaps: Array) -> Array:
    """The deviation is that of the clipped gaps, so that heavy tails do not pass for patterns."""
    if not len(known := gaps[~np.isnan(gaps)]):
        return gaps
    reach = _MOST_GAP * 1.48 * np.median(np.abs(known - np.median(known))) or np.inf
    clipped = np.clip(gaps - np.median(known), -reach, reach)
    return np.asarray((clipped - np.nanmean(clipped)) / (np.nanstd(clipped) or np.nan))


def score_of(gaps: Array, days: Integers) -> float:
    """In the series that shows it best, without its strongest day, since one odd day is no pattern."""
    on = gaps[:, days]
    counts, on = (~np.isnan(on)).sum(axis=1), np.nan_to_num(on)
    signs = np.sign(on.sum(axis=1, keepdims=True))
    rest = (on * signs).sum(axis=1) - (on * signs).max(axis=1, initial=0)
    # Every other Friday being high looks just like the Fridays between being low.
    return float((rest / np.sqrt(np.maximum(counts - 1, 1)) * np.where(signs[:, 0] > 0, 1, 0.9)).max())
