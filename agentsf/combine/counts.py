"""Quantiles for a series of counts, which takes only whole values."""

from dataclasses import replace

import numpy as np

from agentsf.core.method import Forecast
from agentsf.core.quantiles import MEDIAN
from agentsf.core.series import Window

ROUNDS_TO_ZERO = 0.5


def holds_counts(window: Window) -> bool:
    recent = window.filled[-512:]
    return bool(recent.min() >= 0 and (recent == np.rint(recent)).all())


def as_counts(forecast: Forecast) -> Forecast:
    """A whole median, and no lower bound of 0.01 that shuts out every zero. The mean is left as it is."""
    if forecast.quantiles is None:
        return forecast
    lower, median, upper = np.split(forecast.quantiles, [MEDIAN, MEDIAN + 1])
    median = np.rint(median) + 0.0  # never -0
    lower = np.where(abs(lower) < ROUNDS_TO_ZERO, 0.0, lower)
    return replace(forecast, quantiles=np.concatenate([np.minimum(lower, median), median, np.maximum(upper, median)]))
