"""The hybrid as a method."""

from collections.abc import Callable, Sequence

from agentsf.agents.prompting import Prompter
from agentsf.agents.task import Case
from agentsf.agents.tool_chooser import ToolChooser
from agentsf.classical.naive import SeasonalNaive
from agentsf.combine import verdict
from agentsf.combine.backtest import backtest_windows
from agentsf.combine.shares import ALONE, MAIN
from agentsf.core.errors import InputError
from agentsf.core.method import Findings, Forecast, History, Method, UsageEstimate
from agentsf.core.options.hybrid import AUTO
from agentsf.core.past import PastWindow
from agentsf.core.series import Window
from agentsf.core.wording import listing
from agentsf.graphs.builder import GraphMethod
from agentsf.graphs.events import EventStep
from agentsf.graphs.hybrid.context import HybridContext
from agentsf.graphs.hybrid.correction import Corrector, anchored
from agentsf.graphs.hybrid.graph import blends_of, run_graph
from agentsf.graphs.hybrid.state import Choice, HybridState
from agentsf.graphs.hybrid.toolbox import OFFERED, Toolbox
from agentsf.graphs.methods import build_method, tools_by_name
from agentsf.graphs.ragpot.learner import Learner
from agentsf.graphs.resources import Resources
from agentsf.graphs.state import forecast_from


class Hybrid(GraphMethod):
    """The method that runs the hybrid's graph: once over the backtest, and again for each batch of forecasts."""

    def __init__(self, resources: Resources, build_tool: Callable[[str], Method] | None = None) -> None:
        """`build_tool` makes a tool from its name, in place of the table of methods."""
        self._resources, self._tools = resources, tools_by_name(resources.hybrid.tools)
        self._build_tool = build_tool or (lambda name: build_method(self._tools.get(name, name), resources))
        self._llm = resources.llm if resources.llm.named else None
        self._auto = AUTO in resources.hybrid.tools
        if self._auto and not self._llm:
            raise InputError("--tools auto lets an LLM choose the tools. Name one with --llm, or leave --tools out.")
        self._events = EventStep(self._llm, resources.templates if self._llm else None)

    def begin(self, history: History, windows: Sequence[Window]) -> tuple[HybridContext, HybridState]:
        context = self._context_for(history, windows, corrects=bool(self._llm))
        return context, context.first_state()

    def adopt(self, context: HybridContext, state: HybridState) -> None:
        self._context, self._state = context, state

    def fit(self, history: History) -> None:
        self._run(*self.begin(history, ()))

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        self._run(self._context.forecasting(windows), self._state | {"phase": "forecast"})
        return [forecast_from(data) for data in self._state["forecasts"]]

    def adjust_fallback(self, window: Window, simple: Callable[[Window], Forecast]) -> Forecast:
        [adjusted] = self._events.take_out([window])
        return adjusted.put_back(simple(adjusted.window))

    def findings(self) -> Findings:
        context, state = self._context, self._state
        backtest, windows = context.backtest, context.targets.windows
        tested = [forecast_from(data) for data in state["backtest_forecasts"]]
        parts = [verdict.backtest_verdict(backtest.past, tested, SeasonalNaive().predict(backtest.windows))]
        parts += [verdict.weights_verdict(state["weights"] if windows else []), _choice_findings(state["choice"])]
        parts += [self._tool_findings(), self._columns(), self._events.findings()]
        parts += [context.corrector.findings(state["llm"], state["searches"])] if context.corrector else []
        details = {key: value for part in parts for key, value in part.details.items()}
        return Findings([line for part in parts for line in part.lines], details)

    def estimate_usage(self, history: History, windows: Sequence[Window]) -> UsageEstimate:
        if not self._llm:
            return UsageEstimate()
        past = backtest_windows(history)
        choosing = self._chooser().estimate_usage(history) if self._auto and past else UsageEstimate()
        return (
            self._events.estimate_usage(history)
            + choosing
            + Corrector(self._resources, history, past).estimate_usage(windows)
        )

    def anchored_cases(
        self, history: History, parts: Sequence[Sequence[PastWindow]], learner: Learner
    ) -> list[list[Case]]:
        """Each past window with the blend that could have been made at its origin."""
        context = self._context_for(history, (), corrects=False)
        fitted = run_graph(context, context.first_state())
        blends = iter(blends_of(fitted, context, [past.window for part in parts for past in part]))
        return [[Case(anchored(learner, past.window, next(blends)), past) for past in part] for part in parts]

    def _run(self, context: HybridContext, state: HybridState) -> None:
        self.adopt(context, run_graph(context, state))

    def _context_for(self, history: History, windows: Sequence[Window], *, corrects: bool) -> HybridContext:
        past = backtest_windows(history)
        self._events.fit(history)
        names, offered = ((), tuple(OFFERED)) if self._auto else (tuple(self._tools), ())
        return HybridContext(
            past=past,
            windows=windows,
            events=self._events,
            toolbox=Toolbox(names, self._build_tool, history, past, offered),
            chooser=self._chooser() if self._auto else None,
            corrector=Corrector(self._resources, history, past) if corrects else None,
        )

    def _chooser(self) -> ToolChooser:
        return ToolChooser(Prompter(self._resources.llm, self._resources.templates), OFFERED)

    def _tool_findings(self) -> Findings:
        failures: dict[tuple[str, str], dict[str, None]] = {}
        for name, answers in self._state["tools"]["answers"].items():
            for answer in answers:
                if answer["fallback"]:
                    series = self._state["windows"][answer["window"]]["series"]
                    failures.setdefault((name, answer["fallback"]), {})[series] = None
        lines = [f"{name} was left out: {why}" for name, why in self._context.toolbox.unfit.items()]
        lines += [f"{name} dropped out for {listing(ids)} ({why})." for (name, why), ids in failures.items()]
        dropped = [{"tool": name, "why": why, "series": list(ids)} for (name, why), ids in failures.items()]
        return Findings(lines, {"dropped": dropped})

    def _columns(self) -> Findings:
        targets, state = self._context.targets, self._state
        columns = list(dict.fromkeys(name for window in targets.windows for name in (*window.known, *window.past)))
        weighed = {tool for weights in state["weights"] if targets.windows for tool in weights if weights[tool]}
        read = {name for tool in weighed for name in state["columns_read"].get(tool, ())}
        for window, adjusted in zip(targets.windows, targets.adjusted, strict=True):
            read |= window.known.keys() - adjusted.window.known.keys()  # now events
        used, unused = [name for name in columns if name in read], [name for name in columns if name not in read]
        lines = [
            f"Columns {how}: {listing(names, 12)}." for how, names in (("used", used), ("not used", unused)) if names
        ]
        if ALONE in weighed and MAIN not in weighed:
            lines.append("The columns known in advance raised the error on past windows, so they were left out.")
        return Findings(lines, {"columns_used": {name: name in read for name in columns}})


def _choice_findings(choice: Choice | None) -> Findings:
    if not choice:
        return Findings()
    if choice["failure"] == "too little history":
        return Findings(["Too little history for the LLM to choose tools, so the default ones were used."])
    if choice["failure"] == "budget":
        return Findings([f"The LLM did not choose tools, so the default ones were used. {choice['error']}"])
    chosen = choice["tools"]
    line = f"The LLM chose to add {listing(chosen)}, weighed on later windows." if chosen else "The LLM added no tool."
    return Findings([line], {"chosen_tools": chosen})
