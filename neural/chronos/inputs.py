"""A window as the rows that the network reads: standardised in float64, with NaN for unknown."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agentsf.core.arrays import Array, centre_and_scale
from agentsf.core.series import Window


def standardised(row: Array, context: int) -> tuple[Array, float, float]:
    """The row scaled by its first `context` values, with their mean and deviation (0 if they are flat)."""
    seen = row[:context][~np.isnan(row[:context])]
    if not len(seen):
        return row, 0.0, 0.0
    if seen.min() == seen.max():
        return row, float(seen[0]), 0.0
    centre, scale = (float(part[0]) for part in centre_and_scale(seen))
    return (row - centre) / scale, centre, scale


def covariate_rows(window: Window, names: Iterable[str], target: Array) -> dict[str, Array]:
    """The named columns over `target`'s rows and the horizon. One that is flat there teaches nothing."""
    rows = {}
    for name in names:
        column = window.known[name] if name in window.known else window.past[name]
        column = column[window.origin - len(target) :]
        numbers = column if np.issubdtype(column.dtype, np.floating) else _mean_by_label(column, target)
        unknown = np.full(len(target) + window.horizon - len(numbers), np.nan)
        row, _, scale = standardised(np.concatenate([numbers, unknown]), len(target))
        if scale:
            rows[name] = row
    return rows


def _mean_by_label(labels: NDArray[Any], target: Array) -> Array:
    """Text as the standardised target's mean for each label, shrunk by one row toward 0."""
    codes, names = pd.factorize(labels)
    seen = np.flatnonzero(~np.isnan(target))
    totals = np.bincount(codes[seen], target[seen], len(names))
    means = totals / (np.bincount(codes[seen], minlength=len(names)) + 1)
    return np.where(labels == "", np.nan, means[codes])
