"""Marks each figure of an answer that its sources do not hold."""

import re
from collections.abc import Iterable

import numpy as np
from babel.dates import get_day_names, get_month_names

MARK = " [unchecked]"
_NUMBER = re.compile(r"(?<![\w.])(\d{1,3}(?:,\d{3})+|\d+)(?:\.(\d+))?(%| ?(?:thousand|million|billion)\b|[kM]\b)?")
_SCALES = {"thousand": 1e3, "k": 1e3, "million": 1e6, "M": 1e6, "billion": 1e9}
_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl")
_MONTH, _WEEKDAY = (
    "|".join(
        re.escape(name.rstrip("."))
        for language in _LANGUAGES
        for width in ("wide", "abbreviated")
        for name in names(width, locale=language).values()
    )
    for names in (get_month_names, get_day_names)
)
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
_DAYS = rf"{_DAY}(?:(?:, |-|\u2013|,? (?:to|and|through|bis|und|au|et|al?|y|e|tot|en) )(?:(?:{_WEEKDAY}),? )?{_DAY})*"
_YEAR = r",? (?:de )?\d{4}(?!-)"
# The parts of a date, a time or a run's id are no figures, and would vouch for any small one.
_NO_FIGURE = re.compile(
    rf"(?i)\b(\d{{8}}-\d{{6}}-\w+|\d{{4}}-\d\d(-\d\d)?(T[\d:+-]+)?|\d\d?:\d\d"
    rf"|({_DAYS} (de )?({_MONTH})|({_MONTH}) {_DAYS})\b({_YEAR})?|({_MONTH}){_YEAR}|\d\d?(st|nd|rd|th))\b"
)


def checked(answer: str, sources: Iterable[str]) -> tuple[str, list[str]]:
    """The answer with its marks, and the figures that got one. A figure may be rounded either way."""
    texts = (_without_dates(source.replace("_", " ")) for source in sources)
    known = np.array([_value(found) for text in texts for found in _NUMBER.finditer(text)])
    missing = [found for found in _NUMBER.finditer(_without_dates(answer)) if not _is_among(found, known)]
    for found in reversed(missing):
        answer = answer[: found.end()] + MARK + answer[found.end() :]
    return answer, [found[0] for found in missing]


def _without_dates(text: str) -> str:
    return _NO_FIGURE.sub(lambda found: " " * len(found[0]), text)


def _value(found: re.Match[str]) -> float:
    return float(f"{found[1].replace(',', '')}.{found[2] or 0}") * _scale(found)


def _scale(found: re.Match[str]) -> float:
    return _SCALES.get((found[3] or "").strip(), 1.0)


def _is_among(found: re.Match[str], known: np.ndarray) -> bool:
    unit = 10.0 ** -len(found[2] or "") * _scale(found)
    candidates = np.append(known, 100 * known[known < 1]) if found[3] == "%" else known
    return bool((np.abs(candidates - _value(found)) < 0.999 * unit).any())
