"""What a backtest shows."""

from collections.abc import Sequence

import numpy as np

from agentsf.combine.backtest import scaled_error
from agentsf.core.findings import Backtest, NoBacktest
from agentsf.core.method import Forecast
from agentsf.core.past import PastWindow
from agentsf.core.quantiles import at_levels

_FEWEST_WINDOWS = 3


def backtest_finding(
    past: Sequence[PastWindow], forecasts: Sequence[Forecast], rivals: Sequence[Forecast]
) -> Backtest | NoBacktest:
    """`rivals` are seasonal naive's forecasts of the same windows."""
    errors = np.array(
        [
            [scaled_error(one, forecast.mean) for forecast in pair]
            for one, *pair in zip(past, forecasts, rivals, strict=True)
            if not one.has_a_fault
        ]
    ).reshape(-1, 2)
    own, theirs = errors[~np.isnan(errors).any(axis=1)].T
    if len(own) < _FEWEST_WINDOWS or not theirs.any():
        return NoBacktest("history" if len(past) < _FEWEST_WINDOWS else "change")
    return Backtest(len(own), float(own.mean()), float(theirs.mean()), _coverage(past, forecasts))


def _coverage(past: Sequence[PastWindow], forecasts: Sequence[Forecast]) -> float:
    truth = np.array([one.truth for one in past])
    low, high = at_levels(np.array([one.quantiles for one in forecasts]), [0.1, 0.9]).swapaxes(0, 1)
    return float(((low <= truth) & (truth <= high))[~np.isnan(truth)].mean())
