"""Widens a forecast where the history leaves more doubt than a method can see."""

from dataclasses import replace

import numpy as np

from agentsf.core.arrays import Array, is_slow_mover
from agentsf.core.method import Forecast
from agentsf.core.quantiles import LEVELS
from agentsf.core.series import Anomaly, Window

_OUTER = LEVELS >= 0.95
_SLOW_ROWS = 400


def with_doubts(window: Window, forecast: Forecast) -> Forecast:
    assert forecast.quantiles is not None
    mean, quantiles = forecast.mean, forecast.quantiles
    last = next((anomaly for anomaly in window.anomalies if anomaly.lasting), None)
    if not (last and last.kind == "stopped") and is_slow_mover(window.values[-_SLOW_ROWS:], window.calendar.season):
        quantiles = _holding_rare_sales(window, quantiles)
    if last:
        mean, quantiles = _with_both_readings(last, mean, quantiles)
    return forecast if quantiles is forecast.quantiles else replace(forecast, mean=mean, quantiles=quantiles)


def _with_both_readings(anomaly: Anomaly, mean: Array, quantiles: Array) -> tuple[Array, Array]:
    """The method forecast a return to the usual. The other reading is that what was recorded goes on."""
    recorded, chance = np.nan_to_num(anomaly.recorded[-1]), anomaly.lasting
    other = mean * recorded / anomaly.usual if anomaly.usual > 0 <= recorded else mean + recorded - anomaly.usual
    if anomaly.kind in ("stock-out", "stopped"):
        mean, chance = (1 - chance) * mean, 0.9 if chance == 1 else float(np.clip(chance, 0.25, 0.75))
    if recorded < anomaly.usual:
        return mean, np.where((chance + 1e-9 > LEVELS)[:, None], np.minimum(quantiles, other), quantiles)
    return mean, np.where((1 - chance - 1e-9 < LEVELS)[:, None], np.maximum(quantiles, other), quantiles)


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
