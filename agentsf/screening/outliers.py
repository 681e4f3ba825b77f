"""Finds the values that a series' own history marks as faults: lone outliers, and a last row that is off."""

from math import log
from typing import Literal, NamedTuple

import numpy as np

from agentsf.core.arrays import Array, is_slow_mover
from agentsf.core.calendar import cycle_of
from agentsf.core.method import CHRONOS_ROWS
from agentsf.core.quantiles import OUTSIDE_80
from agentsf.core.series import Anomaly, OtherReading, Window
from agentsf.screening.counters import resets
from agentsf.screening.explanations import is_explained, recurs
from agentsf.screening.jumps import Jumps

FEWEST_ROWS = 8
# The least jump that can be a fault. Promotions and holidays move old rows, and a last row weighs more.
_OLD_RISE, _OLD_FALL, _LAST_RISE, _LAST_FALL = log(4.5), log(6), log(2.2), log(1.4)
_TO_ZERO = -log(12)  # a fall to zero has no ratio, so no fall counts for more than this
_RECORD = 2.5  # times the next largest value
_GROSS = 20  # times the series' largest ordinary value


class _Bar(NamedTuple):
    """What a jump must clear."""

    noise: float  # in ordinary jumps
    lead: float  # times the jumps that the series is known to make
    other_faults: int  # jumps that may be faults too, and so do not count among those
    share: float  # the same, as a share of the rows


_OLD, _LAST = _Bar(4.0, 1.5, 1, 0.004), _Bar(2.5, 1.2, 0, 0.015)


def gross_outliers(window: Window) -> list[Anomaly]:
    """One or two rows that dwarf all the rest, however old they are and however seldom the item sells."""
    sizes = np.abs(window.values)
    sizes = sizes[sizes > 0]
    rank = 4 + len(sizes) // 500
    if len(sizes) < 3 * rank:
        return []
    limit = _GROSS * np.partition(sizes, -rank)[-rank]
    if sizes.max() <= limit:
        return []
    rows = np.flatnonzero(np.abs(window.values) > limit)
    jumps, found = Jumps(window.values, cycle_of(window.calendar, len(window))), []
    for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
        first, at_the_end = int(run[0]), run[-1] == len(window) - 1
        if len(run) <= (1 if at_the_end else 2) and not _is_real(window, first, jumps.into[first]):
            found += [_anomaly(window, row, jumps.expected(row)) for row in run.tolist()]
    return found


def lone_outliers(window: Window) -> list[Anomaly]:
    """Among the rows that most methods read: old rows that jump and come back, and a last row that jumps."""
    values = window.values[-CHRONOS_ROWS:]
    if is_slow_mover(values, window.calendar.season):  # every sale is a jump
        return []
    jumps = Jumps(values, cycle_of(window.calendar, len(values)))
    found = _old_outliers(window, values, jumps)
    return found + _last_row(window, values, jumps, len(found))


def _old_outliers(window: Window, values: Array, jumps: Jumps) -> list[Anomaly]:
    start, found = len(window) - len(values), []
    for row in np.flatnonzero((jumps.into > _OLD_RISE) | (jumps.into < -_OLD_FALL)).tolist():
        size = jumps.lone[row]
        if (
            (size > _OLD_RISE or size < -_OLD_FALL)
            and (_is_a_record(values, row) or _stands_alone(jumps, row, size, _OLD))
            and not _is_real(window, start + row, size)
        ):
            found.append(_anomaly(window, start + row, jumps.expected(row)))
    return found


def _last_row(window: Window, values: Array, jumps: Jumps, faults: int) -> list[Anomaly]:
    last, size, cycle = len(values) - 1, jumps.into[-1], cycle_of(window.calendar, len(values))
    is_doubtful = (
        (size < -_LAST_FALL or (size > _LAST_RISE and _is_a_new_high(values, cycle)))
        and (_is_a_record(values, last) or _stands_alone(jumps, last, size, _LAST, faults))
        and not (_is_real(window, len(window) - 1, size) or _goes_on(jumps, last) or _is_another_reset(window))
    )
    return [_anomaly(window, len(window) - 1, jumps.expected(last))] if is_doubtful else []


def _is_another_reset(window: Window) -> bool:
    falls = resets(window.filled)
    return len(falls) > 1 and falls[-1] == len(window) - 1


def _goes_on(jumps: Jumps, row: int) -> bool:
    """Whether the row before had already moved that way, which makes two rows of a shift."""
    before = jumps.into[row - 1] * np.sign(jumps.into[row])
    return bool(before > max(_LAST_FALL, _LAST.noise * jumps.noise(row - 1)))


def _stands_alone(jumps: Jumps, row: int, size: float, bar: _Bar, faults: int = 0) -> bool:
    rival = jumps.rival(row, min(bar.other_faults + faults, 2), bar.share)
    least = max(bar.noise * jumps.noise(row), bar.lead * rival)
    return abs(max(size, _TO_ZERO)) > least and not jumps.is_level(row)


def _is_a_record(values: Array, row: int) -> bool:
    """Far above every other value, which marks it even where the series is too noisy for its jumps to tell."""
    return bool(values[row] > _RECORD * np.nanmax(np.abs(np.delete(values, row))) > 0)


def _is_a_new_high(values: Array, cycle: int) -> bool:
    """Unlike the first day back after a closure."""
    reach = len(values) if values[-2] == 0 else max(8 * cycle, 30)
    return bool(values[-1] > 1.3 * np.fmax.reduce(values[::-cycle][1 : reach // cycle + 1], initial=-np.inf))


def _is_real(window: Window, row: int, size: float) -> bool:
    return is_explained(window, row, size) or recurs(window, row, size)


def _anomaly(window: Window, row: int, usual: float) -> Anomaly:
    recorded, rows = float(window.values[row]), range(row, row + 1)
    if row < len(window) - 1:
        return Anomaly("outlier", rows, (recorded,), usual)
    # One row cannot tell a fault from a new level, however large it is.
    scale, shift = (recorded / usual, 0.0) if usual > 0 <= recorded else (1.0, recorded - usual)
    kind: Literal["unfinished", "typo"] = "unfinished" if 0 <= recorded < usual else "typo"
    return Anomaly(kind, rows, (recorded,), usual, readings=[OtherReading(scale, shift, OUTSIDE_80)])
