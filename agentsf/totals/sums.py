"""The distribution of a sum of forecasts, whether of steps or of series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.method import Forecast
from agentsf.core.quantiles import MEAN_WEIGHTS, normal_scores
from agentsf.core.series import Window
from agentsf.screening.limits import Limits

_FREEDOM = 6  # of Student's t: a measured spread is itself uncertain, which shows in the tails
_MOST_SKEW = 4.0
_SLIGHT_CHANCE = 0.1
_LEAST_VARIANCE = 0.1  # errors that cancelled in the past leave at least this share of independent ones' variance
_Z_80 = float(normal_scores([0.9])[0])


@dataclass(frozen=True, eq=False)
class Spreads:
    """What adding up needs of some forecasts. Each array is (series, step)."""

    mean: Array
    deviation: Array
    lowest: Array
    highest: Array

    @classmethod
    def of(cls, forecasts: Sequence[Forecast], limits: Sequence[Limits]) -> "Spreads":
        mean = np.array([forecast.expected for forecast in forecasts])
        lowest, highest = (
            np.repeat([[getattr(own, side)] for own in limits], mean.shape[1], axis=1) for side in ("low", "high")
        )
        for place, own in enumerate(limits):
            if own.stated is not None:
                lowest[place], highest[place] = np.clip([lowest[place], highest[place]], *own.stated)
        return cls(mean, np.array([deviation_of(forecast) for forecast in forecasts]), lowest, highest)


def deviation_of(forecast: Forecast) -> Array:
    """The standard deviation at each step."""
    assert forecast.quantiles is not None
    apart = forecast.quantiles - forecast.quantiles[0]
    apart -= MEAN_WEIGHTS @ apart
    return np.sqrt(MEAN_WEIGHTS @ (apart * apart))


def is_in_doubt(window: Window) -> bool:
    """Whether one doubt decides every step, such as whether a stock-out goes on."""
    return any(anomaly.lasting > _SLIGHT_CHANCE for anomaly in window.anomalies)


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
