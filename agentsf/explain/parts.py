"""The parts of each forecast, as columns of its table and as a finding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array
from agentsf.core.findings import Finding
from agentsf.core.method import Forecast
from agentsf.core.series import Window
from agentsf.explain.columns import usual_value
from agentsf.explain.season import season_of

PREFIX = "forecast-part-"
_BY_SOURCE = {
    "holiday": "calendar",
    "calendar": "calendar",
    "rule": "calendar",
    "note": "notes",
    "free text": "notes",
    "review": "review",
}
_OWN = ("trend", "season", "calendar", "notes", "review")
_SHOWN = 20


@dataclass(frozen=True)
class ForecastParts(Finding):
    """Each part's total over the forecast, and the `usual` values of known columns, for the first few series."""

    kind = "parts"
    totals: Mapping[str, Mapping[str, float]]
    usual: Mapping[str, Mapping[str, Any]]


def parts_of(window: Window, forecast: Forecast, columns: Mapping[str, Array], *, has_edits: bool) -> dict[str, Array]:
    parts = {name: np.zeros(window.horizon) for name in _OWN[: None if has_edits else 2]}
    for applied in forecast.edits:
        if (name := _BY_SOURCE.get(applied.edit.source)) in parts:
            parts[name][applied.steps] += applied.changes
    parts |= {_column_name(name): part for name, part in columns.items()}
    rest = forecast.mean - sum(parts.values())
    parts["season"] = season_of(window, rest) if len(window) > 1 else parts["season"]
    return parts | {"trend": rest - parts["season"]}


def with_parts(table: pd.DataFrame, parts: pd.DataFrame) -> pd.DataFrame:
    """The trend takes up what a median or a bound leaves, since those do not add up."""
    parts = parts.assign(trend=table["forecast"].to_numpy() - parts.drop(columns="trend").sum(axis=1))
    return pd.concat([table, parts.add_prefix(PREFIX).set_axis(table.index)], axis=1)


def parts_finding(windows: Sequence[Window], parts: Sequence[Mapping[str, Array]]) -> ForecastParts:
    shown = list(zip(windows, parts, strict=True))[:_SHOWN]
    return ForecastParts(
        {window.id: {name: float(part.sum()) for name, part in own.items()} for window, own in shown},
        {
            window.id: {
                name: usual_value(column[: window.origin])
                for name, column in window.known.items()
                if _column_name(name) in own
            }
            for window, own in shown
        },
    )


def _column_name(name: str) -> str:
    return f"{name}_column" if name in _OWN else name
