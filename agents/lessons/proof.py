"""A lesson policy for lessons that are cheap to try: each is tested on every case, and kept only if it is proven."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agentsf.agents.lessons.adapter import Lessons
from agentsf.agents.lessons.search import MOST_LESSONS, Advice, Search, Steps, Trial
from agentsf.backtest.compare import Comparison

Trials = Generator[Sequence[Trial], Advice, None]


@dataclass(frozen=True)
class Tested:
    """A lesson as an addition to `base`, on the cases that it bears on."""

    lesson: str
    base: Lessons
    found: Comparison

    @property
    def saving(self) -> float:
        return self.found.gain * self.found.cases


@dataclass(frozen=True, kw_only=True)
class ProofPolicy:
    """A policy that adds the best proven lesson, and tests the others again with it in place."""

    proof: float  # the chance of being better that a lesson needs, allowing for how many are tried
    worth: float = 0.0  # the share of the error that it must remove
    fewest_cases: int = 6
    most: int = MOST_LESSONS

    def search(self, search: Search) -> Steps:
        yield from on_every_case(search)
        search.note(search.start)
        advice = yield replace(search.evidence(search.kept), effects={})
        yield from self.prove(search, [[lesson] for lesson in advice.add])
        return "converged"

    def prove(self, search: Search, choices: Sequence[Lessons | list[str]]) -> Trials:
        """Each choice holds the forms of one lesson, of which one at most is kept."""
        best: dict[int, Tested | None] = dict.fromkeys(range(len(choices)))
        cases, room = [case for case in search.cases if search.outcome(search.kept, case)], self.most
        while best and room:
            # A stale result ranks the others well enough that only the leader needs testing again.
            number = max(best, key=lambda number: self._rank(best[number]))
            if not (leader := best[number]) or leader.base != search.kept:
                trials = [((*search.kept, lesson), case) for lesson in choices[number] for case in cases]
                yield [trial for trial in trials if not search.outcome(*trial)]
                best[number] = max(tests_of(search, search.kept, choices[number], cases), key=self._rank, default=None)
                if not best[number]:
                    del best[number]
                continue
            del best[number]
            if self._is_proven(leader):
                search.kept, room = (*search.kept, leader.lesson), room - 1
                search.note(search.kept, checked=True)
            elif leader.found.change <= -self.worth:  # a near miss is worth reading about
                search.enter(((*search.kept, leader.lesson), case) for case in cases)

    def _is_proven(self, test: Tested) -> bool:
        found = test.found
        return found.cases >= self.fewest_cases and found.change <= -self.worth and found.chance_better >= self.proof

    def _rank(self, test: Tested | None) -> tuple[int, float]:
        return (self._is_proven(test), test.saving) if test else (2, 0.0)


def on_every_case(search: Search) -> Trials:
    """The kept list, as far as the budget goes."""
    unpaid = [case for case in search.cases if not search.outcome(search.kept, case)]
    yield [(search.kept, case) for case in unpaid[: int(min(len(unpaid), search.most_calls - search.calls))]]


def tests_of(search: Search, base: Lessons, lessons: Sequence[str], cases: Sequence[Any]) -> list[Tested]:
    """Of those that change anything. Their attempts must need no further call."""
    tests = []
    for lesson in (lesson for lesson in lessons if lesson not in base):
        own = [case for case in cases if search.applying((lesson,), case)]
        if not np.allclose(search.errors((*base, lesson), own), search.errors(base, own), atol=0):
            tests.append(Tested(lesson, base, search.compare(base, (*base, lesson), own)))
    return tests
