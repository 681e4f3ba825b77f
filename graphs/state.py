"""What the graphs' states share. A state holds only text, numbers, arrays, and lists and dicts of those."""

from typing import Any, NotRequired

from typing_extensions import TypedDict  # before Python 3.12, Studio can make a form only from this one

from agentsf.core.plain import ForecastData


class GraphRequest(TypedDict):
    """What an exported graph takes: `file` or `values`, and the horizon."""

    horizon: int | str  # rows, or the last date
    file: NotRequired[str | None]  # a path, or a dataset's name such as co2
    values: NotRequired[list[float | None] | None]  # one series, oldest first
    dates: NotRequired[list[str] | None]  # of those values
    options: NotRequired[dict[str, Any] | None]  # keywords of agentsf.forecast, such as llm
    review: NotRequired[bool | None]  # whether to pause before lessons are kept


class GraphReply(TypedDict, total=False):
    """What an exported graph gives back."""

    forecast: list[dict[str, Any]]  # the rows of the forecast table
    findings: list[dict[str, Any]]
    attention: list[dict[str, str]]
    llm: dict[str, Any] | None  # whether it changed a number, and its cost
    messages: list[str]
    lessons: list[str]  # those in force


class RunIdentity(TypedDict):
    """All that another process needs to load the same series and agents."""

    id: str
    request: GraphRequest
    data_hash: str


class GraphState(GraphReply, total=False):
    """The keys that RAGPOT's state and the hybrid's have in common."""

    run: RunIdentity  # only in an exported graph
    reviewing: bool
    forecasts: list[ForecastData]  # one for each window
