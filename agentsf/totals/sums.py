"""The distribution of a sum of forecasts, whether of steps or of series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from agentsf.core.arrays import Array, Mask
from agentsf.core.method import Forecast
from agentsf.core.quantiles import MEAN_WEIGHTS, normal_scores
from agentsf.screening.limits import Limits

_FREEDOM = 6  # of Student's t: a measured spread is itself uncertain, which shows in the tails
_MOST_SKEW = 4.0
_LEAST_VARIANCE = 0.1  # errors that cancelled in the past leave at least this share of independent ones' variance
_Z_80 = float(normal_scores([0.9])[0])


@dataclass(frozen=True, eq=False)
class Spreads:
    """What adding up needs of some forecasts. Each array is (series, step).

    Where a step's quantiles span two readings, one doubt decides many steps and series. So it has no deviation, and
    `reaches` holds its quantiles less its mean, which add up as they are.
    """

    mean: Array
    deviation: Array
    lowest: Array
    highest: Array
    reaches: Mapping[int, Array]  # (LEVELS, step), for the series that have such a step

    @classmethod
    def of(cls, forecasts: Sequence[Forecast], limits: Sequence[Limits]) -> "Spreads":
        mean, deviation = np.array([made.expected for made in forecasts]), np.array(list(map(deviation_of, forecasts)))
        lowest, highest = np.array([own.on_steps(mean.shape[1]) for own in limits]).swapaxes(0, 1)
        reaches = {
            place: np.where(made.doubtful, made.quantiles - mean[place], 0)
            for place, made in enumerate(forecasts)
            if made.doubtful is not None and made.doubtful.any()
        }
        return cls(mean, deviation, lowest, highest, reaches)

    def followed_by(self, others: Sequence["Spreads"]) -> "Spreads":
        """Each of the `others` is of one series."""
        names = ("mean", "deviation", "lowest", "highest")
        arrays = {name: np.vstack([getattr(spreads, name) for spreads in (self, *others)]) for name in names}
        added = {
            place: spreads.reaches[0] for place, spreads in enumerate(others, start=len(self.mean)) if spreads.reaches
        }
        return Spreads(**arrays, reaches={**self.reaches, **added})


def deviation_of(forecast: Forecast) -> Array:
    """The standard deviation at each step, or 0 where the quantiles span two readings."""
    assert forecast.quantiles is not None
    deviation = spread_of(forecast.quantiles)
    return deviation if forecast.doubtful is None else np.where(forecast.doubtful, 0, deviation)


def spread_of(quantiles: Array) -> Array:
    apart = quantiles - quantiles[0]
    apart -= MEAN_WEIGHTS @ apart
    return np.sqrt(MEAN_WEIGHTS @ (apart * apart))


def outer_levels(levels: Sequence[float] | Array) -> list[float]:
    """For each level, the one below and then the one above, whose quantiles `within` needs."""
    return [*np.minimum(levels, 0.25).tolist(), *np.maximum(levels, 0.75).tolist()]


def within(quantiles: Array, parts: Array, whole: Mask | bool) -> Array:
    """A sum's (level, ...) quantiles go no further out than its `parts`' added up, as they would if all erred together.

    Those are at the `outer_levels`, since near the middle a sum of skewed parts does pass them.
    """
    low, high = np.split(parts, 2)
    whole = whole & (np.ceil(low) <= np.floor(high))
    return np.clip(quantiles, np.where(whole, np.ceil(low), low), np.where(whole, np.floor(high), high))


def correlation_of(errors: Array) -> Array:
    """The mean correlation between the parts of (..., origin, part) errors, weighted by their sizes, or NaN.

    It is taken about 0, since a bias that the parts share is an error of their sum too.
    """
    squares = np.einsum("...op,...op->...p", errors, errors).astype(float)
    apart, together = squares.sum(axis=-1), np.sqrt(squares).sum(axis=-1) ** 2
    seen = np.square(errors.sum(axis=-1), dtype=float).sum(axis=-1)
    room = together - apart
    return np.divide(seen - apart, room, out=np.full(room.shape, np.nan), where=room > 1e-6 * together)


def summed_deviation(deviations: Array, correlation: Array) -> Array:
    """Of the sum of (..., part) errors."""
    apart, together = np.square(deviations).sum(axis=-1), deviations.sum(axis=-1) ** 2
    return np.sqrt(np.maximum(apart + correlation * (together - apart), _LEAST_VARIANCE * apart))


def sum_quantiles(mean: Array, deviation: Array, lowest: Array, highest: Array, levels: Array) -> Array:
    """(level, ...) quantiles of a gamma that starts at `lowest`, by Wilson and Hilferty. Far above it, it is normal."""
    scores = normal_scores(levels).reshape(-1, *[1] * mean.ndim)
    scores = scores * (1 + (scores**2 - _Z_80**2) / (4 * _FREEDOM))
    skew = np.minimum(2 * deviation / np.maximum(mean - lowest, 1e-150), _MOST_SKEW)
    root = scores / 6 - skew / 36
    return np.clip(mean + deviation * 2 * root * (3 + skew * root * (3 + skew * root)), lowest, highest)
