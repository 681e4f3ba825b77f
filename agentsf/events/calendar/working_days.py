"""What the mix of days in a week, month or quarter does to its value: weekdays, holidays, festivals and leap days."""

from collections import defaultdict
from functools import lru_cache

import numpy as np
from dateutil.easter import easter

from agentsf.core.arrays import Array, Integers, carry_forward
from agentsf.core.calendar import DAY, Grid, Monthly
from agentsf.core.series import Window
from agentsf.data.periods import period_edges
from agentsf.events.apply import Change
from agentsf.events.calendar.occasions import moving_festivals
from agentsf.events.shrinkage import belief

_MOST_ROWS, _FEWEST_CHANGES = 180, 24
_SMOOTHING, _SEASONAL_SMOOTHING = 0.4, 0.6  # of the airline model, whose errors the regression is fitted on
_PRIOR = 0.4  # the deviation of a day's effect, as a share of an average day, before the data has spoken
_HUBER = 1.5
_FESTIVE = 3  # so that a festival's day may do that much more than others are expected to


def working_day_change(window: Window, values: Array) -> Change | None:
    """A share for every row, past and to come, or None if the mix of days has made no clear difference."""
    calendar, recent = window.grid, carry_forward(values[-_MOST_ROWS:])
    season = calendar.season if isinstance(calendar, Monthly) else 0
    if len(recent) < season + 1 + _FEWEST_CHANGES or recent.min() <= 0:
        return None
    holidays = tuple((e.edit.start // DAY, e.text) for e in window.events if e.edit.source == "holiday")
    first = int(calendar.floor(calendar.ticks(window.times[:1]))[0])
    mix = _mix_of_days(calendar, first, len(window) + window.horizon, holidays)
    whitening = _whitening(len(recent), season)
    causes, changes = whitening @ mix[len(window) - len(recent) : len(window)], whitening @ np.log(recent)
    if not (varied := causes.any(axis=0)).any():
        return None
    causes, misses = causes[:, varied], changes
    for _ in range(4):  # a strike or a lockdown must not pass for the effect of a weekday
        noise = 1.48 * np.median(np.abs(misses)) + 1e-6
        weighted = causes.T / np.maximum(np.abs(misses) / (_HUBER * noise), 1) / noise**2
        information = weighted @ causes
        precision = information + np.eye(len(information)) / _PRIOR**2
        effects = np.linalg.solve(precision, weighted @ changes)
        misses = changes - causes @ effects
    # The log odds that the mix matters, against that it does not.
    odds = (effects @ precision @ effects - np.linalg.slogdet(precision * _PRIOR**2)[1]) / 2
    if not (sure := belief(np.sqrt(2 * max(odds + 2, 0)), 1)):
        return None
    shares = np.expm1(sure * mix[:, varied] @ effects)
    return Change("share", np.arange(len(shares)), shares, np.ones(len(shares)))


@lru_cache(maxsize=64)
def _mix_of_days(calendar: Grid, first: int, rows: int, holidays: tuple[tuple[int, str], ...]) -> Array:
    """(row, cause): days of each sort as a share of the period's, less what is usual at that time of year."""
    edges = (period_edges(calendar, np.arange(first, first + rows + 1)) // DAY).astype("M8[D]")
    starts, stops, lengths = edges[:-1], edges[1:], np.diff(edges).astype(float)

    def among(days: Integers | list[object]) -> Array:
        return np.diff(np.searchsorted(np.unique(np.array(days, "M8[D]")), edges)).astype(float)

    def weekdays(mask: str) -> Array:
        return np.busday_count(starts, stops, mask) - lengths * mask.count("1") / 7

    years = range(max(starts[0].item().year, 1583), min(stops[-1].item().year, 4099) + 1)
    sundays = np.array([easter(year) for year in years], "M8[D]")
    days_off, names = np.array([day for day, _ in holidays], np.int64).astype("M8[D]"), defaultdict(list)
    for day, (_, name) in zip(days_off.tolist(), holidays, strict=True):
        names[day].append(name)
    moving = [
        among(days_off[np.is_busday(days_off)]),
        among((sundays[:, None] + np.arange(-6, 2)).ravel()) / 2,
        *(among([day for span in spans for day in span]) * _FESTIVE for spans in moving_festivals(names).values()),
        lengths,
    ]
    causes = np.column_stack(moving)
    if isinstance(calendar, Monthly):
        for place in range(calendar.season):
            causes[place :: calendar.season] -= causes[place :: calendar.season].mean(axis=0) if place < rows else 0
    else:
        causes[:, -1] = 0
    causes = np.column_stack([causes, *map(weekdays, ("1111100", "0000110", "0000001", "1100000"))])
    return causes.round(9) / lengths[:, None]


@lru_cache(maxsize=64)
def _whitening(rows: int, season: int) -> Array:
    """The matrix that turns a series into the one-step errors of a fixed airline model, or of plain smoothing."""
    matrix = np.eye(rows)
    for lag, smoothing in ((1, _SMOOTHING), (season, _SEASONAL_SMOOTHING)):
        if lag:
            matrix = matrix[lag:] - matrix[:-lag]
            for row in range(lag, len(matrix)):
                matrix[row] += smoothing * matrix[row - lag]
    return matrix
