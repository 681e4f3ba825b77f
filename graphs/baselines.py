"""The prompt baselines as methods. All but FLAIRR-TS are one graph, and differ only in their question."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypedDict

from langgraph.graph import START, StateGraph

from agentsf.agents.baselines import llmtime, patchinstruct, promptcast, time_llm
from agentsf.agents.baselines.frame import Answers, Frame, Question
from agentsf.agents.prompting import Prompter
from agentsf.agents.task import Task
from agentsf.core.method import Demand, Forecast, History, Method
from agentsf.core.series import Window
from agentsf.graphs.describe import SHOWN, describe_windows
from agentsf.graphs.flairr import Flairr
from agentsf.graphs.resources import Resources
from agentsf.graphs.tracing import State, TracedGraph, traced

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
    windows: Sequence[Window]
    questions: list[Question]
    answers: list[Answers]
    forecasts: list[Forecast]


class PromptBaseline(Method):
    def __init__(self, name: str, frame_for: Framer, asker: Asker) -> None:
        self._frame_for, self._asker = frame_for, asker
        steps = {"prompt": self._prompt, "call": self._call, "read": self._read}
        builder = StateGraph(BaselineState)
        nodes: Any = [(step, traced(step, node, _show)) for step, node in steps.items()]
        builder.add_sequence(nodes)
        builder.add_edge(START, "prompt")
        self._graph = TracedGraph(name, builder, _show)

    def fit(self, history: History) -> None:
        self._frame, self.rows_seen = self._frame_for(history), history.context

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        return self._graph.run({"windows": windows})["forecasts"]

    def demand(self, history: History, windows: Sequence[Window]) -> Demand:
        frame, longest = self._frame_for(history), max(windows, key=len)
        return frame.demand(self._asker(frame, Task(longest, history.context))) * len(windows)

    def _prompt(self, state: BaselineState) -> BaselineState:
        tasks = [Task(window, self._frame.history.context) for window in state["windows"]]
        return {"questions": [self._asker(self._frame, task) for task in tasks]}

    def _call(self, state: BaselineState) -> BaselineState:
        return {"answers": self._frame.ask(state["questions"])}

    def _read(self, state: BaselineState) -> BaselineState:
        return {"forecasts": [one.read(own) for one, own in zip(state["questions"], state["answers"], strict=True)]}


def _show(state: State) -> dict[str, Any]:
    shown: dict[str, Any] = {}
    if "windows" in state:
        shown["targets"] = describe_windows(state["windows"])
    if "questions" in state:
        shown["requests"] = sum(len(question.requests) for question in state["questions"])
    if "answers" in state:
        shown["unreadable"] = sum(bool(answer.fault) for answers in state["answers"] for answer in answers)
    if "forecasts" in state:
        shown["forecasts"] = [forecast.mean for forecast in state["forecasts"][:SHOWN]]
    return shown
