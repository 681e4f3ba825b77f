"""A run of zeros at the end of a series that used to sell: it is out of stock, or has stopped."""

import numpy as np

from agentsf.core.arrays import Array, carry_forward
from agentsf.core.calendar import DAY, Grid, Steps, cycle_of
from agentsf.core.series import Anomaly, Window
from agentsf.screening.explanations import is_explained, share_an_occasion

_CYCLES = 8  # before the run, which show how it sold
_SURPRISE = 9.0  # the negative logarithm of the run's chance, had it gone on selling
_LEAST_CHANCE = 0.01  # of a zero on any one row
_OFTEN_ZERO = 0.1
_STOPPED_DAYS, _STOPPED_ROWS = 28, 4


def closing_zeros(window: Window) -> tuple[Anomaly, Array] | None:
    """The run, and what its rows would have held."""
    if window.filled[-1] != 0 or not window.was_never_negative:
        return None
    values = carry_forward(window.values)
    sold = np.flatnonzero(values)
    if len(sold) < _CYCLES or (start := int(sold[-1]) + 1) > len(values) - 2:
        return None
    rows, cycle = range(start, len(values)), cycle_of(window.calendar, start)
    cycles = min(max(_CYCLES, 28 // cycle), start // cycle)
    before = values[start - cycles * cycle : start].reshape(cycles, cycle)
    chance = np.maximum((before == 0).mean(axis=0), _LEAST_CHANCE)
    if (before == np.rint(before)).all():
        chance = np.maximum(chance, np.exp(-before.mean(axis=0)))
    surprises = np.resize(-np.log(chance), len(rows))
    pauses = np.diff(sold) - 1
    alike = sold[:-1][pauses >= len(rows) / 1.5] + 1
    selling = before[:, before.any(axis=0)]
    if (
        surprises.sum() < _SURPRISE
        or (len(alike) and (selling == 0).mean() > _OFTEN_ZERO)
        or share_an_occasion(window, start, alike)
        or all(is_explained(window, row, -np.inf) for row in (start, len(values) - 1))
    ):
        return None
    usual = np.resize(np.median(before[-3:], axis=0) if selling.all() else before.mean(axis=0), len(rows))
    lasting = min(len(rows) / _rows_until_stopped(window), 1.0)
    recorded = tuple(window.values[start:].tolist())
    return Anomaly("stopped" if lasting == 1 else "stock-out", rows, recorded, float(before.mean()), lasting), usual


def _rows_until_stopped(window: Window) -> int:
    calendar = window.calendar
    if isinstance(calendar, Grid) and not isinstance(calendar, Steps):
        return max(_STOPPED_DAYS * DAY // calendar.spacing, _STOPPED_ROWS)
    return _STOPPED_DAYS
