"""A run of zeros at the end of a series that used to sell: its usual pause, a stock-out, or its end."""

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array, Integers, carry_forward
from agentsf.core.calendar import DAY, MONTH, Grid, Steps, cycle_of, to_ticks
from agentsf.core.quantiles import OUTSIDE_80
from agentsf.core.series import Anomaly, OtherReading, Window
from agentsf.screening.explanations import is_explained, is_settled, share_an_occasion

_CYCLES = 8  # before the run, which show how it sold
_SURPRISE = 9.0  # the negative logarithm of the run's chance, had it gone on selling
_LEAST_CHANCE = 0.01  # of a zero on any one row
_OFTEN_ZERO = 0.1
_STOPPED_DAYS, _STOPPED_ROWS = 28, 4
_ALIKE = 1.5  # a pause this many times as long as an earlier one is no longer like it
_SEASON_MOVES = 30 * DAY
_MOST_CHANCE = 0.85  # of a reading that leaves the other one the end of the 80% interval


def closing_zeros(window: Window) -> tuple[Anomaly, Array] | None:
    """The run, and the values that a method is to see on its rows."""
    if window.filled[-1] != 0 or not window.was_never_negative:
        return None
    values = carry_forward(window.values)
    sold = np.flatnonzero(values)
    if len(sold) < _CYCLES or (start := int(sold[-1]) + 1) > len(values) - 2:
        return None
    rows, cycle = range(start, len(values)), cycle_of(window.calendar, start)
    cycles = min(max(_CYCLES, 28 // cycle), start // cycle)
    before = values[start - cycles * cycle : start].reshape(cycles, cycle)
    pauses = np.diff(sold) - 1
    alike = pauses >= len(rows) / _ALIKE
    starts, pauses = sold[:-1][alike] + 1, pauses[alike]
    selling = before[:, before.any(axis=0)]
    if (
        _surprise(before, len(rows)) < _SURPRISE
        or (len(pauses) and (selling == 0).mean() > _OFTEN_ZERO and pauses.max() < cycles * cycle)
        or all(is_explained(window, row, -np.inf) for row in (start, len(values) - 1))
    ):
        return None

    recorded, lengths = window.values[start:], len(rows) + np.arange(1, window.horizon + 1)
    run = (rows, tuple(recorded.tolist()), float(before.mean()))
    back = np.resize(before.max(axis=0), len(rows) + window.horizon)[len(rows) :]
    goes_on = len(rows) / lengths  # with nothing else to go by, a pause is as likely as not to last as long again
    usual = np.resize(np.median(before[-3:], axis=0) if selling.all() else before.mean(axis=0), len(rows))
    if is_settled(window, rows[-1]):
        return Anomaly("settled", *run), usual
    if len(ends := _usual_ends(window, start, starts, pauses)):
        leeway = (np.ptp(ends) + ends.mean() / 4) / len(ends)  # each further pause that was like the rest narrows it
        may_go_on, may_be_over = lengths <= max(ends.max(), len(rows)) + leeway, lengths > ends.min() - leeway
        readings = (OtherReading(0, 0, OUTSIDE_80 * may_go_on), OtherReading(0, back, OUTSIDE_80 * may_be_over))
        return Anomaly("pause", *run, readings=readings), recorded
    # In real files, most items that had been at 0 for a week were still there two weeks later.
    ended = 0.0 if len(pauses) else 1 - max(1 - len(rows) / _rows_until_stopped(window), 0) ** 2
    if ended == 1:
        readings = (OtherReading(0, 0, 1.0, weight=1.0), OtherReading(0, back, np.minimum(1 - goes_on, OUTSIDE_80)))
        return Anomaly("stopped", *run, readings=readings), np.zeros(len(rows))
    as_long = pauses[pauses >= len(rows), None]
    zero = ended + (1 - ended) * ((as_long >= lengths).sum(axis=0) + goes_on) / (len(as_long) + 1)
    return Anomaly(
        "stock-out", *run, readings=(OtherReading(0, 0, np.clip(zero, OUTSIDE_80, _MOST_CHANCE), zero),)
    ), usual


def _surprise(before: Array, rows: int) -> float:
    chance = np.maximum((before == 0).mean(axis=0), _LEAST_CHANCE)
    if (before == np.rint(before)).all():
        chance = np.maximum(chance, np.exp(-before.mean(axis=0)))
    return float(np.resize(-np.log(chance), rows).sum())


def _usual_ends(window: Window, start: int, starts: Integers, pauses: Integers) -> Array:
    """How long this pause is to last, by earlier ones at the same point of the year, the quarter or the month.

    It may last as long as each did, or end on the same date.
    """
    if not isinstance(window.times, pd.DatetimeIndex):
        return np.zeros(0)
    ticks = to_ticks(window.times)
    lasted, years = ticks[starts + pauses] - ticks[starts], (ticks[start] - ticks[starts]) / (12 * MONTH)
    later = (years - np.maximum(np.rint(years), 1)) * 12 * MONTH
    yearly = np.abs(later) <= np.minimum(_SEASON_MOVES, lasted // 2)  # a season moves by less than it lasts
    alike = yearly | np.array([share_an_occasion(window, start, np.array([other])) for other in starts], bool)
    return np.concatenate([pauses[alike], (pauses * (1 - later / lasted))[yearly]])


def _rows_until_stopped(window: Window) -> int:
    calendar = window.calendar
    if isinstance(calendar, Grid) and not isinstance(calendar, Steps):
        return max(_STOPPED_DAYS * DAY // calendar.spacing, _STOPPED_ROWS)
    return _STOPPED_DAYS
