"""FLAIRR-TS as a method."""

from collections.abc import Callable, Sequence

from agentsf.agents.baselines.flairr import INSTRUCTIONS, ROUNDS, FlairrAgents, ReplacePolicy, Rounds
from agentsf.agents.baselines.frame import Frame
from agentsf.agents.forecast_adapter import ForecastAdapter
from agentsf.agents.lessons.record import new_search
from agentsf.agents.lessons.search import Loop, SearchPlan
from agentsf.agents.task import Attempt, Briefing, Case, Task
from agentsf.backtest.windows import split_past
from agentsf.core.findings import Finding, InstructionSearch
from agentsf.core.method import Forecast, History, Method, UsageEstimate
from agentsf.core.past import PastWindow
from agentsf.core.plain import forecast_from
from agentsf.core.series import Window
from agentsf.graphs.learning.graph import LoopContext, run_graph, run_search

_NAME, _WINDOWS = "flairr-ts", 3


class Flairr(Method):
    """The method that runs RAGPOT's graph with FLAIRR-TS's agents and policy."""

    def __init__(self, frame_for: Callable[[History], Frame], *, refines: bool) -> None:
        self._frame_for, self._refines = frame_for, refines

    def fit(self, history: History) -> None:
        self.rows_seen = self._context = history.context
        roles = FlairrAgents(self._frame_for(history))
        self._adapter = ForecastAdapter(roles, roles)
        self._loop, self._plan = Loop(self._adapter, roles, ReplacePolicy()), SearchPlan(self._cases(history))
        self._search = run_search(self._loop, self._plan, _NAME) if self._plan.practice else new_search([])

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        context = LoopContext(self._loop, targets=[Task(window, self._context) for window in windows])
        return list(
            map(forecast_from, run_graph(context, context.first_state(self._search["kept"]), _NAME)["forecasts"])
        )

    def track_record(self, history: History) -> list[tuple[PastWindow, Forecast]]:
        return self._adapter.track_record(self._plan, self._search)

    def findings(self) -> list[Finding]:
        search = self._search
        return [InstructionSearch(search["kept"], search["stop"], search["rounds"], ROUNDS)] if self._refines else []

    def estimate_usage(self, history: History, windows: Sequence[Window]) -> UsageEstimate:
        frame, cases = self._frame_for(history), self._cases(history)
        agents, task = FlairrAgents(frame), Task(max(windows, key=len), history.context)
        instructions = ("word " * 20,) * INSTRUCTIONS if cases else ()
        forecast = frame.estimate_usage(agents.question(Briefing(task, agents.recall([task])[0], instructions)))
        if not cases:
            return forecast * len(windows)
        attempts = [Attempt(case, Forecast(case.task.default)) for case in cases]
        critique = agents.critique(Rounds(instructions, attempts, tried=[(instructions, 1.0)] * (ROUNDS - 1)))
        advice = frame.prompter.estimate_usage(critique) + frame.prompter.estimate_usage(agents.synthesis(instructions))
        return forecast * (len(windows) + ROUNDS * _WINDOWS) + advice * (ROUNDS - 1)

    def _cases(self, history: History) -> list[Case]:
        """The last windows of the training part, or none if there are too few."""
        if not self._refines:
            return []
        training = [
            series.window(min(history.training_rows or len(series), len(series)), history.horizon)
            for series in history.series
        ]
        (pasts,) = split_past(training, history.horizon, [_WINDOWS], rows_before=history.context)
        return [Case(Task(past.window, history.context), past) for past in pasts] if len(pasts) == _WINDOWS else []
