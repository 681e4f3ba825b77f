"""Totals over blocks of the horizon. Errors in a horizon move together, by as much as past windows show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agentsf.backtest.record import last_seen
from agentsf.core.arrays import Array, Mask
from agentsf.core.method import Forecast
from agentsf.core.past import PastWindow
from agentsf.core.quantiles import at_levels, normal_scores
from agentsf.core.series import Window
from agentsf.screening.limits import Limits
from agentsf.totals.blocks import Block
from agentsf.totals.past_errors import PastErrors
from agentsf.totals.sums import (
    Spreads,
    correlation_of,
    deviation_of,
    outer_levels,
    sum_quantiles,
    summed_deviation,
    within,
)

_USUAL_CORRELATION = 0.3  # where the past shows none
_FIRMNESS = 6.0  # the correlation of all series counts for as much as this many of one's own windows
_COVERAGES = np.array([0.7, 0.8, 0.9])
_MOST_BLOCKS = 12


@dataclass(frozen=True, eq=False)
class Miss:
    """How far the method missed one past window, and how far it expected to. Each array is (step,)."""

    series: str
    origin: object
    errors: Array
    deviation: Array

    @classmethod
    def of(cls, past: PastWindow, forecast: Forecast) -> "Miss":
        assert forecast.expected is not None
        errors = past.truth - forecast.expected
        errors = errors if forecast.doubtful is None else np.where(forecast.doubtful, np.nan, errors)
        return cls(past.window.id, last_seen(past.window), errors, deviation_of(forecast))


@dataclass(frozen=True, eq=False, kw_only=True)
class Adder:
    """Adds up the steps of some finished forecasts."""

    windows: Sequence[Window]
    forecasts: Sequence[Forecast]
    limits: Sequence[Limits]
    spreads: Spreads
    past: PastErrors
    misses: Sequence[Miss]
    counts: Mask  # (series,): whether it takes only whole values
    seldom: Mask  # (series,): whether it seldom sells, so that its rows' bounds may all be 0 where its total's is not

    def bounds(self, levels: Sequence[float]) -> Array:
        """The (level, series, step) quantiles of single rows."""
        if (key := tuple(levels)) not in self._bounds:
            self._bounds.clear()
            bounds = self._bounds[key] = np.empty((len(levels), *self.spreads.mean.shape))
            for first in range(0, len(self.forecasts), 500):  # all at once would double the memory that they take
                some = at_levels(np.array([made.quantiles for made in self.forecasts[first : first + 500]]), levels)
                for place, own in enumerate(some, start=first):
                    bounds[:, place] = self.limits[place].applied(own)
        return self._bounds[key]

    def totals(self, places: Sequence[int], block: Block, levels: Sequence[float]) -> tuple[Array, Array]:
        """The (series,) means and (level, series) quantiles."""
        spreads, cells, asked = self.spreads, (places, block.steps), np.array(levels)
        mean, lowest, highest = (side[cells].sum(axis=1) for side in (spreads.mean, spreads.lowest, spreads.highest))
        deviations = spreads.deviation[cells]
        deviation = self._stretch(len(block)) * summed_deviation(deviations, self._correlation(block.steps)[places])
        quantiles = sum_quantiles(mean, deviation, lowest, highest, asked)
        for row, place in enumerate(places) if spreads.reaches else ():
            if place in spreads.reaches:
                quantiles[:, row] += at_levels(spreads.reaches[place][:, block.steps], asked).sum(axis=1)
        distinct, order = np.unique([*levels, *outer_levels(levels)], return_inverse=True)
        own, outer = np.split(self.bounds(distinct.tolist())[:, places, block.steps].sum(axis=2)[order], [len(levels)])
        quantiles = np.where(whole := self.counts[places], np.rint(quantiles) + 0.0, quantiles)
        quantiles = np.where(self.seldom[places], quantiles, within(quantiles, outer, whole))
        return mean, np.clip(np.where(np.count_nonzero(deviations, axis=1) <= 1, own, quantiles), lowest, highest)

    @cached_property
    def _bounds(self) -> dict[tuple[float, ...], Array]:
        return {}

    def _correlation(self, steps: slice) -> Array:
        """(series,): each leans on that of all, as far as its own past is short."""
        own = correlation_of(self.past.errors[:, :, steps])
        worth, own = np.where(np.isnan(own), 0, self.past.worth), np.nan_to_num(own)
        shared = (worth @ own + _USUAL_CORRELATION) / (worth.sum() + 1)
        return (worth * own + _FIRMNESS * shared) / (worth + _FIRMNESS)

    @cached_property
    def _stretches(self) -> dict[int, float]:
        return {}

    def _stretch(self, rows: int) -> float:
        if rows not in self._stretches:
            self._stretches[rows] = self._measured_stretch(rows) if self.misses else 1.0
        return self._stretches[rows]

    def _measured_stretch(self, rows: int) -> float:
        """What the intervals of totals that long needed on the method's own past windows."""
        numbers = {window.id: place for place, window in enumerate(self.windows)}
        misses = [miss for miss in self.misses if miss.series in numbers]
        places = [numbers[miss.series] for miss in misses]
        errors, deviations = np.array([miss.errors for miss in misses]), np.array([miss.deviation for miss in misses])
        starts = range(0, errors.shape[-1] - rows + 1, rows)
        scores = np.full((len(misses), len(starts)), np.nan)
        for number in range(0, len(starts), len(starts) // _MOST_BLOCKS + 1):
            steps = slice(starts[number], starts[number] + rows)
            known = ~np.isnan(errors[:, steps])
            expected = summed_deviation(deviations[:, steps] * known, self._correlation(steps)[places])
            usable = (expected > 0) & (known.mean(axis=1) > 0.5)
            np.divide(np.abs(np.nansum(errors[:, steps], axis=1)), expected, out=scores[:, number], where=usable)
        scored = ~np.isnan(scores).all(axis=1)
        if not scored.any():
            return 1.0
        # One more value falls under the k-th of n with a chance of k / (n + 1).
        needed = np.nanquantile(scores, _COVERAGES, method="weibull") / normal_scores(0.5 + _COVERAGES / 2)
        worth = np.sqrt(scored.sum() * len({miss.origin for miss, used in zip(misses, scored, strict=True) if used}))
        return float(np.clip(needed, 0.02, 50).prod() ** (worth / (worth + 1) / len(needed)))
