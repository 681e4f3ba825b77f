"""The `on` column: which times between an edit's two ends it concerns."""

import re
from dataclasses import replace
from functools import lru_cache

import numpy as np

from agentsf.core.arrays import Integers
from agentsf.core.calendar import DAY, HOUR, MINUTE
from agentsf.core.errors import InputError
from agentsf.data import limits
from agentsf.data.rrule import Rule, read_rule

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WORDS = {"weekdays": "mon-fri", "weekends": "sat-sun", "daily": "mon-sun"}
_HOURS = re.compile(r"(\d\d?):(\d\d) ?[-\u2013] ?(\d\d?):(\d\d)$")
_SEARCHED_YEARS = (1, 100)  # the short search settles nearly every rule


def is_rule(on: str) -> bool:
    return "FREQ=" in on.upper()


def names_hours(on: str) -> bool:
    return bool(re.search("(?i)HOUR", on) if is_rule(on) else _HOURS.search(on))


def names_months(on: str) -> bool:
    """Whether it picks months or years, and no day in them."""
    return bool(re.search("(?i)FREQ=(MONTH|YEAR)LY", on)) and not re.search("(?i)BY(?!MONTH=)", on)


@lru_cache(maxsize=1_024)
def check_recurrence(on: str, start: int | None = None) -> None:
    """Raises ValueError, with the fault, if it cannot be read or never occurs. With no `start`, any would do."""
    rule, begins, _ = _parsed(on, start or 0)
    rule = replace(rule, count=None, until=None, interval=1 if start is None else rule.interval)
    if not any(len(rule.occurrences(begins, begins, begins + years * 366 * DAY)) for years in _SEARCHED_YEARS):
        raise ValueError("it never occurs")


@lru_cache(maxsize=256)
def stretches(on: str, start: int, stop: int) -> tuple[Integers, Integers]:
    """The starts and stops of its occurrences, cut to the ticks from `start` up to `stop`."""
    rule, begins, length = _parsed(on, start)
    try:
        starts = rule.occurrences(begins, start - length + 1, stop)
    except ValueError:
        starts = None
    if starts is None or len(starts) > limits.MAX_RECURRENCES:
        raise InputError(
            f"{on[:60]!r} recurs too many times from {np.datetime64(start // DAY, 'D')} on: the limit is "
            f"{limits.MAX_RECURRENCES:,}. Give its note a later date, or an end."
        )
    return np.maximum(starts, start), np.minimum(starts + length, stop)


def _parsed(on: str, start: int) -> tuple[Rule, int, int]:
    """The rule, the tick at which it begins, and how long each occurrence lasts."""
    midnight = start // DAY * DAY
    if is_rule(on):
        rule = read_rule(on)
        return rule, start if rule.frequency == "HOURLY" else midnight, HOUR if names_hours(on) else DAY
    opens, closes = 0, 24 * 60
    if hours := _HOURS.search(on):
        opens, closes = (60 * int(hours[at]) + int(hours[at + 1]) for at in (1, 3))
        if max(opens, closes) > 24 * 60 or max(int(hours[2]), int(hours[4])) > 59 or opens == closes:
            raise ValueError("those are not two times of day")
    days = _weekdays(_HOURS.sub("", on).strip(" ,").casefold() or "daily")
    begins = midnight - DAY + opens * MINUTE  # the night before may run into the first day
    length = ((closes - opens - 1) % (24 * 60) + 1) * MINUTE
    return Rule("DAILY", weekdays=tuple((0, day) for day in days)), begins, length


def _weekdays(text: str) -> list[int]:
    days = []
    for part in re.split(r" *[,;/] *| (?![-\u2013])(?<![-\u2013] )", text):
        first, *others = map(_weekday, re.split(r" ?[-\u2013] ?", _WORDS.get(part, part), maxsplit=1))
        days += [(first + later) % 7 for later in range(((others or [first])[0] - first) % 7 + 1)]
    return days


def _weekday(word: str) -> int:
    days = [number for number, name in enumerate(_DAYS) if len(word) > 1 and f"{name}s".startswith(word)]
    if not days:
        raise ValueError(f"{word[:20]!r} is no weekday")
    return days[0]
