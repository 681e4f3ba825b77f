"""A forecast's table as its run stores it, with what scoring it later would need. See docs/viewer.md."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agentsf.classical.naive import last_season
from agentsf.core.quantiles import LEVELS
from agentsf.core.storage import atomic, write_json
from agentsf.engine.panel_forecast import PanelForecast
from agentsf.runs.store import BLOCKS, EDITS, FORECAST, GROUPS, HISTORY, NOTES

_HISTORY_ROWS = 56  # to draw, and to tell whether they were revised


def store_forecast(result: PanelForecast, folder: Path) -> None:
    """The table of steps comes last, so a run that has it has the rest."""
    if result.groups:
        groups = [{"id": group.id, "level": group.level, "members": group.members} for group in result.groups]
        write_json(folder / GROUPS, groups)
    if result.entry.settings.output.sum_over:
        ids = np.array([window.id for window in result.adder.windows], object)
        blocks = result.frame.filter(regex="^(ds|forecast.*)$")
        _write(blocks.assign(**{"forecast-series": ids[pd.factorize(result.frame["unique_id"])[0]]}), folder / BLOCKS)
    for name, table in {
        HISTORY: _history,
        EDITS: edit_rows,
        NOTES: lambda total: total.notes,
        FORECAST: _steps,
    }.items():
        _write(table(result), folder / name)


def _history(result: PanelForecast) -> pd.DataFrame:
    windows = result.adder.windows
    values = [window.recorded[-_HISTORY_ROWS:] for window in windows]
    times = pd.Index(np.concatenate([window.times.values[-_HISTORY_ROWS:] for window in windows]))
    if zone := getattr(windows[0].times, "tz", None):
        times = pd.DatetimeIndex(times, tz="UTC").tz_convert(zone)
    ids = pd.Categorical([window.id for window in windows]).repeat(list(map(len, values)))
    return pd.DataFrame({"series": ids, "ds": times, "y": np.concatenate(values)}, copy=False)


def edit_rows(result: PanelForecast) -> pd.DataFrame:
    """What each edit added to each `row` of the table of steps."""
    horizon = result.windows[0].horizon
    rows = [
        (place * horizon + step, applied.edit.text, applied.edit.source, change)
        for place, forecast in enumerate(result.forecasts)
        for applied in forecast.edits
        for step, change in zip(applied.steps.tolist(), applied.changes.tolist(), strict=True)
        if change
    ]
    return pd.DataFrame(rows, columns=["row", "note", "source", "change"]).astype({"row": int, "change": float})


def _steps(result: PanelForecast) -> pd.DataFrame:
    frame, horizon = result.steps, result.windows[0].horizon
    # Ids of mixed types have no Parquet type.
    columns = {name: column.astype(str) if column.dtype == object else column for name, column in frame.items()}
    last = [window.times[-1:] for window in result.adder.windows]
    # (level, row), in single precision, as they would otherwise be most of the run's size and time.
    by_series: list[Any] = [forecast.quantiles for forecast in result.adder.forecasts]
    quantiles = np.concatenate(by_series, axis=1, dtype=np.float32)
    added = {
        "forecast-series": pd.Categorical([window.id for window in result.adder.windows]).repeat(horizon),
        "forecast-cutoff": last[0].append(last[1:]).repeat(horizon),
        "forecast-mean": np.array([forecast.expected for forecast in result.adder.forecasts]).ravel(),
        "forecast-seasonal-naive": np.concatenate([last_season(window) for window in result.adder.windows]),
        **{f"forecast-q-{100 * level:g}": values for level, values in zip(LEVELS, quantiles, strict=True)},
    }
    return pd.DataFrame({**added, **columns}, copy=False)[list({**columns, **added})]


def _write(table: pd.DataFrame, path: Path) -> None:
    labels = [name for name, column in table.items() if column.dtype.kind != "f"]
    with atomic(path) as draft:
        table.to_parquet(draft, index=False, use_dictionary=labels, write_statistics=False)
