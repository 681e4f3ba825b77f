"""Whether a proposed lesson is worth a trial: it reads as an instruction, stands alone, and is new."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

_CITATION = re.compile(r"\b(instruction|lesson)s? #?\d", re.IGNORECASE)  # what it cites may be dropped
_CONDITION = re.compile(r"(when [^:,]*(?=[:,]))?(.*)", re.DOTALL)
_ALIKE = 0.85


def is_readable(lesson: str) -> bool:
    """A small model writes lists of bare words, or one phrase over and over."""
    words, items = _words(lesson), [_words(item) for item in re.split("[,;]", lesson)]
    bare_list = len(items) > 2 and all(len(item) <= 1 for item in items)
    repeats = len(set(words)) < len(words) / 2
    return any(map(str.isalpha, words)) and not (bare_list or repeats or _CITATION.search(lesson))


def is_new(lesson: str, tried: Iterable[str]) -> bool:
    """Another condition or another verb makes another lesson. A word or two elsewhere do not."""
    condition, words = _parts(lesson)
    return not any(
        (condition, words[:1]) == (its_condition, its_words[:1])
        and SequenceMatcher(None, words, its_words).ratio() >= _ALIKE
        for its_condition, its_words in map(_parts, tried)
    )


def _parts(lesson: str) -> tuple[str, list[str]]:
    condition, text = _CONDITION.findall(lesson.casefold())[0]
    return condition, _words(text)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
