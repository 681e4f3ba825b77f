"""Days that are no public holiday, but on which many people take one."""

from collections.abc import Collection, Iterator
from datetime import date, timedelta

from dateutil.easter import easter

from agentsf.core.calendar import DAY, MONTH, WEEK
from agentsf.core.edits import Edit
from agentsf.events.calendar.holidays import day_edit, holidays_of

WORKING_DAYS = Edit("Working days", -300 * 365 * DAY, None, source="calendar")  # on every week, month or quarter

_DAY = timedelta(days=1)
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
    holidays, named = holidays_of(region, first_year, last_year), dict[date, str]()
    for day, name in (*_of_the_year(first_year, last_year), *_around(set(holidays))):
        named.setdefault(day, name)
    return [day_edit(name, day, "calendar") for day, name in sorted(named.items()) if day not in holidays]


def _of_the_year(first_year: int, last_year: int) -> Iterator[tuple[date, str]]:
    for year in range(max(first_year - 1, 1583), min(last_year, 2100) + 1):
        yield from ((date(year, 12, 24), _CHRISTMAS_EVE), (date(year, 12, 31), _NEW_YEARS_EVE))
        for later in range(-3, 12):
            day = date(year, 12, 25) + later * _DAY
            if day.weekday() < 5:
                yield day, _ADVENT if later < 0 else _BETWEEN if later < 7 else _NEW_YEAR
            elif later > -2:
                yield day, _YEAR_END_WEEKEND
        for later in range(-6, 2):
            yield easter(year) + later * _DAY, _HOLY_WEEK if later < -1 else _EASTER if later < 1 else _EASTER_MONDAY


def _around(holidays: set[date]) -> Iterator[tuple[date, str]]:
    def is_off(day: date) -> bool:
        return day in holidays or day.weekday() >= 5

    for holiday in sorted(day for day in holidays if day.weekday() < 5):
        for step, name in ((-_DAY, _EVE), (_DAY, _AFTER)):
            day = holiday + step
            if not is_off(day) and is_off(day + step):
                yield day, _BRIDGE
                day += step
            elif not is_off(day):
                yield day, name
            while day.weekday() >= 5:
                yield day, _LONG_WEEKEND
                day += step
