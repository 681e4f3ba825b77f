"""From a few noisy measures of an effect to the effect worth applying."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from agentsf.core.arrays import Array, Integers

_DOUBT = 3.5  # log odds against an effect: nothing counts under 2.6 standard errors, and nearly all at 4
_REPEATS_WITHIN = 0.2  # of its size: how far one occurrence is presumed to differ from the next
_COMMON_NOISE = 0.2  # the share of their noise that series are presumed to share on one date


@dataclass(frozen=True)
class EffectEstimate:
    size: float
    variance: float  # of `size`
    scatter: float  # the variance of one more occurrence about it, beyond noise
    count: int


@dataclass(frozen=True)
class Shared:
    """What a kind of event did across series, as a share of their baselines."""

    size: float  # already shrunk
    spread: float  # the variance of one series' effect about it
    dates: int
    series: int


def estimate(sizes: Array, variances: Array) -> EffectEstimate:
    """The mean of some occurrences. It is as unsure as their noise or their disagreement, whichever is more."""
    weights = _weights(variances)
    size, count = float(weights @ sizes), len(sizes)
    seen = (count * float(weights @ (sizes - size) ** 2) + (_REPEATS_WITHIN * size) ** 2) / count
    noise = float(weights**2 @ variances)
    return EffectEstimate(size, max(noise, seen / count), max(seen - noise * count, 0), count)


def _weights(variances: Array) -> Array:
    weights = 1 / (variances + median(variances.tolist()))
    return weights / weights.sum()


def belief(size: float, variance: float) -> float:
    """How surely a measured size is not chance: 0 until that is the likelier, and then rising to 1."""
    return max(float(np.tanh((size**2 / variance / 2 - _DOUBT) / 2)), 0.0)


def shrunk(own: EffectEstimate, shared: Shared | None = None) -> float:
    """Toward none, or toward what other series saw."""
    centre = shared.size if shared else 0.0
    gap = own.size - centre
    weight = belief(gap, own.variance) * gap**2 / (gap**2 + own.variance)
    if shared:
        weight = max(weight, shared.spread / (shared.spread + own.variance))
    return centre + weight * gap


def each_its_own(common: float, wanted: Integers, seen: Integers, sizes: Array, variances: Array) -> Array:
    """A size for each of the `wanted` sorts: the `common` one, lessened as far as that sort's occurrences have shown.

    `seen` is the sort of each occurrence. The more the sorts differ, the more each goes by its own.
    """
    sorts, places = np.unique(seen, return_inverse=True)
    precision = np.bincount(places, 1 / variances)
    gaps = np.bincount(places, sizes / variances) / precision - common
    spread = max(float(np.average(gaps**2 - 1 / precision, weights=_weights(1 / precision))), 0)
    own = np.clip(common + gaps * spread / (spread + 1 / precision), min(common, 0), max(common, 0))
    by_sort = dict(zip(sorts.tolist(), own.tolist(), strict=True))
    return np.array([by_sort.get(sort, common) for sort in wanted.tolist()])


def shared_across(series: Sequence[tuple[Sequence[Hashable], Array, Array]]) -> Shared:
    """Each series gives the dates, sizes and variances of its occurrences. One date counts as one occurrence."""
    by_date = defaultdict(list)
    for dates, sizes, variances in series:
        for date, size, variance in zip(dates, sizes, variances, strict=True):
            by_date[date].append((size, variance))
    common = _COMMON_NOISE / len(by_date)  # with more dates, their own disagreement shows it
    means, noises = np.zeros((2, len(by_date)))
    for place, pairs in enumerate(by_date.values()):
        sizes, variances = np.array(pairs).T
        weights = _weights(variances)
        means[place] = weights @ sizes
        noises[place] = (1 - common) * weights**2 @ variances + common * (weights @ variances**0.5) ** 2
    overall = estimate(means, noises)
    each = [estimate(sizes, variances) for _, sizes, variances in series]
    weights = 1 / np.array([estimate.variance for estimate in each])
    excess = np.average([(estimate.size - overall.size) ** 2 - estimate.variance for estimate in each], weights=weights)
    sure = belief(overall.size, overall.variance)
    spread = sure * (max(float(excess), 0) + overall.variance)
    return Shared(shrunk(overall), spread, len(by_date), len(series))


def shape(places: np.ndarray, misses: Array, scales: Array, variances: Array) -> Array:
    """How each place in an event (its first day, its ninth hour) departs from the event's mean effect.

    `misses` are what that mean leaves over, row by row. Departures that could be chance come back as 0.
    """
    counts, totals = np.bincount(places), np.bincount(places, scales)
    seen = totals > 0
    if seen.sum() < 2 or counts.max() < 2:
        return np.zeros(0)
    totals[~seen] = np.inf
    departures = np.bincount(places, misses) / totals
    left = (misses - departures[places] * scales) ** 2 / variances
    noise = max(float(left.sum()) / max(len(places) - seen.sum(), 1), 1) * np.bincount(places, variances) / totals**2
    ratio, free = float((departures[seen] ** 2 / noise[seen]).sum() / (seen.sum() - 1)), seen.sum() - 1
    if ratio <= 1:
        return np.zeros(0)
    # The cube root of a mean square is close to normal.
    sure = belief(np.cbrt(ratio) - 1 + 2 / (9 * free), 2 / (9 * free))
    signal = (ratio - 1) / np.mean(1 / noise[seen])
    return sure * departures * signal / (signal + noise)
