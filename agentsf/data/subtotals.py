"""Knows a subtotal by its sum, whatever it is called."""

from dataclasses import dataclass

import numpy as np

from agentsf.core.arrays import Array, Integers, Mask

_COMPARED = 48  # columns
_SURE = 12  # bits by which a sum must be too exact for chance, beyond those that the number of rows gives


def subtotals(values: Array, marked: Mask) -> Mask:
    """The rows that sum the rows just above or below them. A `marked` row looks like one, and so needs less proof."""
    columns = np.linspace(0, values.shape[1] - 1, min(values.shape[1], _COMPARED)).astype(np.int64)
    values = np.nan_to_num(values[:, columns], posinf=0, neginf=0)
    found, unit = np.zeros(len(values), bool), _unit(values)
    parts = np.zeros(len(values), bool)  # of some subtotal
    proven = {1: False, -1: False}  # whether subtotals stand after their parts, or before
    while True:  # the innermost come first, and then those over them
        for order in proven:
            rows = np.flatnonzero(~found & values.any(axis=1))[::order]
            sums = _Sums.of(values[rows], unit)
            sure = sums.bits > _SURE + np.log2(len(rows) + 1)
            if order == -1 and not proven[order] and (sure.sum() < 2 or (sure & sums.parts_of(sure)).any()):
                sure[:] = False  # revenue stands above the costs and the profit that it equals, and is no subtotal
            proven[order] |= bool(sure.any())
            free = ~parts[rows] & ~sums.parts_of(sums.holds & (sums.sizes > 1))
            new = sure | (sums.holds & (marked[rows] | (proven[order] & free & (sums.sizes > 1))))
            if not new.any() and proven[order]:  # a group of one, unless it is merely a second flat row
                new = sums.holds & free & (np.ptp(values[rows], axis=1) > 0)
            if new.any():
                found[rows[new]] = parts[rows[sums.parts_of(new)]] = True
                break
        else:
            return found


def block_totals(values: Array, marked: Mask) -> Mask:
    """Which `marked` rows sum all the other rows between them and an earlier or a later marked row, or an end."""
    values, found = np.nan_to_num(values, posinf=0, neginf=0), np.zeros(len(values), bool)
    reached = np.cumsum(np.where(marked, 0, values))
    edges = np.unique([0, *reached[marked], reached[-1]])
    for wanted in (reached[marked] - values[marked], reached[marked] + values[marked]):
        found[marked] |= np.abs(edges[_nearest(edges, wanted)] - wanted) <= 1e-4 * np.abs(values[marked])
    return found


@dataclass(frozen=True)
class _Sums:
    """For each row, the run of rows just before it that comes nearest to adding up to it."""

    sizes: Integers
    holds: Mask  # whether it does add up, but for rounding
    bits: Array  # how unlikely that is to be chance

    @classmethod
    def of(cls, values: Array, unit: float) -> "_Sums":
        rows, before = np.arange(len(values)), np.cumsum(values, axis=0) - values
        totals = before.sum(axis=1)
        order = np.argsort(totals)
        first = order[_nearest(totals[order], totals - values.sum(axis=1))]
        sizes, largest = np.maximum(rows - first, 0), np.abs(values).max(axis=1)
        error = np.abs(before - before[first] - values).max(axis=1)
        rounding = np.minimum(min(unit, 1) * (sizes + 1) / 2, largest / 100) + largest * 1e-9
        holds = (sizes > 0) & (error <= rounding)
        # Flat rows, and fixed shares of one plan, add up in every column if they do in one.
        part, whole = values[first[holds]], values[holds]
        share = (part * whole).sum(axis=1) / (whole * whole).sum(axis=1)
        surprise = np.abs(part - share[:, None] * whole) / (error[holds, None] + unit)
        bits = np.zeros(len(values))
        bits[holds] = np.log2(np.maximum(surprise, 1)).sum(axis=1)
        return cls(sizes, holds, bits)

    def parts_of(self, totals: Mask) -> Mask:
        ends = np.flatnonzero(totals)
        return np.cumsum(np.bincount(ends - self.sizes[ends], minlength=len(totals)) - totals) > 0


def _nearest(rising: Array, wanted: Array) -> Integers:
    return np.searchsorted((rising[:-1] + rising[1:]) / 2, wanted)


def _unit(values: Array) -> float:
    """The last digit that the numbers show."""
    units = 10.0 ** np.arange(6, -6, -1)
    return next(
        (
            unit
            for unit in units
            if np.allclose(values / unit, np.round(values / unit), 0, 1e-4) and np.abs(values).max(initial=0) >= unit
        ),
        1e-6,
    )
