"""What a search measured: errors set side by side only on the windows that both prompts forecast."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from typing_extensions import TypedDict

from agentsf.agents.lessons.adapter import Lessons
from agentsf.agents.lessons.search import Search

# The first two are tests that a lesson failed. With the others, more calls might have kept it.
Shortfall = Literal["no gain", "lost the check", "unproven", "not compared"]


class Measured(TypedDict):
    """The mean error with a change to the prompt and without it, on the same windows."""

    windows: int
    error: float
    error_without: float


class TriedLesson(TypedDict):
    """`measured` is None unless some window was forecast by two prompts that differed only in this lesson."""

    text: str
    round: int  # in which it was first tried, from 1
    measured: Measured | None
    shortfall: Shortfall | None  # why it is not among the kept lessons


class Measurements:
    """The comparisons that a search's attempts allow."""

    def __init__(self, search: Search) -> None:
        self._search, self._start = search, frozenset(search.start)
        self._first_attempts: dict[str, int] = {}
        self._errors: dict[frozenset[str], dict[object, float]] = defaultdict(dict)
        for number, ((lessons, case), attempt) in enumerate(search.attempts.items()):
            self._errors[frozenset(lessons)][case] = attempt.error
            for lesson in lessons:
                self._first_attempts.setdefault(lesson, number)

    def against_start(self, lessons: Lessons) -> Measured | None:
        return self._measured([(frozenset(lessons), self._start)])

    def lessons(self) -> list[TriedLesson]:
        """Every lesson that was in a prompt, in the order of their first trial."""
        pairs = defaultdict(list)
        for prompt in self._errors:
            for lesson in prompt:
                pairs[lesson].append((prompt, prompt - {lesson}))
        tried: list[TriedLesson] = []
        for text, first in self._first_attempts.items():
            number = 1 + sum(earlier.attempts <= first for earlier in self._search.rounds)
            measured = self._measured(pairs[text], (text,))
            shortfall = self._shortfall(text, measured, [prompt for prompt, _ in pairs[text]])
            tried.append({"text": text, "round": number, "measured": measured, "shortfall": shortfall})
        return tried

    def _shortfall(self, lesson: str, own: Measured | None, prompts: Sequence[frozenset[str]]) -> Shortfall | None:
        """`prompts` are those that held it."""
        search = self._search
        if lesson in search.kept:
            return None
        if own and own["error"] >= own["error_without"]:
            return "no gain"
        kept, checking = self._errors.get(frozenset(search.kept), {}), search.check or search.practice
        changes = [
            [
                self._errors[prompt][case] - kept[case]
                for case in checking
                if case in kept and case in self._errors[prompt]
            ]
            for prompt in prompts
        ]
        if (totals := [sum(change) for change in changes if change]) and min(totals) >= 0:
            return "lost the check"
        return "unproven" if own or totals else "not compared"

    def _measured(
        self, pairs: Sequence[tuple[frozenset[str], frozenset[str]]], needed: Lessons = ()
    ) -> Measured | None:
        """Only on the windows that meet the conditions of the `needed` lessons."""
        by_window = defaultdict(list)
        for changed, plain in pairs:
            without = self._errors.get(plain, {})
            for case, error in self._errors.get(changed, {}).items():
                if case in without and self._search.applying(needed, case) == needed:
                    by_window[case].append((error, without[case]))
        if not by_window:
            return None
        error, error_without = (
            fmean(fmean(pair[side] for pair in own) for own in by_window.values()) for side in (0, 1)
        )
        return {"windows": len(by_window), "error": error, "error_without": error_without}
