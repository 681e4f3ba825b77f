"""The RAGPOT paper's lesson policy."""

from dataclasses import dataclass, replace

from agentsf.agents.lessons.search import Search, Steps, with_lessons


@dataclass(frozen=True)
class AppendPolicy:
    """A policy that appends each round's lessons, and keeps the round with the least error on the check cases."""

    rounds: int = 5
    tolerance: float = 0.01

    def search(self, search: Search) -> Steps:
        lessons, done = search.start, False
        while True:
            yield [(lessons, case) for case in search.cases]
            if search.compare(search.kept, lessons, search.check or search.practice).gain > 0:
                search.kept = lessons
            practice = float(search.errors(lessons, search.practice).mean())
            previous = search.rounds[-1].practice_error if search.rounds else None
            search.note(lessons, checked=True)

            if done:
                return "refiner done"
            if practice == 0 or (previous and abs(practice - previous) / previous < self.tolerance):
                return "converged"
            if len(search.rounds) >= self.rounds:
                return "round limit"
            advice = yield replace(search.evidence(lessons), visit=len(search.rounds) - 1)
            longer, done = with_lessons(lessons, advice.add), advice.done
            if longer == lessons:
                return "refiner done" if done else "converged"
            lessons = longer
