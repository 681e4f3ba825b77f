"""The prompt baselines as methods. All but FLAIRR-TS are one graph, and differ only in their question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, TypedDict

from agentsf.agents.baselines import llmtime, patchinstruct, promptcast, time_llm
from agentsf.agents.baselines.frame import Frame, Question
from agentsf.agents.prompting import Prompter
from agentsf.agents.task import Task
from agentsf.core.method import Forecast, History, Method, UsageEstimate
from agentsf.core.plain import ForecastData, forecast_data, forecast_from
from agentsf.core.series import Window
from agentsf.graphs.baselines.flairr import Flairr
from agentsf.graphs.builder import GraphBuilder, TracedGraph
from agentsf.graphs.describe import SHOWN, describe_windows
from agentsf.graphs.resources import Resources
from agentsf.llm.client import Answer

Framer = Callable[[History], Frame]
Asker = Callable[[Frame, Task], Question]

_ASKERS: dict[tuple[str, str], Asker] = {
    ("llmtime", "full"): llmtime.full,
    ("llmtime", "plain"): llmtime.plain,
    ("time-llm", "prefix"): time_llm.prefix,
    ("promptcast", "sentence"): promptcast.sentence,
    ("patchinstruct", "pairs"): patchinstruct.pairs,
    ("patchinstruct", "patches"): patchinstruct.patches,
}


def build(name: str, resources: Resources) -> Method:
    options = resources.settings.baselines

    def frame_for(history: History) -> Frame:
        described = replace(history, description=resources.neural.describe or history.description)
        return Frame(Prompter(resources.llm, resources.templates), described, options)

    form = options.form_of(name)
    if name == "flairr-ts":
        return Flairr(frame_for, refines=form == "full")
    return PromptBaseline(name, frame_for, _ASKERS[name, form])


class BaselineState(TypedDict, total=False):
    """The state of a prompt baseline's graph. Each list has an item for each window."""

    requests: list[int]
    answers: list[list[dict[str, Any]]]
    forecasts: list[ForecastData]


@dataclass(frozen=True, eq=False)
class BaselineContext:
    """The windows to forecast, and the way in which one baseline asks about them."""

    frame: Frame
    asker: Asker
    windows: Sequence[Window]

    @cached_property
    def questions(self) -> list[Question]:
        return [self.asker(self.frame, Task(window, self.frame.history.context)) for window in self.windows]


class PromptBaseline(Method):
    """A method that puts one question about each window to an LLM, and learns nothing."""

    def __init__(self, name: str, frame_for: Framer, asker: Asker) -> None:
        self._name, self._frame_for, self._asker = name, frame_for, asker

    def fit(self, history: History) -> None:
        self._frame, self.rows_seen = self._frame_for(history), history.context

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        context = BaselineContext(self._frame, self._asker, windows)
        state = _graph(self._name).run({}, context, windows=describe_windows(windows))
        return [forecast_from(data) for data in state["forecasts"]]

    def estimate_usage(self, history: History, windows: Sequence[Window]) -> UsageEstimate:
        frame, longest = self._frame_for(history), max(windows, key=len)
        return frame.estimate_usage(self._asker(frame, Task(longest, history.context))) * len(windows)


@cache
def _graph(name: str) -> TracedGraph:
    graph, nodes = GraphBuilder(BaselineState, _show), {"prompt": _prompt, "call": _call, "read": _read}
    for step, node in nodes.items():
        graph.add_step(step, node)
    for source, target in pairwise([graph.entry, *nodes, graph.exit]):
        graph.add_edge(source, target)
    return TracedGraph(name, graph)


def _prompt(state: BaselineState, context: BaselineContext) -> BaselineState:
    return {"requests": [len(question.requests) for question in context.questions]}


def _call(state: BaselineState, context: BaselineContext) -> BaselineState:
    return {"answers": [list(map(vars, answers)) for answers in context.frame.ask(context.questions)]}


def _read(state: BaselineState, context: BaselineContext) -> BaselineState:
    asked = zip(context.questions, state["answers"], strict=True)
    return {"forecasts": [forecast_data(question.read([Answer(**a) for a in answers])) for question, answers in asked]}


def _show(state: BaselineState) -> dict[str, Any]:
    shown: dict[str, Any] = {}
    if "requests" in state:
        shown["requests"] = sum(state["requests"])
    if "answers" in state:
        shown["unreadable"] = sum(bool(answer["fault"]) for answers in state["answers"] for answer in answers)
    if "forecasts" in state:
        shown["forecasts"] = [forecast["mean"] for forecast in state["forecasts"][:SHOWN]]
    return shown
