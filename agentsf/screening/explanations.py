"""Reasons to believe an odd value: a note, a column, or the same thing at the same time of another year or month."""

from math import log
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agentsf.core.arrays import Integers, is_flag, is_occasional
from agentsf.core.calendar import DAY, MONTH, WEEK, cycle_of, to_ticks
from agentsf.core.edits import Event
from agentsf.core.series import Window
from agentsf.screening.jumps import Jumps

_BEYOND_EXPLAINING = log(200)
_BY_THE_CALENDAR = log(4)  # a holiday may also bring any fall
_SHORT_NOTE = 3  # rows: a note this exact vouches for any value
_RARE = 0.05  # of the rows, for a label
_NEARBY = 60  # rows on each side that a number in a column is compared with


def is_explained(window: Window, row: int, size: float) -> bool:
    """`size` is the logarithm of the jump to explain."""
    events = [event for event in window.events if row in event.rows and _explains(window, event, size)]
    if abs(size) > _BEYOND_EXPLAINING and window.values[row]:
        return any(not event.edit.is_calendar and len(event.rows) <= _SHORT_NOTE for event in events)
    if window.listed and window.listed.explains(row, size):
        return True
    cycle = cycle_of(window.calendar, len(window))
    # A number known only afterwards, such as the day's revenue, may hold the same typo.
    marks = [column for column in window.past.values() if column.dtype.kind != "f" or is_flag(column)]
    columns = (*window.known.values(), *marks)
    return bool(events) or any(_stands_out(column[: len(window)], row, cycle) for column in columns)


def is_settled(window: Window, row: int) -> bool:
    """Whether a note voids or corrects it."""
    return any(event.settles and row in event.rows for event in window.events)


def _explains(window: Window, event: Event, size: float) -> bool:
    if not event.edit.is_calendar:
        return not event.settles
    lowest = -np.inf if event.edit.source == "holiday" else -_BY_THE_CALENDAR
    return window.grid.spacing < WEEK and lowest < size < _BY_THE_CALENDAR


def recurs(window: Window, row: int, size: float) -> bool:
    """Whether the series jumped at least half as far at the same point a year, a quarter or a month away."""
    jumps = Jumps(window.values, cycle_of(window.calendar, len(window)))
    alike = np.flatnonzero(jumps.into * np.sign(size) > max(abs(size) / 2, 2 * jumps.noise(row)))
    return share_an_occasion(window, row, alike[alike != row])


def share_an_occasion(window: Window, row: int, others: Integers) -> bool:
    if not isinstance(window.times, pd.DatetimeIndex):
        return False
    ticks = to_ticks(window.times[[row, *others]])
    apart = np.abs(ticks[1:] - ticks[0])
    months = np.rint(apart / MONTH)
    off = np.abs(apart - months * MONTH) / DAY
    yearly = (months == 12) & (off <= 8)  # a feast may keep to a weekday
    is_daily = window.times[-1] - window.times[-2] < pd.Timedelta(days=5)
    monthly = is_daily & np.isin(months, (1, 3)) & (off <= 2.5)
    return bool(((yearly | monthly) & (apart % DAY == 0)).any())


def _stands_out(column: NDArray[Any], row: int, cycle: int) -> bool:
    same = column == column[row]
    if column.dtype.kind != "f":
        return bool(column[row] and same.mean() <= _RARE and is_occasional(same, cycle))
    if is_flag(column):
        return is_occasional(same, cycle)
    nearby = column[max(row - _NEARBY, 0) : row + _NEARBY]
    if np.isnan(column[row]):
        return False
    low, high = np.nanquantile(nearby, [0.25, 0.75])
    return bool(not low - 3 * (high - low) <= column[row] <= high + 3 * (high - low))
