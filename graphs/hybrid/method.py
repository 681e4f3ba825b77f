"""The hybrid as a method."""

from collections.abc import Callable, Sequence

from agentsf.agents.prompting import Prompter
from agentsf.agents.tool_chooser import ToolChooser
from agentsf.backtest.record import Record
from agentsf.backtest.windows import WINDOWS_PER_SERIES, backtest_windows
from agentsf.combine.shares import MAIN
from agentsf.core.errors import InputError
from agentsf.core.findings import Finding, merge
from agentsf.core.method import Forecast, History, Method, UsageEstimate
from agentsf.core.options.hybrid import AUTO
from agentsf.core.past import PastWindow
from agentsf.core.plain import forecast_from
from agentsf.core.series import Window
from agentsf.events.step import EventStep
from agentsf.graphs.builder import GraphMethod
from agentsf.graphs.hybrid.context import HybridContext
from agentsf.graphs.hybrid.findings import batch_findings, edited_count, fit_findings, review_findings
from agentsf.graphs.hybrid.graph import run_graph
from agentsf.graphs.hybrid.reviewing import Reviewing
from agentsf.graphs.hybrid.state import HybridState
from agentsf.graphs.hybrid.toolbox import OFFERED, Toolbox
from agentsf.graphs.methods import build_method, tools_by_name
from agentsf.graphs.resources import Resources
from agentsf.neural.pretrained.choice import method_for


class Hybrid(GraphMethod):
    """The method that runs the hybrid's graph: once over the backtest, and again for each batch of forecasts."""

    follows_like = True

    def __init__(self, resources: Resources, build_tool: Callable[[str], Method] | None = None) -> None:
        """`build_tool` makes a tool from its name, in place of the table of methods."""
        self._resources, self._tools = resources, tools_by_name(resources.hybrid.tools)
        self._build_tool = build_tool or (lambda name: build_method(self._tools.get(name, name), resources))
        self._llm = resources.llm if resources.llm.named else None
        self._base = method_for(resources.hybrid.base_model or MAIN)
        self._auto = AUTO in resources.hybrid.tools
        if self._auto and not self._llm:
            raise InputError("--tools auto lets an LLM choose the tools. Name one with --llm, or leave --tools out.")

    def begin(
        self, history: History, windows: Sequence[Window], paused: HybridState | None = None
    ) -> tuple[HybridContext, HybridState]:
        self._batches: list[Finding] = []
        self._edited = 0
        per_series = paused.get("windows_per_series", 32) if paused else WINDOWS_PER_SERIES
        context = self._context_for(history, windows, backtest_windows(history, per_series))
        return context, context.first_state() | {"windows_per_series": per_series}

    def adopt(self, context: HybridContext, state: HybridState) -> None:
        self._context, self._state = context, state
        if context.targets.windows:
            self._batches += batch_findings(context, state)
            self._edited += edited_count(state)

    def fit(self, history: History) -> None:
        self._run(*self.begin(history, ()))

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        self._run(self._context.forecasting(windows), self._state | {"phase": "forecast"})
        return [forecast_from(data) for data in self._state["forecasts"]]

    def adjust_fallback(self, window: Window, simple: Callable[[Window], Forecast]) -> Forecast:
        adjusted = self._context.events.take_out(window)
        return adjusted.put_back(simple(adjusted.window))

    def track_record(self, history: History) -> Record[Forecast]:
        return self._context.backtest.record(self._state)

    def findings(self) -> list[Finding]:
        context, state = self._context, self._state
        found = [
            *fit_findings(context, state),
            *self._batches,
            *context.toolbox.models_used(),
        ]
        return merge([*found, *review_findings(context, state, self._edited)])

    def estimate_usage(self, history: History, windows: Sequence[Window]) -> UsageEstimate:
        if not self._llm:
            return UsageEstimate()
        past = backtest_windows(history)
        choosing = self._chooser().estimate_usage(history) if self._auto and past else UsageEstimate()
        return choosing + Reviewing(self._resources, history).estimate_usage(windows)

    def _run(self, context: HybridContext, state: HybridState) -> None:
        self.adopt(context, run_graph(context, state))

    def _context_for(self, history: History, windows: Sequence[Window], past: Sequence[PastWindow]) -> HybridContext:
        names, offered = ((), tuple(OFFERED)) if self._auto else (tuple(self._tools), ())
        events = EventStep(history.series, self._resources.settings.prediction)
        return HybridContext(
            past=past,
            windows=windows,
            events=events,
            toolbox=Toolbox(names, self._build_tool, history, past, offered, self._base, events.baseline),
            chooser=self._chooser() if self._auto else None,
            reviewing=Reviewing(self._resources, history) if self._llm else None,
        )

    def _chooser(self) -> ToolChooser:
        return ToolChooser(Prompter(self._resources.llm, self._resources.templates), OFFERED)
