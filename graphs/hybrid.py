"""The hybrid as a method: tools first, and an LLM that must earn its place."""

from collections.abc import Callable, Sequence
from typing import Any

from agentsf.agents.prompting import Prompter
from agentsf.agents.task import Case
from agentsf.agents.tool_chooser import ToolChooser
from agentsf.classical.naive import SeasonalNaive
from agentsf.combine import verdict
from agentsf.combine.backtest import backtest_windows
from agentsf.combine.shares import ALONE, MAIN, RELATED
from agentsf.core.errors import BudgetError, InputError
from agentsf.core.method import Demand, Findings, Forecast, History, Method
from agentsf.core.options.hybrid import AUTO
from agentsf.core.past import PastWindow
from agentsf.core.series import Window
from agentsf.core.wording import listing
from agentsf.graphs.events import EventStep
from agentsf.graphs.hybrid_correction import Correction, anchored
from agentsf.graphs.hybrid_graph import HybridGraph
from agentsf.graphs.hybrid_tools import OFFERED, Toolbox
from agentsf.graphs.learner import Learner
from agentsf.graphs.resources import Resources
from agentsf.graphs.tracing import TracedGraph
from agentsf.runs.trace import span


class Hybrid(Method):
    """`build_tool` makes a method from its name."""

    def __init__(self, resources: Resources, build_tool: Callable[[str], Method]) -> None:
        self._resources, self._build_tool = resources, build_tool
        self._llm = resources.llm if resources.llm.named else None
        self._auto = AUTO in resources.hybrid.tools
        if self._auto and not self._llm:
            raise InputError("--tools auto lets an LLM choose the tools. Name one with --llm, or leave --tools out.")
        self._events = EventStep(self._llm, resources.templates if self._llm else None)
        self._latest: dict[str, Any] = {}  # the graph's final state in the last `predict`

    @property
    def graph(self) -> TracedGraph:
        """The graph before any fit, for drawing."""
        return HybridGraph(self._toolbox_for(History(series=(), horizon=1)), self._events).graph

    def fit(self, history: History) -> None:
        self._fit(history, with_llm=bool(self._llm))

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        self._toolbox.forget_failures()
        self._latest = self._graph.run({"windows": windows, "correction": self._correction})
        return self._latest["forecasts"]

    def adjust_fallback(self, window: Window, simple: Callable[[Window], Forecast]) -> Forecast:
        [adjusted] = self._events.take_out([window])
        return adjusted.put_back(simple(adjusted.window))

    def findings(self) -> Findings:
        parts = [self._backtest, verdict.weights_verdict(self._latest.get("weights", [])), self._choice]
        parts += [self._toolbox.findings(), self._columns(), self._events.findings()]
        parts += [self._correction.findings()] if self._correction else []
        details = {key: value for part in parts for key, value in part.details.items()}
        return Findings([line for part in parts for line in part.lines], details)

    def demand(self, history: History, windows: Sequence[Window]) -> Demand:
        if not self._llm:
            return Demand()
        past = backtest_windows(history)
        choosing = self._chooser().demand(history) if self._auto and past else Demand()
        correcting = Correction(self._resources, history, past, lambda _: []).demand(windows)
        return self._events.demand(history) + choosing + correcting

    def anchored_cases(
        self, history: History, parts: Sequence[Sequence[PastWindow]], learner: Learner
    ) -> list[list[Case]]:
        """Each past window with the blend that could have been made at its origin."""
        self._fit(history, with_llm=False)
        blends = iter(self._graph.anchors([past.window for part in parts for past in part]))
        return [[Case(anchored(learner, past.window, next(blends)), past) for past in part] for part in parts]

    def _fit(self, history: History, *, with_llm: bool) -> None:
        past = backtest_windows(history)
        self._events.fit(history)
        self._toolbox = self._toolbox_for(history)
        self._toolbox.fit(past)
        self._choice = self._choose_tools(past) if self._auto else Findings()
        self._graph = HybridGraph(self._toolbox, self._events)
        self._correction = Correction(self._resources, history, past, self._graph.anchors) if with_llm else None
        self._latest = {}
        windows = [one.window for one in past]
        forecasts = self._graph.run({"windows": windows, "past": past, "correction": self._correction})["forecasts"]
        self._backtest = verdict.backtest_verdict(past, forecasts, SeasonalNaive().predict(windows))

    def _toolbox_for(self, history: History) -> Toolbox:
        return Toolbox(() if self._auto else self._resources.hybrid.tools, self._build_tool, history)

    def _chooser(self) -> ToolChooser:
        return ToolChooser(Prompter(self._resources.llm, self._resources.templates), OFFERED)

    def _choose_tools(self, past: Sequence[PastWindow]) -> Findings:
        with span("choose_tools", "node") as current:
            earlier, errors = self._toolbox.audition(past) if past else (None, {})
            if not earlier or not errors:
                return Findings(["Too little history for the LLM to choose tools, so the default ones were used."])
            try:
                current.outputs = chosen = self._chooser().choose(earlier, errors)
            except BudgetError as error:
                return Findings([f"The LLM did not choose tools, so the default ones were used. {error}"])
        self._toolbox.add(chosen, past)
        line = (
            f"The LLM chose to add {listing(chosen)}, weighed on later windows." if chosen else "The LLM added no tool."
        )
        return Findings([line], {"chosen_tools": chosen})

    def _columns(self) -> Findings:
        windows, weights = self._latest.get("windows", []), self._latest.get("weights", [])
        columns = list(dict.fromkeys(name for window in windows for name in (*window.known, *window.past)))
        weighed = {tool for one in weights for tool, weight in one.items() if weight}
        read = {name for tool in weighed & {MAIN, RELATED} for name in self._toolbox.columns_read(tool)}
        for window, adjusted in zip(windows, self._latest.get("adjusted", []), strict=True):
            read |= window.known.keys() - adjusted.window.known.keys()  # now events
        used, unused = [name for name in columns if name in read], [name for name in columns if name not in read]
        lines = [
            f"Columns {how}: {listing(names, 12)}." for how, names in (("used", used), ("not used", unused)) if names
        ]
        if ALONE in weighed and MAIN not in weighed:
            lines.append("The columns known in advance raised the error on past windows, so they were left out.")
        return Findings(lines, {"columns_used": {name: name in read for name in columns}})
