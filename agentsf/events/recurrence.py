"""The `on` column: which times between an edit's two ends it concerns."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np
from dateutil import rrule
from dateutil.relativedelta import relativedelta

from agentsf.core.arrays import Integers

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WORDS = {"weekdays": "mon-fri", "weekends": "sat-sun", "daily": "mon-sun"}
_HOURS = re.compile(r"(\d\d?):(\d\d) ?[-\u2013] ?(\d\d?):(\d\d)$")
_EPOCH = datetime(1970, 1, 1)


def is_rule(on: str) -> bool:
    return "FREQ=" in on.upper()


def names_hours(on: str) -> bool:
    return bool(re.search("(?i)HOUR", on) if is_rule(on) else _HOURS.search(on))


def names_months(on: str) -> bool:
    """Whether it picks months or years, and no day in them."""
    return bool(re.search("(?i)FREQ=(MONTH|YEAR)LY", on)) and not re.search("(?i)BY(?!MONTH=)", on)


def check_recurrence(on: str) -> None:
    """Raises ValueError if it cannot be read."""
    _parsed(on, _EPOCH)


@lru_cache(maxsize=256)
def stretches(on: str, start: int, stop: int) -> tuple[Integers, Integers]:
    """The starts and stops of its occurrences, cut to the ticks from `start` up to `stop`."""
    first, last = (_EPOCH + timedelta(microseconds=tick) for tick in (start, stop))
    rule, length = _parsed(on, first)
    moments = [(begins, begins + length) for begins in rule.between(first - length, last)]
    ticks = np.clip(np.array(moments, "M8[us]").reshape(-1, 2).view(np.int64), start, stop)
    return ticks[:, 0], ticks[:, 1]


def _parsed(on: str, first: datetime) -> tuple[rrule.rrulebase, relativedelta]:
    """The rule, and how long each occurrence lasts."""
    midnight = datetime.combine(first, datetime.min.time())
    if is_rule(on):
        # The library searches for ever for a rule that cannot occur, and these are the ones that it is slow on.
        if re.search(r"(?i)SECOND|MINUTELY|INTERVAL=(0+\b|-)|^(?=.*(HOURLY|DAILY)).*BYSETPOS|\s", on):
            raise ValueError(on)
        text = re.sub(r"(?i)(UNTIL=\d{8}T\d{6})Z", r"\1", on)
        try:
            rule = rrule.rrulestr(text, dtstart=first if "HOURLY" in on.upper() else midnight)
        except (TypeError, KeyError) as error:
            raise ValueError(on) from error
        return rule, relativedelta(hours=1) if names_hours(on) else relativedelta(days=1)
    opens, closes = 0, 24 * 60
    if hours := _HOURS.search(on):
        opens, closes = (60 * int(hours[at]) + int(hours[at + 1]) for at in (1, 3))
        if max(opens, closes) > 24 * 60 or max(int(hours[2]), int(hours[4])) > 59 or opens == closes:
            raise ValueError(on)
    days = _weekdays(_HOURS.sub("", on).strip(" ,").casefold() or "daily")
    begins = midnight + timedelta(days=-1, minutes=opens)  # the night before may run into the first day
    length = relativedelta(minutes=(closes - opens - 1) % (24 * 60) + 1)
    return rrule.rrule(rrule.DAILY, begins, byweekday=days), length


def _weekdays(text: str) -> list[int]:
    days = []
    for part in re.split(r" *[,;/] *| (?![-\u2013])(?<![-\u2013] )", text):
        first, *others = map(_weekday, re.split(r" ?[-\u2013] ?", _WORDS.get(part, part), maxsplit=1))
        days += [(first + later) % 7 for later in range(((others or [first])[0] - first) % 7 + 1)]
    return days


def _weekday(word: str) -> int:
    [day] = [number for number, name in enumerate(_DAYS) if len(word) > 1 and f"{name}s".startswith(word)]
    return day
