"""RAGPOT as a method. It refines only on windows that ended by the origin."""

from collections.abc import Sequence

from agentsf.agents.task import Case
from agentsf.core.method import Demand, Findings, Forecast, History, Method
from agentsf.core.past import PastWindow, split_past
from agentsf.core.series import Window
from agentsf.graphs.learner import Learner
from agentsf.graphs.resources import Resources


class Ragpot(Method):
    def __init__(self, resources: Resources, *, multivariate: bool = False) -> None:
        self._resources, self._multivariate = resources, multivariate

    def fit(self, history: History) -> None:
        self.rows_seen = history.context
        self._learner = self._learner_for(history)
        parts = split_past(history.series, history.horizon, self._learner.counts, rows_before=history.context)
        practice, check = ([self._case(past) for past in part] for part in parts)
        self._learner.learn(practice, check)

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        latest = [self._case(past) if past else None for past in map(self._learner.latest_past, windows)]
        return self._learner.forecast([self._learner.task(window) for window in windows], latest)

    def track_record(self, history: History) -> list[tuple[PastWindow, Forecast]]:
        return [pair for ledger in self._learner.ledgers for pair in ledger.track_record]

    def findings(self) -> Findings:
        return self._learner.findings()

    def demand(self, history: History, windows: Sequence[Window]) -> Demand:
        learner = self._learner_for(history)
        return learner.demand(learner.task(windows[0]), len(windows), len(history.series))

    def _learner_for(self, history: History) -> Learner:
        return Learner(self._resources, history, multivariate=self._multivariate)

    def _case(self, past: PastWindow) -> Case:
        return Case(self._learner.task(past.window), past)
