"""Recurrence rules, as RFC 5545 defines them.

dateutil takes BYDAY=SU,1SA to mean days that are both, and its search for a next occurrence cannot be bounded.
"""

import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache

import numpy as np
from dateutil.easter import easter

from agentsf.core.arrays import Integers, Mask
from agentsf.core.calendar import DAY, HOUR, MINUTE, SECOND

WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_DAYS_IN = {"HOURLY": 1, "DAILY": 1, "WEEKLY": 7, "MONTHLY": 31, "YEARLY": 366}
_CLOCK = {"BYHOUR": (HOUR, 24), "BYMINUTE": (MINUTE, 60), "BYSECOND": (SECOND, 60)}
_PLACES = {"BYMONTHDAY": 31, "BYYEARDAY": 366, "BYWEEKNO": 53, "BYSETPOS": 366}  # counted from either end
_RANGES = {
    **{name: (0, count - 1) for name, (_, count) in _CLOCK.items()},
    **{name: (-most, most) for name, most in _PLACES.items()},
    "BYMONTH": (1, 12),
    "BYEASTER": (-80, 250),  # days after Easter Sunday, within its year; an extension of dateutil's
}
_MOST_TIMES = 2_000_000  # that one search weighs


@dataclass(frozen=True, eq=False)
class Rule:
    frequency: str
    interval: int = 1
    count: int | None = None
    until: int | None = None  # the last tick that it allows
    until_is_utc: bool = False
    week_start: int = 0
    weekdays: tuple[tuple[int, int], ...] = ()  # (which in the month or year, or 0 for each; weekday)
    by: dict[str, list[int]] = field(default_factory=dict)

    def occurrences(self, start: int, since: int, stop: int) -> Integers:
        """The rising wall-clock ticks from `since` up to `stop`, of a rule that begins at `start`."""
        first = start if self.count else max(start, since)
        stop = stop if self.until is None else min(stop, self.until + 1)
        margin = _DAYS_IN[self.frequency]  # BYSETPOS counts in whole periods
        days = np.arange(first // DAY - margin, stop // DAY + margin)
        days, clocks = days[self._allows(days, start // DAY)], self._clocks(start)
        if len(days) * len(clocks) > _MOST_TIMES:
            raise ValueError("it recurs too many times")
        ticks = np.add.outer(days * DAY, clocks).ravel()
        periods = self._periods(ticks) - self._periods(np.array([start]))
        kept = periods % self.interval == 0
        if "BYSETPOS" in self.by:
            before, through = np.searchsorted(periods, periods), np.searchsorted(periods, periods, "right")
            kept &= _is_at(np.arange(len(ticks)) - before, through - before, self.by["BYSETPOS"])
        ticks = ticks[kept & (ticks >= start // SECOND * SECOND)][: self.count]
        return ticks[(ticks >= since) & (ticks < stop)]

    def _allows(self, days: Integers, start: int) -> Mask:
        by, weekdays, weekday = dict(self.by), self.weekdays, (days + 3) % 7
        if not weekdays and not by.keys() & {"BYMONTHDAY", "BYYEARDAY", "BYWEEKNO", "BYEASTER"}:
            month, day, _ = (int(part[0]) for part in _within(np.array([start]), "M"))
            if self.frequency == "WEEKLY":
                weekdays = ((0, (start + 3) % 7),)
            elif self.frequency in ("MONTHLY", "YEARLY"):
                by["BYMONTHDAY"] = [day + 1]
            if self.frequency == "YEARLY":
                by.setdefault("BYMONTH", [month % 12 + 1])
        allowed = np.ones(len(days), bool)
        if "BYMONTH" in by:
            allowed &= np.isin(_within(days, "M")[0] % 12 + 1, by["BYMONTH"])
        for name, unit in (("BYMONTHDAY", "M"), ("BYYEARDAY", "Y")):
            if name in by:
                allowed &= _is_at(*_within(days, unit)[1:], by[name])
        if "BYWEEKNO" in by:  # a week is of the year that holds its fourth day
            allowed &= _is_at(*_in_weeks(days - (weekday - self.week_start) % 7 + 3, "Y"), by["BYWEEKNO"])
        if "BYEASTER" in by:
            years, year = np.unique(np.clip(_within(days, "Y")[0] + 1970, 1, 9999), return_inverse=True)
            sundays = np.array([easter(int(number)) for number in years], "M8[D]").view(np.int64)
            allowed &= np.isin(days - sundays[year], by["BYEASTER"])
        if weekdays:
            named = np.isin(weekday, [day for place, day in weekdays if not place])
            unit = "M" if self.frequency == "MONTHLY" or "BYMONTH" in by else "Y"
            for day in {day for place, day in weekdays if place}:
                places = [place for place, other in weekdays if other == day]
                named[weekday == day] |= _is_at(*_in_weeks(days[weekday == day], unit), places)
            allowed &= named
        return allowed

    def _clocks(self, start: int) -> Integers:
        clocks = np.zeros(1, np.int64)
        for name, (unit, count) in _CLOCK.items():
            usual = range(count) if (name, self.frequency) == ("BYHOUR", "HOURLY") else [start // unit % count]
            clocks = np.add.outer(clocks, unit * np.array(self.by.get(name, usual), np.int64)).ravel()
        return clocks

    def _periods(self, ticks: Integers) -> Integers:
        if self.frequency == "WEEKLY":
            return (ticks // DAY + 3 - self.week_start) // 7
        unit = "h" if self.frequency == "HOURLY" else self.frequency[0]
        return ticks.view("M8[us]").astype(f"M8[{unit}]").view(np.int64)


@lru_cache(maxsize=1_024)
def read_rule(text: str) -> Rule:
    """Raises ValueError, with the fault."""
    pairs = [part.partition("=")[::2] for part in text.upper().removeprefix("RRULE:").split(";") if part]
    parts = dict(pairs)
    if len(parts) < len(pairs):
        raise ValueError("it gives a part twice")
    frequency = parts.pop("FREQ", "")
    if frequency not in _DAYS_IN:
        raise ValueError(f"FREQ must be one of {', '.join(_DAYS_IN)}")
    interval, count = (
        _number(name, parts.pop(name), 1, 10**9) if name in parts else None for name in ("INTERVAL", "COUNT")
    )
    until, week_start = parts.pop("UNTIL", None), parts.pop("WKST", "MO")
    if week_start not in WEEKDAYS:
        raise ValueError("WKST must be a weekday, such as MO")
    weekdays = [_weekday(day, frequency) for day in parts.pop("BYDAY").split(",")] if "BYDAY" in parts else []
    if unknown := sorted(parts.keys() - _RANGES.keys()):
        raise ValueError(f"a rule has no part {unknown[0][:20]!r}")
    by = {name: sorted({_number(name, item, *_RANGES[name]) for item in parts[name].split(",")}) for name in parts}
    last, is_utc = (None, False) if until is None else (_last_tick(until), until.endswith("Z"))
    return Rule(frequency, interval or 1, count, last, is_utc, WEEKDAYS.index(week_start), tuple(weekdays), by)


def _number(name: str, text: str, least: int, most: int) -> int:
    has_zero = name not in (*_PLACES, "BYDAY")
    if not re.fullmatch(r"[-+]?[0-9]{1,10}", text) or not least <= int(text) <= most or not (int(text) or has_zero):
        raise ValueError(f"{name} takes whole numbers from {least} to {most:,}{'' if has_zero else ', except 0'}")
    return int(text)


def _weekday(text: str, frequency: str) -> tuple[int, int]:
    place, day = text[:-2], text[-2:]
    if day not in WEEKDAYS:
        raise ValueError("BYDAY takes weekdays, such as MO or 1MO")
    if place and frequency not in ("MONTHLY", "YEARLY"):
        raise ValueError("a number in BYDAY needs FREQ=MONTHLY or FREQ=YEARLY")
    return _number("BYDAY", place, -53, 53) if place else 0, WEEKDAYS.index(day)


def _last_tick(until: str) -> int:
    """A bare date allows its whole day."""
    try:
        tick = int(np.datetime64(datetime.fromisoformat(until).replace(tzinfo=None), "us").view(np.int64))
    except ValueError:
        raise ValueError("UNTIL takes a date, such as 20241231") from None
    return tick if "T" in until else tick + DAY - 1


def _within(days: Integers, unit: str) -> tuple[Integers, Integers, Integers]:
    """Each day's month ("M") or year ("Y") since 1970, its place in that from 0, and the length of that."""
    periods = days.view("M8[D]").astype(f"M8[{unit}]")
    first, stop = (edge.astype("M8[D]").view(np.int64) for edge in (periods, periods + 1))
    return periods.view(np.int64), days - first, stop - first


def _in_weeks(days: Integers, unit: str) -> tuple[Integers, Integers]:
    """How many days of the same weekday come before each in its month or year, and how many there are in all."""
    _, place, length = _within(days, unit)
    return place // 7, place // 7 + (length - place + 6) // 7


def _is_at(place: Integers, length: Integers, wanted: list[int]) -> Mask:
    """`wanted` counts from 1 at the start, and from -1 at the end."""
    return np.isin(place + 1, wanted) | np.isin(place - length, wanted)
