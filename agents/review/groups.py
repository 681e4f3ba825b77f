"""Many series are reviewed as their total, and each takes its edits as strongly as its own past has followed that."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array, sum_by_ends
from agentsf.core.calendar import Calendar, cycle_of
from agentsf.core.series import Window
from agentsf.events.counterfactual import Baseline

MOST_ALONE = 8  # series that end on one date and are each reviewed alone
_ROWS, _UNUSUAL_SHARE = 800, 0.05
_MOST_ESTIMATED = 0.2
_USUAL_SPREAD = 0.5  # of the series' sensitivities, about 1

Key = tuple[Calendar, pd.Timestamp]


def by_end(windows: Sequence[Window]) -> dict[Key, list[int]]:
    """The places of the dated windows that share a calendar and a last date."""
    groups = defaultdict(list)
    for place, window in enumerate(windows):
        if isinstance(window.times, pd.DatetimeIndex):
            groups[window.calendar, window.times[-1]].append(place)
    return groups


def total_of(members: Sequence[Window]) -> Window:
    """A row that rests largely on gaps and replaced values is itself a gap."""
    longest = max(members, key=len)
    values = sum_by_ends([member.filled for member in members])
    estimated = sum_by_ends([np.abs(member.filled) * (member.recorded != member.values) for member in members])
    values[estimated > _MOST_ESTIMATED * np.abs(values)] = np.nan
    shared = [event for event in longest.events if not event.edit.about]
    id = f"the total of {len(members):,} series"
    return replace(longest, id=id, values=values, past={}, known={}, events=shared, like=None, anomalies=())


class Sensitivity:
    """How far a member moves when the total is far from its usual course. The total's own is 1."""

    def __init__(self, total: Window) -> None:
        self._moves, _ = _moves(total)
        self._size, self._found = _size(total), dict[Window, float]()
        self._unusual = np.abs(self._moves) > np.quantile(np.abs(self._moves), 1 - _UNUSUAL_SHARE)

    def of(self, member: Window, form: str) -> float:
        """An amount is shared out by size instead."""
        if form == "amount":
            return _size(member) / (self._size or np.inf)
        if member not in self._found:
            self._found[member] = self._measured(member)
        return self._found[member]

    def _measured(self, member: Window) -> float:
        moves, noise = _moves(member)
        totals = (self._moves * self._unusual)[-len(moves) :]
        weight = totals @ totals / noise
        return float(np.clip((totals @ moves / noise + _USUAL_SPREAD**-2) / (weight + _USUAL_SPREAD**-2), 0, 3))


def _size(window: Window) -> float:
    return float(np.abs(window.filled[-_ROWS:]).sum())


def _moves(window: Window) -> tuple[Array, float]:
    """Each recent row's departure from its like rows, as a share of those, and their variance."""
    values = window.values[-_ROWS:]
    baseline = Baseline(values, np.ones(len(values), bool), cycle_of(window.calendar, len(values)))
    if not (baseline.usable and baseline.positive):
        return np.zeros(len(values)), np.inf
    moves = np.nan_to_num((values - baseline.expected) / (baseline.expected + 0.05 * baseline.level))
    return moves, float(moves.var()) or np.inf
