"""Which rows a stretch of time falls in. A row of a weekly or longer calendar stands for a whole period."""

from dataclasses import dataclass

import numpy as np

from agentsf.core.arrays import Array, Integers, Mask
from agentsf.core.calendar import DAY, MONDAY, WEEK, Grid, Monthly, Steps, from_ticks


@dataclass(frozen=True)
class Covered:
    first: Integers
    stop: Integers  # one past the last slot; no greater than `first` if no row is touched
    ends: Array  # (stretch, 2): how much of the first and the last row is covered


def is_coarse(calendar: Grid) -> bool:
    return not isinstance(calendar, Steps) and calendar.spacing >= WEEK


def dated_by_its_end(calendar: Grid) -> bool:
    """Month ends, and weeks dated Friday to Sunday, name the period that ends then."""
    if isinstance(calendar, Monthly):
        return calendar.days[-1] >= 25 or (calendar.roll == "backward" and calendar.days[0] <= 7)
    return bool((calendar.ticks_at(np.zeros(1, np.int64))[0] - MONDAY) // DAY % 7 >= 4)


def covered(calendar: Grid, start: Integers, stop: Integers, names_a_row: Mask | bool = False) -> Covered:
    """From `start` up to `stop` by the wall clock. Where `names_a_row`, a row's own date stands for all of it."""
    if not is_coarse(calendar):
        if calendar.elapsed:
            start, stop = (calendar.ticks(from_ticks(ticks, calendar.zone)) for ticks in (start, stop))
        elif not isinstance(calendar, Steps) and calendar.spacing >= DAY:
            start, stop = start // DAY * DAY, -(-stop // DAY) * DAY
        return Covered(calendar.floor(start - 1) + 1, calendar.floor(stop - 1) + 1, np.ones((len(start), 2)))
    if not len(start):
        return Covered(start, stop, np.ones((0, 2)))
    slots = np.arange(calendar.floor(start).min() - 1, calendar.floor(stop).max() + 4)
    days = calendar.ticks_at(slots) // DAY * DAY
    edges = period_edges(calendar, slots)
    first, last = (np.searchsorted(edges, ticks, side="right") - 1 for ticks in (start, stop - 1))
    ends = np.stack(
        [
            (np.minimum(stop, edges[row + 1]) - np.maximum(start, edges[row])) / np.diff(edges)[row]
            for row in (first, last)
        ],
        axis=1,
    )
    ends[(start == days[first]) & (stop - DAY == days[last]) & names_a_row] = 1
    return Covered(slots[first], slots[last] + 1, ends)


def period_edges(calendar: Grid, slots: Integers) -> Integers:
    """The tick at which each slot's period starts."""
    if isinstance(calendar, Monthly) and calendar.months == 1 and len(calendar.days) == 1:
        return slots.astype("M8[M]").astype("M8[us]").view(np.int64)
    return (
        calendar.ticks_at(slots - 1) // DAY * DAY + DAY
        if dated_by_its_end(calendar)
        else calendar.ticks_at(slots) // DAY * DAY
    )
