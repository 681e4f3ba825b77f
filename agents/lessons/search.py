"""One search for better lessons: what its proposer sees and says, and the steps that its policy may take."""

import re
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal, Protocol

import numpy as np

from agentsf.agents.lessons.adapter import Adapter, Judged, Lessons
from agentsf.backtest.compare import Comparison, compare
from agentsf.core.arrays import Array

MOST_LESSONS = 10


@dataclass(frozen=True)
class Evidence:
    """Some lessons and their past attempts, as the adapter judged them, for a proposer to advise on."""

    lessons: Lessons
    attempts: Sequence[Any]  # made with those lessons, or with lists close to them
    effects: Mapping[str, float] | None = None  # each lesson tried, and its change to the error: invites edits
    rules: Mapping[str, float] | None = None  # those that lower the error, and by how much: invites rules
    visit: int = 0  # how often the proposer has been asked before

    @property
    def worst(self) -> Any:
        return max(self.attempts, key=lambda attempt: (not attempt.fault, attempt.error))

    def poorer(self, count: int) -> list[Any]:
        """From the worse half, and others at each visit, so that one outlier does not teach every lesson."""
        ranked = sorted(self.attempts, key=lambda attempt: (bool(attempt.fault), -attempt.error))
        half = ranked[: max(count, len(ranked) // 2)]
        return [half[(self.visit * count + n) % len(half)] for n in range(min(count, len(half)))]

    @property
    def discarded(self) -> list[str]:
        return [lesson for lesson in self.effects or () if lesson not in self.lessons]


@dataclass(frozen=True)
class Advice:
    """The changes to the lessons that a proposer offers."""

    add: Sequence[str] = ()
    done: bool = False
    rewrite: Mapping[str, str] = field(default_factory=dict)  # old wording to new
    drop: Sequence[str] = ()
    rules: Mapping[str, str] = field(default_factory=dict)  # days that recur, by name, as a notes file's `on`
    unreadable: bool = False


Trial = tuple[Lessons, Any]  # and the case to try them on
StopReason = Literal["converged", "refiner done", "refiner unreadable", "round limit", "budget"]
Steps = Generator[Sequence[Trial] | Evidence, Advice, StopReason]


@dataclass(frozen=True)
class Round:
    """One point of the learning curve. Its errors are measured, on cases that the search used."""

    calls: int
    lessons: Lessons
    practice_error: float
    check_error: float | None = None
    attempts: int = field(default=0, compare=False)  # that the search had made by then


@dataclass(frozen=True, eq=False)
class SearchPlan:
    """A search not yet begun. A proposer may be shown `practice` cases. `check` cases only choose between lists."""

    practice: Sequence[Any]
    check: Sequence[Any] = ()
    start: Lessons = ()
    most_calls: float = float("inf")


@dataclass(eq=False)
class Search:
    """A plan under way, as its policy sees it: the cases, the attempts so far and the best lessons yet."""

    adapter: Adapter
    practice: Sequence[Any]
    check: Sequence[Any]
    start: Lessons
    most_calls: float
    calls: int = 0  # cached ones too, so that a resumed search takes the same path
    attempts: dict[Trial, Judged] = field(default_factory=dict)
    replies: dict[Trial, Any] = field(default_factory=dict)  # paid for, by the lessons that each needed
    rounds: list[Round] = field(default_factory=list)
    kept: Lessons = field(init=False)
    stop: StopReason | None = None

    def __post_init__(self) -> None:
        self.kept = self.start
        self._outcomes: dict[Trial, Judged] = {}

    @property
    def cases(self) -> list[Any]:
        return [*self.practice, *self.check]

    def applying(self, lessons: Lessons, case: Any) -> Lessons:
        return self.adapter.applying(lessons, self.adapter.task(case))

    def errors(self, lessons: Lessons, cases: Sequence[Any]) -> Array:
        return np.array([(self.outcome(lessons, case) or self.attempts[lessons, case]).error for case in cases])

    def compare(self, before: Lessons, after: Lessons, cases: Sequence[Any]) -> Comparison:
        return compare(self.errors(before, cases), self.errors(after, cases))

    def outcome(self, lessons: Lessons, case: Any) -> Judged | None:
        """The attempt that these lessons make, if it needs no further call."""
        adapter, task = self.adapter, self.adapter.task(case)
        if (lessons, case) not in self._outcomes and (paid := (adapter.needed(lessons, task), case)) in self.replies:
            self._outcomes[lessons, case] = adapter.judge(case, adapter.finish(self.replies[paid], lessons, task))
        return self._outcomes.get((lessons, case))

    def enter(self, trials: Iterable[Trial]) -> None:
        """Record those that need no further call."""
        for trial in trials:
            if trial not in self.attempts and (attempt := self.outcome(*trial)):
                self.attempts[trial] = attempt

    def note(self, lessons: Lessons, *, checked: bool = False) -> None:
        """Add a point to the curve, unless these lessons have yet to meet a case."""
        self.enter((lessons, case) for case in self.cases)
        practice, check = (
            [self.attempts[lessons, case].error for case in cases if (lessons, case) in self.attempts]
            for cases in (self.practice, self.check if checked else ())
        )
        if practice or check:
            errors = fmean(practice or check), fmean(check) if check else None
            self.rounds.append(Round(self.calls, lessons, *errors, len(self.attempts)))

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


class Proposer(Protocol):
    """Offers lessons. It is an LLM refiner, or code."""

    def advise(self, evidence: Sequence[Evidence]) -> list[Advice]: ...


@dataclass(frozen=True)
class Loop:
    """The three parts that a search runs on."""

    adapter: Adapter
    proposer: Proposer
    policy: LessonPolicy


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
