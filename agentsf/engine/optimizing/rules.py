"""The hybrid in the learning loop. Its rules name days that recur, and its other lessons go to its reviewer."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import pandas as pd

from agentsf.agents.lessons.adapter import Adapter, Lessons, Order
from agentsf.agents.lessons.prompt_file import SavedRule
from agentsf.agents.lessons.search import Advice, Evidence
from agentsf.agents.task import Attempt, Case, Task
from agentsf.core.calendar import to_ticks
from agentsf.core.edits import Edit
from agentsf.core.method import Forecast, History
from agentsf.core.own_metric import OwnMetric
from agentsf.core.past import PastWindow
from agentsf.core.plain import ForecastData, forecast_data, forecast_from
from agentsf.core.series import Panel, Window
from agentsf.engine.entries import Entry, method_without_llm
from agentsf.engine.predicting import fit, predict
from agentsf.events.calendar.patterns import propose_rules
from agentsf.events.placing import recut, with_edits
from agentsf.graphs.resources import Resources


class HybridAdapter(Adapter):
    """A reply is the forecast that could have been made at a case's origin. With no `reviewer` it asks no LLM."""

    def __init__(self, panel: Panel, history: History, entry: Entry, shared: Resources) -> None:
        self._panel, self._history, self._entry, self._shared = panel, history, entry, shared
        self.rules: dict[str, SavedRule] = {}  # all that have been proposed, by their lessons
        self.reviewer: Adapter | None = None
        self._made: dict[tuple[Lessons, str, int], Task] = {}

    @property
    def asks_llm(self) -> bool:  # type: ignore[override]
        return self.reviewer is not None

    def cases(self, past: Sequence[PastWindow]) -> list[Case]:
        tasks = self.anchored([outcome.window for outcome in past], ())
        return [Case(task, replace(outcome, window=task.window)) for task, outcome in zip(tasks, past, strict=True)]

    def task(self, case: Case) -> Task:
        return case.task

    def run(self, orders: Sequence[Order]) -> list[ForecastData]:
        rules = [tuple(lesson for lesson in order.lessons if lesson in self.rules) for order in orders]
        wanted = defaultdict(list)
        for own, order in zip(rules, orders, strict=True):
            wanted[own].append(order.task.window)
        made = {own: iter(self.anchored(windows, own)) for own, windows in wanted.items()}
        tasks = [next(made[own]) for own in rules]
        if not self.reviewer:
            return [forecast_data(Forecast(task.default)) for task in tasks]
        worded = (tuple(lesson for lesson in order.lessons if lesson not in self.rules) for order in orders)
        return self.reviewer.answer(list(map(Order, tasks, self.reviewer.recall(tasks), worded)))

    def judge(self, case: Case, reply: ForecastData) -> Attempt:
        return Attempt(case, forecast_from(reply))

    def anchored(self, windows: Sequence[Window], rules: Lessons) -> list[Task]:
        """Each window's forecast under these rules, as a task to review."""
        if new := [window for window in windows if (rules, window.id, window.origin) not in self._made]:
            history, settings = self._history, self._entry.settings
            edits = [*self._panel.edits, *(self.rules[lesson].edit() for lesson in rules)]
            panel, hybrid = (
                with_edits(self._panel, edits, history.horizon),
                method_without_llm(self._entry, self._shared),
            )
            fit(hybrid, replace(history, series=recut(panel, history.series)))
            new, metric = recut(panel, new), OwnMetric.given(settings.evaluation.metric)
            for window, made in zip(new, predict(hybrid, new, settings.prediction), strict=True):
                self._made[rules, window.id, window.origin] = Task(
                    window, history.context, made.mean, made.edits, metric
                )
        return [self._made[rules, window.id, window.origin] for window in windows]

    def close(self) -> None:
        if self.reviewer:
            self.reviewer.close()


@dataclass(frozen=True, eq=False)
class RuleProposer:
    """Code that offers the days which stand out in `series`, and then the recurrences that a refiner has `named`."""

    adapter: HybridAdapter
    series: Sequence[Window]
    named: Mapping[str, str]
    taken: Sequence[Edit]

    def advise(self, evidence: Sequence[Evidence]) -> list[Advice]:
        taken = list(self.taken)
        for new in (
            *(_saved(edit.text, edit.on, edit.start) for edit in propose_rules(self.series)),
            *self._readable(),
        ):
            if not any(new.edit().kind == old.kind or (new.on == old.on) for old in taken):
                self.adapter.rules[new.text] = new
                taken.append(new.edit())
        return [Advice(list(self.adapter.rules), done=True)] * len(evidence)

    def _readable(self) -> Iterable[SavedRule]:
        for name, on in self.named.items() if isinstance(self.series[0].times, pd.DatetimeIndex) else ():
            with suppress(ValueError):
                yield _saved(name[:100], on, min(int(to_ticks(window.times[:1])[0]) for window in self.series))


def _saved(name: str, on: str, start: int) -> SavedRule:
    return SavedRule(name=name, on=on, date=pd.Timestamp(start, unit="us").date())
