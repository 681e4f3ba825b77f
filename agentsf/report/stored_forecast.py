"""A forecast's table as its run stores it, with what scoring it later would need. See docs/viewer.md."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agentsf.classical.naive import last_season
from agentsf.core.quantiles import LEVELS
from agentsf.core.storage import atomic
from agentsf.engine.forecasting import PanelForecast
from agentsf.runs.store import FORECAST


def store_forecast(result: PanelForecast, folder: Path) -> None:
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
    table = pd.DataFrame({**added, **columns}, copy=False)[list({**columns, **added})]
    labels = [name for name, column in table.items() if column.dtype.kind != "f"]
    with atomic(folder / FORECAST) as draft:
        table.to_parquet(draft, index=False, use_dictionary=labels, write_statistics=False)
