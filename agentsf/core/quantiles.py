"""The quantile levels that every method reports, and how to get others from them."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from agentsf.core.arrays import Array

LEVELS: Array = np.array([0.01, *np.round(np.arange(0.05, 0.96, 0.05), 2), 0.99])
MEDIAN = len(LEVELS) // 2
OUTSIDE_80 = 0.1  # the chance beyond each end of the 80% interval
# Each quantile stands for the probability that is nearer to its level than to any other.
MEAN_WEIGHTS = np.diff([0, *(LEVELS[1:] + LEVELS[:-1]) / 2, 1])


def normal_scores(levels: Sequence[float] | Array) -> Array:
    return np.array([NormalDist().inv_cdf(level) for level in levels])


_SCORES = normal_scores(LEVELS)


def normal_quantiles(mean: Array, deviation: Array) -> Array:
    """(level, step) quantiles of a normal distribution at each step."""
    return mean + _SCORES[:, None] * deviation


def at_levels(quantiles: Array, levels: Sequence[float] | Array, given: Sequence[float] | Array = LEVELS) -> Array:
    """Read (..., given, step) quantiles at other levels: linear in normal scores, also in the tails."""
    scores, known = normal_scores(levels), _SCORES if given is LEVELS else normal_scores(given)
    upper = np.clip(np.searchsorted(known, scores), 1, len(known) - 1)
    share = ((scores - known[upper - 1]) / (known[upper] - known[upper - 1]))[:, None]
    below, above = quantiles[..., upper - 1, :], quantiles[..., upper, :]
    return below + share * (above - below)


def covering(quantiles: Array, other: Array, chance: Array | float = OUTSIDE_80) -> Array:
    """(level, step) quantiles whose outer `chance`, at either end, reaches as far as another forecast's."""
    outer = LEVELS[:, None] < np.asarray(chance) + 1e-9
    wider = np.where(outer[::-1], np.maximum(quantiles, other), quantiles)
    return np.where(outer, np.minimum(wider, other), wider)


def interval_levels(percent: float) -> list[float]:
    """The quantile levels that bound a central interval."""
    return [0.5 - percent / 200, 0.5 + percent / 200]
