"""Repeat the last value, or the last season."""

from collections.abc import Sequence

import numpy as np

from agentsf.core.arrays import Array, carry_forward
from agentsf.core.method import Forecast, Method
from agentsf.core.quantiles import normal_quantiles
from agentsf.core.series import Window

_SPREAD_ROWS = 512


class Naive(Method):
    rows_seen = 1
    rows_needed = 1

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        return [_repeat(window, lag=1) for window in windows]


class SeasonalNaive(Method):
    """A series shorter than its season repeats its last value."""

    rows_needed = 1

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        return [_repeat(window, _seasonal_lag(window)) for window in windows]


def last_season(window: Window) -> Array:
    """Seasonal naive's point forecast."""
    return _repeated(window, _seasonal_lag(window))


def average(window: Window, reason: str) -> Forecast:
    """The mean of the few values that a very short series has."""
    known = window.values[~np.isnan(window.values)]
    mean = np.full(window.horizon, known.mean() if len(known) else 0.0)
    return Forecast(mean, normal_quantiles(mean, _spread(window, lag=1)), fallback=reason)


def plain_quantiles(window: Window, mean: Array) -> Array:
    """For a method that gives no intervals: naive's or seasonal naive's, whichever is narrower around its mean.

    Each is widened by the mean's distance from that forecast, so a method that strays far is not trusted.
    """
    season = window.calendar.season
    lags = (1, season) if len(window) >= 2 * season else (1,)
    spreads = [np.hypot(_spread(window, lag), mean - _repeated(window, lag)) for lag in lags]
    return normal_quantiles(mean, np.min(spreads, axis=0))


def _seasonal_lag(window: Window) -> int:
    return window.calendar.season if len(window) >= window.calendar.season else 1


def _repeat(window: Window, lag: int) -> Forecast:
    mean = _repeated(window, lag)
    return Forecast(mean, normal_quantiles(mean, _spread(window, lag)))


def _repeated(window: Window, lag: int) -> Array:
    cycle = window.values[-lag:]
    if np.isnan(cycle).any():
        cycle = np.array([_latest(window, back, lag) for back in range(lag, 0, -1)])
    return cycle[np.arange(window.horizon) % lag]


def _latest(window: Window, back: int, lag: int) -> float:
    """The latest known value at this point of the cycle, or else the one before the gap."""
    same_point = window.values[(len(window) - back) % lag :: lag]
    return float(window.filled[-back] if np.isnan(same_point).all() else carry_forward(same_point)[-1])


def _spread(window: Window, lag: int) -> Array:
    """The deviation at each step of a random walk that moves as the recent rows did."""
    recent = window.values[-(_SPREAD_ROWS + lag) :]
    change = recent[lag:] - recent[:-lag]
    change = change[~np.isnan(change)]
    if not len(change) and lag > 1:
        return _spread(window, lag=1)
    # One value says nothing of its spread, and a zero-width interval would claim certainty.
    deviation = np.sqrt(change @ change / len(change)) if len(change) else abs(window.filled[-1]) / 2
    return deviation * np.sqrt(np.arange(window.horizon) // lag + 1)
