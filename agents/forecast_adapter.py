"""The learning loop's adapter for agents that forecast, as RAGPOT and the reviewer do, and RAGPOT's policy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from agentsf.agents import conditions
from agentsf.agents.corrections import ACTIONS, Correction, corrected, correction_of, prose
from agentsf.agents.lessons.adapter import Adapter, Lessons, Memories, Order
from agentsf.agents.lessons.proof import ProofPolicy, on_every_case, tests_of
from agentsf.agents.lessons.race import RacePolicy
from agentsf.agents.lessons.record import SearchState
from agentsf.agents.lessons.search import Evidence, Search, SearchPlan, Steps
from agentsf.agents.parts import Forecasting, Retriever
from agentsf.agents.task import Attempt, Briefing, Case, Memory, Task
from agentsf.core.method import Forecast
from agentsf.core.past import PastWindow
from agentsf.core.plain import ForecastData, forecast_data, forecast_from

# The sizes of one correction are nearly one test, so only the kinds share the 5% chance of a false one.
_CORRECTING = ProofPolicy(proof=1 - 0.05 / len(ACTIONS), worth=0.02, most=3)


@dataclass(frozen=True)
class ForecastAdapter(Adapter):
    """A lesson may have a condition, which code checks, or be a correction, which code applies."""

    retriever: Retriever
    forecaster: Forecasting

    def task(self, case: Case) -> Task:
        return case.task

    def recall(self, tasks: Sequence[Task]) -> list[Memories]:
        return [list(map(_memory_data, memories)) for memories in self.retriever.recall(tasks)]

    def run(self, orders: Sequence[Order]) -> list[ForecastData]:
        briefings = [
            Briefing(task, tuple(Memory(**m) for m in memories), lessons) for task, memories, lessons in orders
        ]
        return list(map(forecast_data, self.forecaster.forecast(briefings)))

    def judge(self, case: Case, reply: ForecastData) -> Attempt:
        return Attempt(case, forecast_from(reply))

    def applying(self, lessons: Lessons, task: Task) -> Lessons:
        return conditions.applying(lessons, task)

    def needed(self, lessons: Lessons, task: Task) -> Lessons:
        return conditions.applying(prose(lessons), task)

    def finish(self, reply: ForecastData, lessons: Lessons, task: Task) -> ForecastData:
        return reply if prose(lessons) == lessons else forecast_data(corrected(forecast_from(reply), lessons, task))

    def close(self) -> None:
        if hasattr(self.retriever, "close"):
            self.retriever.close()

    def track_record(self, plan: SearchPlan, search: SearchState) -> list[tuple[PastWindow, Forecast]]:
        """The forecasts that a search made of its cases with the lessons that it kept."""
        cases, kept = dict(enumerate([*plan.practice, *plan.check])), tuple(search["kept"])
        return [
            (case.past, corrected(forecast_from(attempt["forecast"]), kept, case.task))
            for attempt in search["attempts"]
            if (case := cases.get(attempt["case"])) and tuple(attempt["lessons"]) == self.needed(kept, case.task)
        ]


@dataclass(frozen=True)
class CorrectingPolicy:
    """A policy that leaves prose to the `race`, if any, and proves corrections on the replies already paid for."""

    race: RacePolicy | None

    def search(self, search: Search) -> Steps:
        kinds = [Correction(action, 0) for action in ACTIONS]
        yield from on_every_case(search)
        search.note(search.start)
        reason = (yield from _raced(self.race, search, kinds)) if self.race else "converged"
        yield from on_every_case(search)
        yield from _CORRECTING.prove(search, [kind.at_each_size() for kind in kinds])
        return reason


def _raced(race: RacePolicy, search: Search, kinds: list[Correction]) -> Steps:
    """The race's steps. The refiner is told what corrections achieve, and those that it proposes go to `kinds`."""
    steps, advice = race.search(search), None
    while True:
        try:
            step = steps.send(advice)  # type: ignore[arg-type]
        except StopIteration as stop:
            return stop.value
        if not isinstance(step, Evidence):
            advice = yield step
            continue
        paid = [case for case in search.practice if search.outcome(search.start, case)]
        by_kind = (tests_of(search, search.start, kind.at_each_size(), paid) for kind in kinds)
        best = [max(tests, key=lambda test: test.saving) for tests in by_kind if tests]
        advice = yield replace(step, rules={test.lesson: test.found.change for test in best if test.saving > 0})
        proposed = filter(None, map(correction_of, [*advice.add, *advice.rewrite.values()]))
        kinds += [kind for kind in dict.fromkeys(replace(new, size=0) for new in proposed) if kind not in kinds]
        rewrite = {old: new for old, new in advice.rewrite.items() if not correction_of(new)}
        advice = replace(advice, add=prose(tuple(advice.add)), rewrite=rewrite)


def _memory_data(memory: Memory) -> dict[str, object]:
    arrays = {"segment": np.asarray(memory.segment), "future": np.asarray(memory.future)}
    return {"start": int(memory.start), "score": float(memory.score), **arrays, "description": memory.description}
