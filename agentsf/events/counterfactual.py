"""What a series would have done without its events, and how far off that guess usually is."""

from functools import cached_property

import numpy as np

from agentsf.core.arrays import Array, Mask

_REACH = 5  # cycles on each side that a row is compared with


class Baseline:
    """Each row's like rows in nearby cycles, moved to the level of its own neighbours. Only `clean` rows count."""

    def __init__(self, values: Array, clean: Mask, cycle: int) -> None:
        known = values[~np.isnan(values)]
        # Whether an effect can be a share of it. A small swing on a high level is told better as an amount.
        self.positive = bool(len(known) and known.min() >= 0 and known.max() > 1.05 * known.min())
        self._values, self.cycle = values, cycle
        self._clean = clean & ~np.isnan(values)
        self._profile = self._like_rows(values)
        self._clean &= ~np.isnan(self._profile)
        self.usable = bool(self._clean.sum() >= 6)
        self._inflation: dict[int, float] = {}

    @cached_property
    def expected(self) -> Array:
        """NaN where there is no like row."""
        return self._levelled(0)

    @cached_property
    def level(self) -> float:
        return float(np.abs(self._values[self._clean]).mean()) or 1.0

    @cached_property
    def variance(self) -> Array:
        """Of each row about what was expected. Counts vary more where they are higher."""
        size = self.expected + 0.1 * self.level if self.positive else np.full(len(self._values), self.level)
        squares = ((self._values - self.expected) ** 2)[self._clean]
        return size * max(squares.sum() / size[self._clean].sum(), 1e-24 * self.level)

    @property
    def scores(self) -> Array:
        """By how many deviations each row is off."""
        return (self._values - self.expected) / np.sqrt(self.variance)

    def inflation(self, rows: int) -> float:
        """How much more the total of a run of rows varies than that of as many separate rows.

        It is measured on runs with no event, each hidden from its own baseline as an event's rows are.
        """
        run = min(1 << (rows - 1).bit_length(), self.cycle)
        if run not in self._inflation:
            misses = np.where(self._clean, self._values - self._levelled(run - 1), 0)
            totals = _box(misses, run // 2)[self._clean]
            separate = _box(np.where(self._clean, self.variance, 0), run // 2)[self._clean]
            self._inflation[run] = max(float((totals**2).sum() / separate.sum()), 1.0)
        return self._inflation[run] * max(rows / self.cycle, 1)

    def misses(self, values: Array) -> Array:
        """How far other (..., row) values are from their own baselines. It is linear, so a regression can use it."""
        gaps = np.where(self._clean, values - self._like_rows(values), 0)
        level = (_box(gaps, self._reach) - gaps) / (
            _box(self._clean.astype(float), self._reach) - 1 + 0.5 * self._reach
        )
        return np.where(self._clean, gaps - level, np.nan)

    def smooth(self, values: Array) -> Array:
        """One profile for all cycles, on a slowly moving level. Unlike `expected`, it holds next to no noise."""
        places, reach = np.arange(len(values)) % self.cycle, self.cycle * max(28 // self.cycle, 1)
        top = 2 * np.quantile(np.abs(values[self._clean]), 0.98) or np.inf  # or one typo would bend the profile
        known = np.where(self._clean, np.clip(values, 0, top), 0)
        profile = (np.bincount(places, known) / np.maximum(np.bincount(places, self._clean), 1))[places]
        return profile * _box(known, reach) / np.maximum(_box(profile * self._clean, reach), 1e-300)

    @property
    def _reach(self) -> int:
        return self.cycle if self.cycle not in (1, 52) else 6

    def _like_rows(self, values: Array) -> Array:
        rows, cycle = len(self._values), self.cycle
        both = np.vstack([np.where(self._clean, values, 0), self._clean])
        sums = np.zeros(both.shape)
        for step in range(1, _REACH + 1):
            if step * cycle < rows:
                nearness = _REACH + 1 - step
                sums[:, step * cycle :] += nearness * both[:, : -step * cycle]
                sums[:, : -step * cycle] += nearness * both[:, step * cycle :]
        totals, weight = sums[:-1].reshape(values.shape), sums[-1]
        return np.divide(totals, weight, out=np.full(values.shape, np.nan), where=weight > 0)

    def _levelled(self, hole: int) -> Array:
        reach = self._reach
        both = np.where(self._clean, [self._values - self._profile, self._profile if self.positive else self._clean], 0)
        miss, size = _box(both, hole + reach) - _box(both, hole)
        # As if a few more neighbours had been exactly as expected.
        if self.positive:
            return self._profile * (1 + miss / (size + 0.5 * reach * self.level))
        return self._profile + miss / (size + 0.5 * reach)


def _box(values: Array, reach: int) -> Array:
    """The total of each entry and the `reach` on each side, along the last axis."""
    if not reach:
        return values
    rows = np.arange(values.shape[-1])
    totals = np.concatenate([np.zeros((*values.shape[:-1], 1)), np.cumsum(values, axis=-1)], axis=-1)
    return totals[..., np.minimum(rows + reach + 1, len(rows))] - totals[..., np.maximum(rows - reach, 0)]
