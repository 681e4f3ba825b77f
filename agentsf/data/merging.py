"""Leaves one row for each series and time: drops repeats, totals transactions, or names the clash."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agentsf.core.arrays import Array, Integers, Mask


@dataclass(frozen=True)
class Runs:
    """Rows sorted by series and slot. A run is the rows that share both."""

    order: Integers
    starts: Integers  # of each run, in `order`

    @classmethod
    def of(cls, group: Integers, slots: Integers, kept: Mask) -> "Runs":
        ranks = slots - slots.min()
        if int(ranks.max() + 1) * int(group.max() + 1) >= 2**62:
            ranks = np.unique(slots, return_inverse=True)[1]
        keys = group * (ranks.max() + 1)
        keys += ranks
        del ranks
        order = np.argsort(keys, kind="stable")
        order = order[kept[order]]
        keys = keys[order]
        return cls(order, np.flatnonzero(np.append(len(keys) > 0, keys[1:] != keys[:-1])))

    @cached_property
    def first(self) -> Integers:
        return self.order[self.starts]

    @property
    def sizes(self) -> Integers:
        return np.diff(self.starts, append=len(self.order))

    @property
    def has_repeats(self) -> bool:
        return len(self.starts) < len(self.order)

    def rows(self, run: int | np.integer) -> Integers:
        return self.order[self.starts[run] :][: self.sizes[run]]

    def differ(self, cells: Array) -> Mask:
        """Which runs hold two different values. An empty cell disagrees with nothing."""
        return self._reduce(np.fmax, cells) > self._reduce(np.fmin, cells)

    def combine(self, cells: Array, how: str = "mean") -> Array:
        """One value for each run, whatever the order of its rows. For text, `how` is "max"."""
        if not self.has_repeats:
            return cells[self.order]
        highest = self._reduce(np.fmax, cells)
        if how == "max" or (how == "mean" and not self.differ(cells).any()):
            return highest
        run = np.repeat(np.arange(len(self.starts)), self.sizes)
        ordered = cells[self.order]
        rising = np.lexsort((ordered, run))  # so that rounding does not depend on the file's order
        totals = np.add.reduceat(np.nan_to_num(ordered[rising]), self.starts)
        counts = np.add.reduceat(~np.isnan(ordered), self.starts, dtype=np.int64)
        if how == "sum":
            return np.where(counts > 0, totals, np.nan)
        return np.where(self.differ(cells), totals / np.maximum(counts, 1), highest)

    def _reduce(self, how: np.ufunc, cells: Array) -> Array:
        return how.reduceat(cells[self.order], self.starts)
