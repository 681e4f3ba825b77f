"""What a series' values can be, by its own past: never negative, at most 100%, or never falling."""

from dataclasses import dataclass, replace

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.method import Forecast
from agentsf.core.options.prediction import PredictionOptions
from agentsf.core.series import Window

_RUNNING_ROWS, _RUNNING_RISES = 20, 8  # fewer may only be growth, or a price that has been raised


@dataclass(frozen=True)
class Limits:
    """The lowest and highest that one series' forecast and bounds may be."""

    low: float = -np.inf
    high: float = np.inf
    running: bool = False  # it is a running total, and `low` is where it stands
    stated: Array | None = None  # (2, step): the bounds that edits set, which come before the others

    def applied(self, values: Array) -> Array:
        """For (..., step) forecasts or bounds."""
        held = np.minimum(np.maximum(values, self.low), self.high)
        held = np.maximum.accumulate(held, axis=-1) if self.running else held
        return held if self.stated is None else np.clip(held, *self.stated)


def limits_of(window: Window, options: PredictionOptions, forecast: Forecast) -> Limits:
    return replace(_from_the_past(window, options), stated=forecast.limits)


def _from_the_past(window: Window, options: PredictionOptions) -> Limits:
    high = _ceiling(window) if options.ceiling == "auto" else np.inf if options.ceiling == "none" else options.ceiling
    if options.floor == "none":
        return Limits(high=float(high))
    if _is_a_running_total(window.filled):
        return Limits(float(window.filled[-1]), float(high), running=True)
    return Limits(0.0 if window.was_never_negative else -np.inf, float(high))


def _ceiling(window: Window) -> float:
    """A percentage is known by its sign or its name, or by values that pile up at 100."""
    values = window.filled
    top = values.max()
    if top > 100 or (top < 100 and not window.is_percentage):
        return np.inf
    counts = np.unique(window.values[~np.isnan(window.values)], return_counts=True)[1]
    piles_up = len(counts) > 1 and counts[-1] > max(counts[-2], 2)
    return 100.0 if window.is_percentage or piles_up else np.inf


def _is_a_running_total(values: Array) -> bool:
    if len(values) < _RUNNING_ROWS or values[0] < 0 or values[-1] <= values[0]:
        return False
    steps = values[1:] - values[:-1]
    # Steps that are all alike are a straight line, not a record of sales.
    return bool(steps.min() >= 0 and np.count_nonzero(steps) >= _RUNNING_RISES and steps.std() > 1e-6 * steps.mean())
