"""Days that are no public holiday, but on which many people take one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

import numpy as np
from dateutil.easter import easter

from agentsf.core.calendar import DAY, MONTH, WEEK
from agentsf.core.edits import Edit
from agentsf.core.wording import counted
from agentsf.events.calendar.holidays import MAKE_UP, day_edit, holidays_of, one_offs, optional_days, weekend_of

WORKING_DAYS = Edit("Working days", -300 * 365 * DAY, None, source="calendar")  # on every week, month or quarter

_DAY = timedelta(days=1)
_FESTIVAL_REACH = 5  # days on each side
_NTH_DAY = re.compile(r"(?i)^(the )?\w+ day of | holiday$| \(.*\)$")  # what tells one day of a festival from another
_BRIDGE, _EVE, _AFTER, _LONG_WEEKEND = "Bridge day", "Day before a holiday", "Day after a holiday", "Long weekend"
_CHRISTMAS_EVE, _NEW_YEARS_EVE = "Christmas Eve", "New Year's Eve"
_BETWEEN, _NEW_YEAR, _ADVENT = "Between Christmas and New Year", "First days of the year", "Days before Christmas"
_YEAR_END_WEEKEND, _HOLY_WEEK, _EASTER, _EASTER_MONDAY = (
    "Year-end weekend",
    "Holy Week",
    "Easter weekend",
    "Easter Monday",
)


def calendar_edits(spacings: Collection[int], region: str | None, years: tuple[int, int]) -> list[Edit]:
    """What goes with a region's holidays, for rows of these lengths. Working days need no region."""
    edits = [WORKING_DAYS] if any(map(counts_working_days, spacings)) else []
    return edits + (_occasion_edits(region, *years) if region and min(spacings) < WEEK else [])


def counts_working_days(spacing: int) -> bool:
    return WEEK <= spacing < 4 * MONTH


def _occasion_edits(region: str, first_year: int, last_year: int) -> list[Edit]:
    """Each day has one name at most. Their effects are left to be measured, and most series have none."""
    holidays, weekend = holidays_of(region, first_year, last_year), weekend_of(region)
    optional = [(day, names[0]) for day, names in optional_days(region, first_year, last_year).items()]
    named = dict[date, str]()
    for day, name in (
        *(pair for pair in optional if pair[1] == MAKE_UP),
        *days_of_the_year(first_year, last_year, weekend),
        *_around_festivals(holidays),
        *optional,
        *days_around(holidays.keys() - one_offs(region), weekend),
    ):
        named.setdefault(day, name)
    return [day_edit(name, day, "calendar") for day, name in sorted(named.items()) if day not in holidays]


def moving_festivals(holidays: Mapping[date, Sequence[str]]) -> dict[str, list[list[date]]]:
    """By name, the days of each occurrence of the feasts that last several days and follow the moon."""
    days, festivals = defaultdict(list), {}
    for day, names in holidays.items():
        for name in names:
            days[_NTH_DAY.sub("", name)].append(day)
    for name, own in days.items():
        numbers = np.unique([day.toordinal() for day in own])  # a weekend may part its days off
        parts = np.split(numbers, 1 + np.flatnonzero(np.diff(numbers) > _FESTIVAL_REACH))
        spans = [list(map(date.fromordinal, part.tolist())) for part in parts]
        # One that keeps to a date or to a weekday is never a week and a half from where it was a year before.
        moves = any(
            10 <= (later[0] - earlier[0]).days % 365 <= 355
            for earlier, later in pairwise(spans)
            if (later[0] - earlier[0]).days > 300
        )
        if moves and median(map(len, spans)) > 1:
            festivals[name] = spans
    return festivals


def _around_festivals(holidays: Mapping[date, Sequence[str]]) -> Iterator[tuple[date, str]]:
    """They are counted from its first day, since its days off end earlier in some years than in others."""
    festivals = moving_festivals(holidays)
    for days in range(1, _FESTIVAL_REACH + 1):
        for name, spans in festivals.items():
            later = days + min(map(len, spans)) - 1
            yield from ((span[0] + later * _DAY, f"{counted(later, 'day')} after {name} began") for span in spans)
            yield from ((span[0] - days * _DAY, f"{counted(days, 'day')} before {name}") for span in spans)


def days_of_the_year(first_year: int, last_year: int, weekend: Collection[int]) -> Iterator[tuple[date, str]]:
    for year in range(max(first_year - 1, 1583), min(last_year, 2100) + 1):
        yield from ((date(year, 12, 24), _CHRISTMAS_EVE), (date(year, 12, 31), _NEW_YEARS_EVE))
        for later in range(-3, 12):
            day = date(year, 12, 25) + later * _DAY
            if day.weekday() not in weekend:
                yield day, _ADVENT if later < 0 else _BETWEEN if later < 7 else _NEW_YEAR
            elif later > -2:
                yield day, _YEAR_END_WEEKEND
        for later in range(-6, 2):
            yield easter(year) + later * _DAY, _HOLY_WEEK if later < -1 else _EASTER if later < 1 else _EASTER_MONDAY


def days_around(holidays: set[date], weekend: Collection[int]) -> Iterator[tuple[date, str]]:
    def is_off(day: date) -> bool:
        return day in holidays or day.weekday() in weekend

    for holiday in sorted(day for day in holidays if day.weekday() not in weekend):
        for step, name in ((-_DAY, _EVE), (_DAY, _AFTER)):
            day = holiday + step
            if not is_off(day) and is_off(day + step):
                yield day, _BRIDGE
                day += step
            elif not is_off(day):
                yield day, name
            while day.weekday() in weekend:
                yield day, _LONG_WEEKEND
                day += step
