"""Learns what each kind of event did to one window's past."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from statistics import median_high

import numpy as np

from agentsf.combine.baseline import Baseline
from agentsf.combine.evidence import Shared, estimate, shape, shrunk
from agentsf.combine.kinds import Kind
from agentsf.core.arrays import Array, Mask
from agentsf.core.calendar import cycle_of
from agentsf.core.events import Effect
from agentsf.core.series import Window

Occurrences = tuple[Sequence[Hashable], Array, Array]  # their dates, shares of the baseline, and variances


@dataclass(frozen=True)
class Learned:
    effect: Effect  # on average over the event's rows
    sizes: Array  # in that form, for each of the kind's rows
    doubt: float  # the standard deviation of the next occurrence's size
    dates: int  # past occurrences in this series
    shared: Shared | None = None
    occurrences: Occurrences | None = None


class Precedent:
    """`shared` gives what other series saw of a kind, up to this window's origin."""

    def __init__(
        self, window: Window, kinds: Sequence[Kind], shared: Callable[[str], Shared | None] = lambda _: None
    ) -> None:
        self._window = window
        origin = window.origin
        layers = np.zeros(origin + window.horizon, np.int64)
        for kind in kinds:
            layers[kind.rows] += 1
        clean = layers[:origin] == 0
        if clean.mean() < 0.5:  # a diary with a note on most days would leave nothing to compare with
            clean[:] = True
            for kind in kinds:
                if kind.runs[0][-1] or kind.stated or len(kind.rows) > 1:
                    clean[kind.rows[kind.rows < origin]] = False
        self.baseline = Baseline(window.values, clean, cycle_of(window.calendar, origin))
        self.learned: dict[str, Learned] = {}
        # The baseline with every effect found so far. Events that overlap are each measured against the rest.
        self._factor, self._amount = np.ones(len(layers)), np.zeros(len(layers))
        overlapping = [kind for kind in kinds if (layers[kind.rows] > 1).any()]
        for kind in kinds:
            alone = layers[kind.rows] == 1
            self._learn(kind, kinds, shared(kind.key), alone if alone[kind.rows < origin].any() else None)
        for kind in overlapping:
            had_rows_alone = (layers[kind.rows] == 1).any()
            if had_rows_alone or (self._factor[kind.rows] != 1).any() or self._amount[kind.rows].any():
                self._learn(kind, kinds, shared(kind.key), None)

    def _learn(self, kind: Kind, kinds: Sequence[Kind], shared: Shared | None, only: Mask | None) -> None:
        if (earlier := self.learned.pop(kind.key, None)) and earlier.sizes.any():
            self._factor[kind.rows], self._amount[kind.rows] = 1, 0
            for other in kinds:
                if other.key in self.learned and self.learned[other.key].sizes.any():
                    self._add(other, np.isin(other.rows, kind.rows, assume_unique=True))
        shared = shared if self.baseline.positive else None
        learned = self._measure(kind, shared, only) if self.baseline.usable else None
        if learned is None and shared:
            sizes = np.full(len(kind.rows), shared.size)
            learned = Learned(Effect("share", shared.size), sizes, shared.spread**0.5, 0, shared)
        if learned:
            self.learned[kind.key] = learned
            self._add(kind, slice(None))

    def _add(self, kind: Kind, which: Mask | slice) -> None:
        learned = self.learned[kind.key]
        if learned.effect.form == "share":
            self._factor[kind.rows[which]] *= 1 + learned.sizes[which]
        else:
            self._amount[kind.rows[which]] += learned.sizes[which]

    def _measure(self, kind: Kind, shared: Shared | None, only: Mask | None) -> Learned | None:
        baseline, window = self.baseline, self._window
        chosen = np.flatnonzero((kind.rows < window.origin) & (True if only is None else only))
        rows = kind.rows[chosen]
        expected = baseline.expected[rows] * self._factor[rows]
        misses = window.values[rows] - expected - self._amount[rows]
        informative = ~np.isnan(misses) & (self._factor[rows] > 0.05)  # a shut shop shows no promotion
        if not informative.any():
            return None
        chosen, rows = chosen[informative], rows[informative]
        expected, misses = expected[informative], misses[informative]
        variances = baseline.variance[rows] * np.maximum(self._factor[rows], 1)
        if baseline.positive:  # or four sales of a rarely sold item would pass for proof
            variances *= max(1 + misses.sum() / (expected + 0.1 * baseline.level).sum(), 1)
        starts, occurrence = np.unique(kind.runs[0][chosen], return_index=True, return_inverse=True)[1:]
        lengths = np.bincount(occurrence)
        noises = np.bincount(occurrence, variances) * baseline.inflation(median_high(lengths.tolist()))

        def per(scales: Array) -> tuple[Array, Array]:
            totals = np.bincount(occurrence, scales)
            return np.bincount(occurrence, misses) / totals, noises / totals**2

        is_share, scales, occurrences = baseline.positive, np.ones(len(rows)), None
        if is_share:
            scales = np.maximum(expected, 0.02 * baseline.level)
            occurrences = (window.times.values[rows[starts] - kind.runs[1][chosen][starts]].tolist(), *per(scales))
            if _is_an_amount(misses, scales, variances):
                is_share, scales, shared = False, np.ones(len(rows)), None
        own = estimate(*per(scales))
        size = shrunk(own, shared)
        if is_share and size < -0.5 and not window.values[rows].any():
            return Learned(Effect("share", -1.0), np.full(len(kind.rows), -1.0), 0.0, own.count, shared, occurrences)
        size = 0.0 if is_share and abs(size) < 0.01 else size
        departures = shape(kind.runs[1][chosen], misses - own.size * scales, scales, variances)
        sizes = size + np.append(departures, 0)[np.minimum(kind.runs[1], len(departures))]
        doubt = (own.variance + own.scatter) ** 0.5 * (min(abs(size / own.size), 1) if own.size else 0)
        effect = Effect("share" if is_share else "amount", size)
        return Learned(effect, np.maximum(sizes, -1) if is_share else sizes, doubt, own.count, shared, occurrences)


def _is_an_amount(misses: Array, expected: Array, variances: Array) -> bool:
    """Whether the event clearly adds the same on a quiet day as on a busy one."""
    as_share = ((misses - misses.sum() / expected.sum() * expected) ** 2 / variances).sum()
    as_amount = ((misses - (misses / variances).sum() / (1 / variances).sum()) ** 2 / variances).sum()
    return bool(len(misses) >= 4 and as_share - as_amount > 4 * max(as_amount / (len(misses) - 1), 1))
