"""RAGPOT as a method. It refines only on windows that ended by the origin."""

from collections.abc import Sequence

from agentsf.agents.task import Case
from agentsf.backtest.windows import split_past
from agentsf.core.findings import Finding
from agentsf.core.method import Forecast, History, UsageEstimate
from agentsf.core.past import PastWindow
from agentsf.core.series import Window
from agentsf.graphs.builder import GraphMethod
from agentsf.graphs.learning.graph import LoopContext, run_graph
from agentsf.graphs.learning.state import LoopState
from agentsf.graphs.ragpot.learner import Learner
from agentsf.graphs.resources import Resources


class Ragpot(GraphMethod):
    """The method that runs RAGPOT's graph: once to learn lessons, and again for each batch of forecasts."""

    def __init__(self, resources: Resources, *, multivariate: bool = False) -> None:
        self._resources, self._multivariate = resources, multivariate

    def begin(
        self, history: History, windows: Sequence[Window], paused: object = None
    ) -> tuple[LoopContext, LoopState]:
        self._learner = learner = self._learner_for(history)
        self.rows_seen = learner.rows_seen(history.series)
        parts = split_past(history.series, history.horizon, learner.counts, rows_before=history.context)
        practice, check = ([self._case(past) for past in part] for part in parts)
        self._plans = learner.plans(practice, check)
        plans = learner.rolling_plans(self._latest(windows)) if learner.refine == "rolling" else self._plans
        context = LoopContext(learner.loop, plans, [learner.task(window) for window in windows])
        return context, context.first_state(learner.start)

    def adopt(self, context: LoopContext, state: LoopState) -> None:
        self._lessons, self._searches = state["lessons"], state["searches"]

    def fit(self, history: History) -> None:
        context, state = self.begin(history, ())
        self.adopt(context, run_graph(context, state) if context.plans else state)

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        tasks = [self._learner.task(window) for window in windows]
        forecasts, searches = self._learner.forecast(tasks, self._lessons, self._latest(windows))
        self._searches = self._searches + searches
        return forecasts

    def track_record(self, history: History) -> list[tuple[PastWindow, Forecast]]:
        return self._learner.adapter.track_record(self._plans[0], self._searches[0]) if self._plans else []

    def findings(self) -> list[Finding]:
        return [self._learner.finding(self._searches)]

    def estimate_usage(self, history: History, windows: Sequence[Window]) -> UsageEstimate:
        learner = self._learner_for(history)
        return learner.estimate_usage(learner.task(windows[0]), len(windows), len(history.series))

    def _learner_for(self, history: History) -> Learner:
        return Learner(self._resources, history, multivariate=self._multivariate)

    def _case(self, past: PastWindow) -> Case:
        return Case(self._learner.task(past.window), past)

    def _latest(self, windows: Sequence[Window]) -> list[Case | None]:
        return [self._case(past) if past else None for past in map(self._learner.latest_past, windows)]
