"""The hybrid's state. A window is named by its number among those of the phase."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from agentsf.agents.lessons.record import SearchState
from agentsf.core.plain import ForecastData
from agentsf.graphs.state import GraphState

Phase = Literal["choose tools", "backtest", "forecast", "done"]


class ToolAnswer(ForecastData):
    """A forecast of one window, by a tool."""

    window: int


class ToolAnswers(TypedDict):
    """What the tools were asked about one phase's windows, and what they have answered so far."""

    shares: list[dict[str, float]]  # for each window, the starting share of each tool that suits it
    answers: dict[str, list[ToolAnswer]]  # by tool


class Choice(TypedDict):
    """The tools that the LLM added under --tools auto."""

    tools: list[str]
    failure: Literal["too little history", "budget"] | None
    error: str


class LLMRecord(TypedDict):
    """How the LLM's test went, and what it has done since."""

    trust: dict[str, Any] | None  # a `Trust`
    test: dict[str, Any] | None  # a `ReviewTest`
    causes: list[dict[str, Any]]  # each a `CauseRecord`
    stopped: str  # why it was cut short, if it was
    unreadable_in_test: int
    unreadable_later: int
    unreviewed: int
    cost_usd: float | None
    lost_cost_usd: NotRequired[float]


class HybridState(GraphState, total=False):
    """The state of the hybrid's graph. It passes over past windows, which fits it, and then over those to forecast."""

    phase: Phase

    # What the backtest teaches.
    windows_per_series: int  # its answers go by number; a checkpoint that lacks this had 32
    choice: Choice | None
    backtest: ToolAnswers
    backtest_forecasts: list[ForecastData]
    searches: list[SearchState]
    anchors: list[ForecastData]  # the blends of the past windows that the LLM reviews
    tested: list[ForecastData]  # its reviews of those that it did not learn on
    llm_test: LLMRecord | None  # None if there is no LLM, or too little history to test it

    # The current pass.
    windows: list[dict[str, Any]]  # each one's series, origin and events
    waiting: list[str]  # the tools yet to run
    tools: ToolAnswers
    columns_read: dict[str, list[str]]  # by tool
    weights: list[dict[str, float]]
    baselines: list[ForecastData]  # the blend without the events' effects
    blends: list[ForecastData]  # with them, and with each tool's forecast as its parts
    reviews: list[ForecastData]  # with the edits as the LLM proposed them
    accepted: list[dict[str, Any]]  # by window, its edits at the size that the evidence supports
    proposed: list[dict[str, Any]]  # each a `ProposedEdit`
