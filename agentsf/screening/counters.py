"""A counter climbs, and falls only to start again, as a year-to-date figure does."""

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array, Integers, Mask
from agentsf.core.calendar import DAY, WEEK, to_ticks
from agentsf.core.series import Window


def resets(values: Array) -> Integers:
    """The rows on which it started again. There are none unless it is a counter."""
    steps = np.diff(values)
    falls = np.flatnonzero(steps < 0) + 1
    climbs = np.count_nonzero(steps > 0) > 2 * len(falls)
    restarts = ((values[falls] >= 0) & (values[falls] < values[falls - 1] / 2)).all()
    return falls if climbs and restarts else falls[:0]


def periodic_resets(window: Window) -> Mask | None:
    """Whether each row, past and to come, starts it again. None unless every day, week, month, quarter or year did."""
    if not len(falls := resets(window.filled)) or not isinstance(window.times, pd.DatetimeIndex):
        return None
    ticks = to_ticks(window.times.append(window.future_times))
    months = ticks.view("M8[us]").astype("M8[M]").view(np.int64)
    periods = [(ticks - ticks[falls[-1]]) // length for length in (DAY, WEEK)]
    periods += [(months - months[falls[-1]]) // length for length in (1, 3)]
    # One reset says nothing of the next, unless a year is too long to have shown another.
    for numbers in [*periods[: 4 * (len(falls) > 1)], (months - months[falls[-1]]) // 12]:
        starts = np.diff(numbers, prepend=numbers[0]) > 0
        # One that comes soon after the first row may not show as a fall.
        due = np.flatnonzero(starts[: len(window)])
        if np.array_equal(due, falls) or (len(falls) > 1 and np.array_equal(due[1:], falls)):
            return starts
    return None
