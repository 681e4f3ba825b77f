"""The user's own metric, for `evaluate` and `optimize`."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.errors import InputError
from agentsf.core.own_code import load_own

MetricFunction = Callable[[Array, Array], float]

_FORM = "A metric takes one window's truth and forecast, as arrays, and gives a loss: one number of 0 or more."


@dataclass(frozen=True)
class OwnMetric:
    """A function of one window's truth and forecast, in the data's units. Less is better."""

    function: MetricFunction

    @classmethod
    def given(cls, metric: str | MetricFunction | None, horizons: Sequence[int] = ()) -> "OwnMetric | None":
        """From a function or its `module:name`. It is tried at `horizons`, so that a fault shows before any call."""
        if metric is None:
            return None
        if isinstance(metric, str) and ":" not in metric:
            raise InputError(f"--metric takes module:function, not {metric!r}. {_FORM}")
        function = load_own(metric, "metric") if isinstance(metric, str) else metric
        try:
            inspect.signature(function).bind("truth", "forecast")
        except (TypeError, ValueError):
            raise InputError(f"The metric {metric!r} is not a function of two arguments. {_FORM}") from None
        own = cls(function)
        for horizon in horizons:
            truth = np.linspace(1, horizon, horizon, dtype=np.float64)
            own.of(truth, truth + 0.5)
        return own

    @property
    def name(self) -> str:
        function = getattr(self.function, "func", self.function)  # of a partial
        return str(getattr(function, "__name__", type(function).__name__)).replace("<lambda>", "metric")

    @property
    def about(self) -> str:
        """The first line of its docstring."""
        return (inspect.getdoc(getattr(self.function, "func", self.function)) or "").partition("\n")[0][:200]

    def of(self, truth: Array, forecast: Array) -> float:
        """Over the steps whose truth is known, or NaN if none is."""
        known = ~np.isnan(truth)
        if not known.any():
            return math.nan
        try:
            loss = float(self.function(truth[known], forecast[known]))
        except Exception as error:
            raise InputError(f"The metric {self.name} failed: {type(error).__name__}: {error}. {_FORM}") from error
        if not 0 <= loss < math.inf:
            raise InputError(f"The metric {self.name} gave {loss}. {_FORM}")
        return loss
