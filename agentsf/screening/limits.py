"""What a series' values can be, by its own past: never negative, at most 100%, or never falling."""

from dataclasses import dataclass, replace

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.method import Forecast
from agentsf.core.options.prediction import PredictionOptions
from agentsf.core.series import Window

_RUNNING_ROWS, _RUNNING_RISES = 20, 8  # fewer may only be growth, or a price that has been raised
_PRESSING_ROWS = 30  # within one ordinary change of 100: values that were free would have passed it


@dataclass(frozen=True)
class Limits:
    """The lowest and highest that one series' forecast and bounds may be."""

    low: float = -np.inf
    high: float = np.inf
    running: bool = False  # it is a running total, and `low` is where it stands
    firm: tuple[float, float] = (-np.inf, np.inf)  # those that hold a stated share or amount too
    by_step: Array | None = None  # (2, step): what edits have made of the others, which it replaces

    def applied(self, values: Array) -> Array:
        """For (..., step) forecasts or bounds."""
        if self.by_step is not None:
            return np.clip(values, *self.by_step)
        held = np.minimum(np.maximum(values, self.low), self.high)
        return np.maximum.accumulate(held, axis=-1) if self.running else held

    def on_steps(self, horizon: int) -> Array:
        """(2, step)."""
        return (
            np.repeat([[min(self.low, self.high)], [self.high]], horizon, axis=1)
            if self.by_step is None
            else self.by_step
        )


def limits_of(window: Window, options: PredictionOptions, forecast: Forecast) -> Limits:
    return replace(limits_shown(window, options), by_step=forecast.limits)


def limits_shown(window: Window, options: PredictionOptions) -> Limits:
    stated = np.inf if options.ceiling in ("auto", "none") else float(options.ceiling)
    high = 100.0 if options.ceiling == "auto" and _stops_at_100(window) else stated
    floor = 0.0 if options.floor == "auto" and window.was_never_negative else -np.inf
    if options.floor == "auto" and _is_a_running_total(window.filled):
        return Limits(float(window.filled[-1]), high, running=True, firm=(floor, stated))
    return Limits(floor, high, firm=(floor, stated))


def _stops_at_100(window: Window) -> bool:
    """Its cells are written with %, or its values pile up at 100 or press against it."""
    values = window.values[~np.isnan(window.values)]
    if not len(values) or values.max() > 100:
        return False
    if window.is_percentage:
        return True
    if values.max() == 100:
        counts = np.unique(values, return_counts=True)[1]
        if len(counts) > 1 and counts[-1] > max(counts[-2], 2):
            return True
    if len(values) <= _PRESSING_ROWS or values.max() < 90:
        return False
    lags = {1, min(window.calendar.season, len(values) - 1)}
    change = min(np.median(np.abs(values[lag:] - values[:-lag])) for lag in lags)
    return bool(np.count_nonzero(100 - values < change) >= _PRESSING_ROWS)


def _is_a_running_total(values: Array) -> bool:
    if len(values) < _RUNNING_ROWS or values[0] < 0 or values[-1] <= values[0]:
        return False
    steps = values[1:] - values[:-1]
    # Steps that are all alike are a straight line, not a record of sales.
    return bool(steps.min() >= 0 and np.count_nonzero(steps) >= _RUNNING_RISES and steps.std() > 1e-6 * steps.mean())
