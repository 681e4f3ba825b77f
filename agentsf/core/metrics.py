"""The one scorer. It keeps sums for each window, so any set of windows can be scored from them.

MASE, RMSSE and the quantile losses follow the fev package: each is pooled over the series that share
a fold (the n-th origin of each), and the folds are averaged.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array
from agentsf.core.own_metric import OwnMetric
from agentsf.core.quantiles import at_levels, interval_levels

LOSS_LEVELS: Array = np.arange(1, 10) / 10
METRICS = ("mse", "mae", "mase", "rmsse", "bias", "sql", "wql", "coverage", "wape")


@dataclass(frozen=True, kw_only=True)
class Scales:
    """What each window's errors are divided by. Each is (window,), and NaN where it is undefined."""

    deviation: Array  # for MSE, MAE and bias
    seasonal_absolute: Array  # for MASE and the scaled quantile loss
    seasonal_squared: Array  # for RMSSE

    def of(self, windows: slice | np.ndarray) -> "Scales":
        return Scales(**{name: values[windows] for name, values in vars(self).items()})


def seasonal_errors(values: Array, season: int, origins: Sequence[int] | np.ndarray) -> tuple[Array, Array]:
    """Seasonal naive's mean absolute and mean squared error over the rows before each origin."""
    change = values[season:] - values[:-season] if len(values) > season else np.empty(0)
    ends = np.clip(np.asarray(origins) - season, 0, None)

    first, unknown = ends.min(initial=len(change)), np.isnan(change)
    change[unknown] = 0

    def total(terms: np.ndarray) -> Array:
        return np.concatenate([[terms[:first].sum()], terms[first:]]).cumsum()[ends - first]

    count = total(~unknown)
    absolute, squared = _ratio(total(np.abs(change, out=change)), count), _ratio(total(change**2), count)
    return np.where(absolute > 0, absolute, np.nan), np.where(squared > 0, squared, np.nan)


def window_losses(
    *,
    truth: Array,
    point: Array,
    scales: Scales,
    quantiles: Array | None = None,
    level: float = 80,
    metric: OwnMetric | None = None,
) -> pd.DataFrame:
    """Sums over the known steps of each window. Arrays are (window, step) and (window, LEVELS, step)."""
    known = ~np.isnan(truth)
    error = np.where(known, point - truth, 0.0)
    steps, absolute, squared = known.sum(axis=1), np.abs(error).sum(axis=1), (error**2).sum(axis=1)
    pinball = covered = np.full(len(truth), np.nan)
    if quantiles is not None:
        miss = truth[:, None] - at_levels(quantiles, LOSS_LEVELS)
        pinball = np.nansum(2 * np.abs(miss * ((miss <= 0) - LOSS_LEVELS[:, None])), axis=2).mean(axis=1)
        bounds = at_levels(quantiles, interval_levels(level))
        covered = ((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])).sum(axis=1)
    return pd.DataFrame(
        {
            "steps": steps,
            "error": error.sum(axis=1) / scales.deviation,
            "absolute": absolute / scales.deviation,
            "squared": squared / scales.deviation**2,
            "scaled_steps": np.where(np.isnan(scales.seasonal_absolute), 0, steps),
            "scaled_absolute": absolute / scales.seasonal_absolute,
            "scaled_squared": squared / scales.seasonal_squared,
            "scaled_pinball": pinball / scales.seasonal_absolute,
            "pinball": pinball,
            "unscaled": absolute,
            "truth": np.nansum(np.abs(truth), axis=1),
            "covered": covered,
        }
        | ({"own": list(map(metric.of, truth, point))} if metric else {})
    )


def summarise(losses: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """The METRICS for each group of `window_losses` rows, which also carry a `fold` column."""
    sums = ["steps", "error", "absolute", "squared", "scaled_steps", "scaled_absolute", "scaled_squared"]
    sums += ["scaled_pinball", "pinball", "truth", "covered", "unscaled"]
    folds = losses.groupby([*by, "fold"], sort=False, dropna=False)[sums].sum(min_count=1)
    by_fold = pd.DataFrame(
        {
            "mase": _ratio(folds["scaled_absolute"], folds["scaled_steps"]),
            "rmsse": np.sqrt(_ratio(folds["scaled_squared"], folds["scaled_steps"])),
            "sql": _ratio(folds["scaled_pinball"], folds["scaled_steps"]),
            "wql": _ratio(folds["pinball"], folds["truth"]),
        },
        index=folds.index,
    )
    scores = by_fold.groupby(list(by), sort=False, dropna=False).mean()
    totals = folds.groupby(list(by), sort=False, dropna=False).sum(min_count=1)
    for metric, total in {
        "mse": "squared",
        "mae": "absolute",
        "bias": "error",
        "coverage": "covered",
    }.items():
        scores[metric] = _ratio(totals[total], totals["steps"])
    scores["wape"] = _ratio(totals["unscaled"], totals["truth"])
    return scores[list(METRICS)].reset_index()


def _ratio(above: Array, below: Array) -> Array:
    above, below = np.asarray(above, dtype=float), np.asarray(below, dtype=float)
    return np.divide(above, below, out=np.full(above.shape, np.nan), where=below > 0)
