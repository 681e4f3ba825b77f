"""What a backtest shows."""

from collections.abc import Callable

import numpy as np

from agentsf.backtest.record import Record, scaled_error
from agentsf.core.arrays import Array
from agentsf.core.findings import Backtest, NoBacktest
from agentsf.core.method import Forecast
from agentsf.core.quantiles import at_levels
from agentsf.core.series import Window

_FEWEST_WINDOWS = 3


def backtest_finding(record: Record[Forecast], rival: Callable[[Window], Array]) -> Backtest | NoBacktest:
    """`rival` gives seasonal naive's forecast."""
    sound = [(past, made.mean, rival(past.window)) for past, made in record if not past.has_a_fault]
    errors = np.reshape([[scaled_error(past, mean) for mean in means] for past, *means in sound], (-1, 2))
    own, theirs = errors[~np.isnan(errors).any(axis=1)].T
    if len(own) < _FEWEST_WINDOWS or not theirs.any():
        return NoBacktest("history" if len(record) < _FEWEST_WINDOWS else "change")
    return Backtest(len(own), float(own.mean()), float(theirs.mean()), _coverage(record))


def _coverage(record: Record[Forecast]) -> float:
    truth = np.array([past.truth for past, _ in record])
    low, high = at_levels(np.array([made.quantiles for _, made in record]), [0.1, 0.9]).swapaxes(0, 1)
    return float(((low <= truth) & (truth <= high))[~np.isnan(truth)].mean())
