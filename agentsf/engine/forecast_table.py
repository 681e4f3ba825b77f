"""A forecast as the table that a user gets: a row for each step, or for each block that --sum-over adds up."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array, Integers
from agentsf.core.options.settings import Settings
from agentsf.core.quantiles import interval_levels
from agentsf.core.series import Panel
from agentsf.totals.blocks import blocks_of
from agentsf.totals.groups import Group, labels_of
from agentsf.totals.over_time import Adder
from agentsf.totals.so_far import SO_FAR, WITH_SO_FAR, actuals_before

_OWN_COLUMNS = ("unique_id", "ds", "forecast", "fallback", "partial")


def id_table(panel: Panel, groups: Sequence[Group]) -> pd.DataFrame:
    """One id column comes back as `unique_id`, just as it was read. Several are kept beside it."""
    labels, columns = labels_of(panel), panel.id_columns
    ids = pd.Series([series.id for series in panel.series])
    shown = labels
    if columns is not None and columns.shape[1] == 1 and columns.iloc[:, 0].is_unique:
        ids, shown = ids if groups else labels.iloc[:, 0], labels.iloc[:, 1:]
    if groups:
        shown = shown.convert_dtypes(convert_string=False, convert_floating=False)  # so that a store 7 stays 7
        applies = np.array([[name in group.columns for name in shown] for group in groups], bool)
        own = shown.iloc[[group.members[0] for group in groups]].where(applies)
        shown = pd.concat([shown, own], ignore_index=True)
        ids = pd.Series([*ids, *(group.id for group in groups)])
    table = shown.rename(columns={name: f"{name}_column" for name in _OWN_COLUMNS})
    table.insert(0, "unique_id", ids)
    return table


def step_table(ids: pd.DataFrame, adder: Adder, settings: Settings) -> pd.DataFrame:
    levels = _levels(settings)
    bounds = adder.bounds(levels)
    point = np.concatenate([forecast.mean for forecast in adder.forecasts])
    places = np.repeat(np.arange(len(ids)), bounds.shape[-1])
    return _table(ids, adder, places, _times(adder), point, bounds.reshape(len(levels), -1), settings)


def block_table(
    ids: pd.DataFrame, adder: Adder, settings: Settings, sum_over: int | str
) -> tuple[pd.DataFrame, Integers]:
    """Each block is dated at its first row, whose place among the steps comes too.

    `partial` marks one that the horizon only partly covers.
    """
    rows, figures, marks, so_far = [], [], [], []
    horizon, levels = adder.spreads.mean.shape[1], [0.5, *_levels(settings)]
    for blocks, own in blocks_of(adder.windows, sum_over).items():
        for block in blocks:
            rows.append(np.array(own) * horizon + block.start)
            figures.append(np.vstack(adder.totals(own, block, levels)))
            marks += [f"{len(block)} of {block.whole} rows" if len(block) < block.whole else ""] * len(own)
            so_far += [actuals_before(adder.windows[place], block) for place in own]
    steps = np.concatenate(rows)
    order = np.argsort(steps)
    mean, median, *bounds = np.concatenate(figures, axis=1)[:, order]
    point = median if settings.prediction.point == "median" else mean
    table = _table(ids, adder, steps[order] // horizon, _times(adder)[steps[order]], point, np.array(bounds), settings)
    if any(marks):
        table["partial"] = np.array(marks, object)[order]
    if np.isfinite(so_far).any():
        table[SO_FAR] = np.array(so_far)[order]
        table[WITH_SO_FAR] = table[SO_FAR] + table["forecast"]
    return table, steps[order]


def _levels(settings: Settings) -> list[float]:
    edges = [edge for level in sorted(set(settings.prediction.level)) for edge in interval_levels(level)]
    return [*edges, *sorted(set(settings.output.quantile))]


def _times(adder: Adder) -> pd.Index:
    future = [window.future_times for window in adder.windows]
    return future[0].append(future[1:])


def _table(
    ids: pd.DataFrame, adder: Adder, places: Integers, times: pd.Index, point: Array, bounds: Array, settings: Settings
) -> pd.DataFrame:
    table, remaining = ids.iloc[places].reset_index(drop=True), iter(bounds)
    table["ds"], table["forecast"] = times, point
    for level in sorted(set(settings.prediction.level)):
        # A skewed series' mean can lie outside a narrow interval, which would read as an error.
        table[f"forecast-lo-{level:g}"] = np.minimum(next(remaining), point)
        table[f"forecast-hi-{level:g}"] = np.maximum(next(remaining), point)
    for quantile in sorted(set(settings.output.quantile)):
        table[f"forecast-q-{100 * quantile:g}"] = next(remaining)
    if any(forecast.fallback for forecast in adder.forecasts):
        table["fallback"] = np.array([forecast.fallback for forecast in adder.forecasts], object)[places]
    return table
