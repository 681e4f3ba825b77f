"""Widens a forecast where the history leaves more doubt than a method can see."""

from dataclasses import replace

import numpy as np

from agentsf.core.arrays import Array, is_slow_mover
from agentsf.core.method import Forecast
from agentsf.core.quantiles import LEVELS, OUTSIDE_80, covering
from agentsf.core.series import Window

_OUTER = LEVELS >= 0.95
_SLOW_ROWS = 400


def with_doubts(window: Window, forecast: Forecast) -> Forecast:
    """The method forecast one reading of the history. The result also allows for those that screening left open."""
    assert forecast.quantiles is not None
    mean, quantiles, doubtful = forecast.mean, forecast.quantiles, np.zeros(window.horizon, bool)
    if seldom_sells(window):
        quantiles = _holding_rare_sales(window, quantiles)
    for reading in (reading for anomaly in window.anomalies for reading in anomaly.readings):
        mean = mean + reading.weight * (reading.of(mean) - mean)
        before, quantiles = quantiles, covering(quantiles, reading.of(quantiles), reading.chance)
        doubtful |= (quantiles != before).any(axis=0) & (np.asarray(reading.chance) >= OUTSIDE_80)
    return replace(forecast, mean=mean, quantiles=quantiles, doubtful=doubtful)


def seldom_sells(window: Window) -> bool:
    return is_slow_mover(window.values[-_SLOW_ROWS:], window.calendar.season)


def _holding_rare_sales(window: Window, quantiles: Array) -> Array:
    """A smooth distribution ends short of one whole sale, so the outer bounds reach as far as the recent values."""
    recent = window.values[-_SLOW_ROWS:]
    recent = np.sort(recent[~np.isnan(recent)])
    # One more value falls under the k-th of n with a chance of k / (n + 1). Half a standard error allows for luck.
    wanted = LEVELS[_OUTER] + np.sqrt(LEVELS[_OUTER] * (1 - LEVELS[_OUTER]) / len(recent)) / 2
    seen = recent[np.minimum(np.ceil(wanted * (len(recent) + 1)).astype(int), len(recent)) - 1]
    held = quantiles.copy()
    held[_OUTER] = np.maximum(held[_OUTER], seen[:, None])
    held[_OUTER[::-1]] = np.minimum(held[_OUTER[::-1]], 0)
    return held
