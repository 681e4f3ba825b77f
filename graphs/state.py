"""What the graphs' states share. A state holds only text, numbers, arrays, and lists and dicts of those."""

from dataclasses import fields, replace
from typing import Any, NotRequired

import numpy as np
from typing_extensions import TypedDict  # before Python 3.12, Studio can make a form only from this one

from agentsf.core.edits import Applied, Edit, Effect
from agentsf.core.method import Forecast


class Request(TypedDict):
    """What an exported graph takes: `file` or `values`, and the horizon."""

    horizon: int
    file: NotRequired[str | None]  # a path, or a dataset's name such as co2
    values: NotRequired[list[float | None] | None]  # one series, oldest first
    dates: NotRequired[list[str] | None]  # of those values
    options: NotRequired[dict[str, Any] | None]  # keywords of agentsf.forecast, such as llm
    review: NotRequired[bool | None]  # whether to pause before lessons are kept


class Reply(TypedDict, total=False):
    """What an exported graph gives back."""

    forecast: list[dict[str, Any]]  # the rows of the forecast table
    findings: list[dict[str, Any]]
    attention: list[dict[str, str]]
    llm: dict[str, Any] | None  # whether it changed a number, and its cost
    messages: list[str]
    lessons: list[str]  # those in force


class Run(TypedDict):
    """All that another process needs to load the same series and agents."""

    id: str
    request: Request
    data_hash: str


class ForecastData(TypedDict):
    """A `Forecast` as plain data."""

    mean: Any
    quantiles: Any
    fallback: str
    parts: dict[str, Any]
    edits: list[dict[str, Any]]
    limits: Any
    doubtful: NotRequired[Any]


class GraphState(Reply, total=False):
    """The keys that RAGPOT's state and the hybrid's have in common."""

    run: Run  # only in an exported graph
    reviewing: bool
    forecasts: list[ForecastData]  # one for each window


def forecast_data(forecast: Forecast) -> ForecastData:
    return {
        "mean": np.asarray(forecast.mean),
        "quantiles": forecast.quantiles,
        "fallback": forecast.fallback,
        "parts": dict(forecast.parts),
        "edits": list(map(applied_data, forecast.edits)),
        "limits": forecast.limits,
        "doubtful": forecast.doubtful,
    }


def forecast_from(data: ForecastData) -> Forecast:
    edits = list(map(applied_from, data["edits"]))
    made = Forecast(data["mean"], data["quantiles"], data["fallback"], data["parts"], edits=edits)
    return replace(made, limits=data["limits"], doubtful=data.get("doubtful"))


def applied_data(applied: Applied) -> dict[str, Any]:
    edit = {spec.name: getattr(applied.edit, spec.name) for spec in fields(Edit)}
    edit |= {"effect": applied.edit.effect and vars(applied.edit.effect), "about": list(map(list, applied.edit.about))}
    return {**vars(applied), "edit": edit, "effect": applied.effect and vars(applied.effect)}


def applied_from(data: dict[str, Any]) -> Applied:
    edit = data["edit"]
    edit = edit | {"effect": edit["effect"] and Effect(**edit["effect"]), "about": tuple(map(tuple, edit["about"]))}
    data = data | {"edit": Edit(**edit), "effect": data["effect"] and Effect(**data["effect"])}
    return Applied(**data)
