"""The RAGPOT paper's lesson policy."""

from dataclasses import dataclass

from agentsf.graphs.ledger import Ledger, Round, Steps, with_lessons


@dataclass(frozen=True)
class AppendPolicy:
    """Append each round's lessons. Keep the round with the least error on the check cases, if there are any."""

    rounds: int = 5
    tolerance: float = 0.01

    def search(self, ledger: Ledger) -> Steps:
        lessons, done, least = ledger.start, False, float("inf")
        while True:
            yield [(lessons, case) for case in (*ledger.practice, *ledger.check)]
            practice = float(ledger.errors(lessons, ledger.practice).mean())
            check = float(ledger.errors(lessons, ledger.check).mean()) if ledger.check else None
            error = practice if check is None else check
            if error < least:
                least, ledger.kept = error, lessons
            previous = ledger.rounds[-1].practice_error if ledger.rounds else None
            ledger.rounds.append(Round(ledger.calls, lessons, practice, check))

            if done:
                return "refiner done"
            if practice == 0 or (previous and abs(practice - previous) / previous < self.tolerance):
                return "converged"
            if len(ledger.rounds) >= self.rounds:
                return "round limit"
            advice = yield ledger.evidence(lessons)
            longer, done = with_lessons(lessons, advice.add), advice.done
            if longer == lessons:
                return "refiner done" if done else "converged"
            lessons = longer
