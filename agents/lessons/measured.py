"""What a search measured: errors set side by side only on the windows that both prompts forecast."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from typing_extensions import TypedDict

from agentsf.agents.lessons.adapter import Lessons
from agentsf.agents.lessons.search import Search


class Measured(TypedDict):
    """The mean error with a change to the prompt and without it, on the same windows."""

    windows: int
    error: float
    error_without: float


class TriedLesson(TypedDict):
    """`measured` is None unless some window was forecast by two prompts that differed only in this lesson."""

    text: str
    measured: Measured | None


class Measurements:
    """The comparisons that a search's attempts allow."""

    def __init__(self, search: Search) -> None:
        self._search, self._start = search, frozenset(search.start)
        self._lessons = dict.fromkeys(lesson for lessons, _ in search.attempts for lesson in lessons)
        self._errors: dict[frozenset[str], dict[object, float]] = defaultdict(dict)
        for (lessons, case), attempt in search.attempts.items():
            self._errors[frozenset(lessons)][case] = attempt.error

    def against_start(self, lessons: Lessons) -> Measured | None:
        return self._measured([(frozenset(lessons), self._start)])

    def lessons(self) -> list[TriedLesson]:
        """Every lesson that was in a prompt, in the order of their first trial."""
        pairs = defaultdict(list)
        for prompt in self._errors:
            for lesson in prompt:
                pairs[lesson].append((prompt, prompt - {lesson}))
        return [{"text": text, "measured": self._measured(pairs[text], (text,))} for text in self._lessons]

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
