"""Moves each series' forecast towards what its groups' own forecasts say, so that all levels still add up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from agentsf.combine.counts import as_counts, holds_counts
from agentsf.core.arrays import Array
from agentsf.core.findings import Finding
from agentsf.core.method import Forecast
from agentsf.core.options.prediction import PredictionOptions
from agentsf.core.quantiles import MEDIAN
from agentsf.core.series import Window
from agentsf.screening.limits import limits_of
from agentsf.totals.groups import Group
from agentsf.totals.sums import deviation_of

Untested = Literal["method", "edits", "size", "history", ""]


@dataclass(frozen=True)
class Reconciliation(Finding):
    """Whether the groups' own forecasts were used, by what they did to the error on past windows."""

    kind = "reconciliation"
    used: bool = False
    untested: Untested = ""
    origins: int = 0
    change: float | None = None  # to the scaled error, averaged over the levels, as a share


def membership(groups: Sequence[Group], series: int) -> Array:
    """(group, series): 1 for a member."""
    matrix = np.zeros((len(groups), series))
    for row, group in zip(matrix, groups, strict=True):
        row[group.members] = 1
    return matrix


def reconciled(
    windows: Sequence[Window],
    forecasts: Sequence[Forecast],
    of_groups: Sequence[Forecast],
    groups: Sequence[Group],
    options: PredictionOptions,
) -> list[Forecast]:
    """Weighted least squares, which is MinT with a diagonal covariance: the less sure a forecast, the more it moves."""
    members, everything = membership(groups, len(windows)), [*forecasts, *of_groups]
    means, own_means = np.split(np.array([made.expected for made in everything]), [len(windows)])
    weights, own_weights = np.split(np.array([np.mean(deviation_of(made) ** 2) for made in everything]), [len(windows)])
    # A series whose level is in doubt has no deviation, and so stays. A group's own forecast knows of no stock-out.
    heard = members @ [any(anomaly.kind == "stock-out" for anomaly in window.anomalies) for window in windows] == 0
    members, own_means, own_weights = members[heard], own_means[heard], own_weights[heard]
    covariance = (members * weights) @ members.T + np.diag(own_weights)
    shifts = (members * weights).T @ np.linalg.lstsq(covariance, own_means - members @ means)[0]
    return [_shifted(*each, options) for each in zip(windows, forecasts, shifts, strict=True)]


def _shifted(window: Window, forecast: Forecast, shift: Array, options: PredictionOptions) -> Forecast:
    assert forecast.expected is not None
    assert forecast.quantiles is not None
    limits, moved = limits_of(window, options, forecast), replace(forecast, quantiles=forecast.quantiles + shift)
    quantiles = (as_counts(moved) if holds_counts(window) else moved).quantiles
    assert quantiles is not None
    mean, quantiles = limits.applied(forecast.expected + shift), limits.applied(quantiles)
    point = quantiles[MEDIAN] if options.point == "median" else mean
    return replace(forecast, mean=point, quantiles=quantiles, expected=mean)
