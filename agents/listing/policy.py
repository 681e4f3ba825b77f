"""The lesson policy for questions, which cost calls to read but nothing to try in any combination."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agentsf.agents.lessons.adapter import Lessons
from agentsf.agents.lessons.proof import Trials
from agentsf.agents.lessons.search import MOST_LESSONS, Search, Steps
from agentsf.backtest.compare import Comparison

# Each series' own backtest has already agreed to a question wherever it changes anything.
_PROOF, _PROOF_IF_DOUBTED, _WORTH = 0.7, 0.9, 0.001


@dataclass(frozen=True)
class QuestionPolicy:
    """Each round tries all the questions together, and then takes out those that the others do without.

    Adding them one by one would keep a vague question, and then others that only correct it.
    """

    rounds: int

    def search(self, search: Search) -> Steps:
        yield [(search.start, case) for case in search.cases]
        search.note(search.start, checked=True)
        tried = dict[str, float]()
        for visit in range(self.rounds):
            advice = yield replace(search.evidence(search.kept), effects=dict(tried), visit=visit)
            new = [lesson for lesson in (*advice.add, *advice.rewrite.values()) if lesson not in search.kept]
            tried |= dict.fromkeys((*search.kept, *new), 0.0)
            yield from self._narrow(search, tuple(dict.fromkeys((*search.kept, *new))), [*advice.drop, *advice.rewrite])
            if advice.done or not new:
                return "refiner done" if advice.done else "converged"
        return "round limit"

    def _narrow(self, search: Search, lessons: Lessons, doubted: Sequence[str]) -> Trials:
        yield [(own, case) for own in (lessons, *(_without(lessons, one) for one in lessons)) for case in search.cases]
        for lesson in sorted(lessons, key=lambda one: _worth(search, lessons, one).gain):
            yield [(_without(lessons, lesson), case) for case in search.cases]
            found = _worth(search, lessons, lesson)
            is_proven = found.chance_better >= (_PROOF_IF_DOUBTED if lesson in doubted else _PROOF)
            if not is_proven or found.change > -_WORTH or len(lessons) > MOST_LESSONS:
                lessons = _without(lessons, lesson)
        if search.compare(search.kept, lessons, search.cases).change < _WORTH:
            search.kept = lessons
        search.note(search.kept, checked=True)


def _without(lessons: Lessons, lesson: str) -> Lessons:
    return tuple(other for other in lessons if other != lesson)


def _worth(search: Search, lessons: Lessons, lesson: str) -> Comparison:
    return search.compare(_without(lessons, lesson), lessons, search.cases)
