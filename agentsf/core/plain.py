"""Forecasts and their edits as plain data, which a graph's checkpoint can hold."""

from dataclasses import fields, replace
from typing import Any, NotRequired

import numpy as np
from typing_extensions import TypedDict

from agentsf.core.edits import Applied, Edit, Effect
from agentsf.core.method import Forecast


class ForecastData(TypedDict):
    """A `Forecast` as plain data."""

    mean: Any
    quantiles: Any
    fallback: str
    parts: dict[str, Any]
    edits: list[dict[str, Any]]
    limits: Any
    doubtful: NotRequired[Any]
    proposals: NotRequired[list[Any]]


def forecast_data(forecast: Forecast) -> ForecastData:
    return {
        "mean": np.asarray(forecast.mean),
        "quantiles": forecast.quantiles,
        "fallback": forecast.fallback,
        "parts": dict(forecast.parts),
        "edits": list(map(applied_data, forecast.edits)),
        "limits": forecast.limits,
        "doubtful": forecast.doubtful,
        "proposals": list(forecast.proposals),
    }


def forecast_from(data: ForecastData) -> Forecast:
    edits = list(map(applied_from, data["edits"]))
    made = Forecast(data["mean"], data["quantiles"], data["fallback"], data["parts"], edits=edits)
    return replace(made, limits=data["limits"], doubtful=data.get("doubtful"), proposals=data.get("proposals", ()))


def applied_data(applied: Applied) -> dict[str, Any]:
    edit = {spec.name: getattr(applied.edit, spec.name) for spec in fields(Edit)}
    edit |= {"effect": applied.edit.effect and vars(applied.edit.effect), "about": list(map(list, applied.edit.about))}
    return vars(applied) | {"edit": edit, "effect": applied.effect and vars(applied.effect), "kinds": [*applied.kinds]}


def applied_from(data: dict[str, Any]) -> Applied:
    edit = data["edit"]
    edit = edit | {"effect": edit["effect"] and Effect(**edit["effect"]), "about": tuple(map(tuple, edit["about"]))}
    data = data | {"edit": Edit(**edit), "effect": data["effect"] and Effect(**data["effect"])}
    return Applied(**data)
