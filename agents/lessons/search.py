"""One search for a better prompt, and the steps that a lesson policy may take."""

import re
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal, Protocol

import numpy as np

from agentsf.agents.evidence import Evidence
from agentsf.agents.lessons.rules import shown, with_rules
from agentsf.agents.refiner import Advice
from agentsf.agents.task import Attempt, Case, Lessons
from agentsf.core.arrays import Array

MOST_LESSONS = 10

Trial = tuple[Lessons, Case]
StopReason = Literal["converged", "refiner done", "refiner unreadable", "round limit", "budget"]
Steps = Generator[Sequence[Trial] | Evidence, Advice, StopReason]


@dataclass(frozen=True)
class Round:
    """One point of the learning curve. Its errors are measured, on windows that the search used."""

    calls: int
    lessons: Lessons
    practice_error: float
    check_error: float | None = None


@dataclass(eq=False)
class Search:
    """A search for lessons, as its policy sees it: the cases, the attempts so far and the best lessons yet.

    The refiner may be shown `practice` cases. `check` cases only choose between prompts.
    """

    practice: Sequence[Case]
    check: Sequence[Case] = ()
    start: Lessons = ()
    most_calls: float = float("inf")
    calls: int = 0  # cached ones too, so that a resumed search takes the same path
    attempts: dict[Trial, Attempt] = field(default_factory=dict)
    replies: dict[Trial, Attempt] = field(default_factory=dict)  # paid for, by the lessons in their prompts
    rounds: list[Round] = field(default_factory=list)
    kept: Lessons = field(init=False)
    stop: StopReason | None = None

    def __post_init__(self) -> None:
        self.kept = self.start

    def errors(self, lessons: Lessons, cases: Sequence[Case]) -> Array:
        return np.array([(self.outcome(lessons, case) or self.attempts[lessons, case]).error for case in cases])

    def outcome(self, lessons: Lessons, case: Case) -> Attempt | None:
        """The attempt that these lessons make, if it needs no further call."""
        reply = self.replies.get((shown(lessons, case.task), case))
        forecast = reply and with_rules(reply.forecast, lessons, case.task)
        return Attempt(case, forecast) if reply and forecast and forecast is not reply.forecast else reply

    def enter(self, trials: Iterable[Trial]) -> None:
        """Record those that need no further call."""
        for trial in trials:
            if trial not in self.attempts and (attempt := self.outcome(*trial)):
                self.attempts[trial] = attempt

    def note(self, lessons: Lessons, *, checked: bool = False) -> None:
        """Add a point to the curve, unless these lessons have yet to forecast a window."""
        self.enter((lessons, case) for case in (*self.practice, *self.check))
        practice, check = (
            [self.attempts[lessons, case].error for case in cases if (lessons, case) in self.attempts]
            for cases in (self.practice, self.check if checked else ())
        )
        if practice or check:
            self.rounds.append(Round(self.calls, lessons, fmean(practice or check), fmean(check) if check else None))

    def evidence(self, lessons: Lessons) -> Evidence:
        tried = [self.attempts[lessons, case] for case in self.practice if (lessons, case) in self.attempts]
        return Evidence(lessons, tried)


class LessonPolicy(Protocol):
    """A way of searching for lessons."""

    def search(self, search: Search, /) -> Steps:
        """Yield trials to have them run and entered in `search.attempts`, or Evidence to be sent Advice.

        Keep `search.kept` up to date, since the budget may end the search at any step. Given the same attempts
        and advice it must take the same steps, since a paused search is resumed by replaying them.
        """


def with_lessons(lessons: Lessons, new: Iterable[str], most: float = MOST_LESSONS) -> Lessons:
    """Append, up to the size limit, each lesson that is not blank or a repeat."""
    by_wording = {_wording(lesson): lesson for lesson in lessons}
    for text in new:
        lesson = re.sub(r"^[\s.,*•-]+(?=[^\W\d])", "", text)  # a stray bullet
        if _wording(lesson) and len(by_wording) < most:
            by_wording.setdefault(_wording(lesson), " ".join(lesson.split()))
    return tuple(by_wording.values())


def _wording(lesson: str) -> str:
    return " ".join(lesson.casefold().split()).strip(" .!")
