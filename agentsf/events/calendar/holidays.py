"""Public holidays as edits, whose effects are left to be measured."""

import re
import warnings
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from dateutil.easter import easter

from agentsf.core.calendar import DAY
from agentsf.core.edits import Edit, Source
from agentsf.core.errors import InputError, unknown_name
from agentsf.core.wording import counted, listing

if TYPE_CHECKING:
    from holidays import HolidayBase

# In a region's place, for data that shows only the days that dozens of regions share, and so names none of them.
FEASTS = "Christmas, New Year and Easter"
MAKE_UP = "Make-up working day"
# What marks a holiday's day off as moved or estimated. Without it, the day is one kind with its precedents.
_MOVED = re.compile(
    r"(?i)\s*\((observed|estimated|in lieu|substitute|additional holiday)[^)]*\)|^alternative holiday for "
)


def region_named(place: str) -> str:
    """A country such as US, or a part of one such as DE-BY, as the `holidays` package spells it."""
    import holidays

    country, _, part = place.strip().partition("-")
    supported = holidays.list_supported_countries()
    if (country := country.upper()) not in supported:
        raise InputError(f"Unknown --holidays {place!r}. Use auto, none, or a country's ISO code such as US, GB or DE.")
    parts = {name.casefold(): name for name in supported[country]}
    if part and part.casefold() not in parts:
        raise unknown_name(f"part of {country} in --holidays", part, supported[country])
    return f"{country}-{parts[part.casefold()]}" if part else country


@lru_cache(maxsize=8)
def holidays_of(region: str, first_year: int, last_year: int) -> dict[date, list[str]]:
    """Each day's names, in order of date."""
    years = range(first_year, min(last_year, 2100) + 1)
    if region == FEASTS:
        return {day: [name] for year in years for day, name in _feasts(year).items()}
    return _named_days(_calendar(region, years))


@lru_cache(maxsize=8)
def optional_days(region: str, first_year: int, last_year: int) -> dict[date, list[str]]:
    """Those that some keep and the law does not, such as Carnival, and the weekend days that make up for a holiday."""
    if region == FEASTS:
        return {}
    public = _calendar(region, years := range(first_year, min(last_year, 2100) + 1))
    others = [name for name in public.supported_categories if name not in ("public", "school")]
    days = _named_days(_calendar(region, years, others)) if others else {}
    days = {day: names for day, names in days.items() if day not in one_offs(region, tuple(others))}
    return days | {day: [MAKE_UP] for day in sorted(public.weekend_workdays) if day.year in years}


@cache
def one_offs(region: str, categories: tuple[str, ...] = ("public",)) -> frozenset[date]:
    """Days that were declared for one year, such as a state funeral. The package does not say when."""
    if region == FEASTS:
        return frozenset()
    calendar, part = _calendar(region, range(0)), region.partition("-")[2].lower().replace("-", "_")
    tables = [f"special_{scope}{name}_holidays" for name in categories for scope in ("", f"{part}_")]
    return frozenset(
        date(year, *day[:2])
        for table in tables
        for year, days in getattr(calendar, table, {}).items()
        for day in (days if days and isinstance(days[0], tuple) else [days])
        if len(day) == 3  # the others are days off in exchange, which are published with the year's calendar
    )


@cache
def weekend_of(region: str) -> frozenset[int]:
    """Monday is 0."""
    return frozenset((5, 6) if region in ("", FEASTS) else _calendar(region, range(0)).weekend)


def lapse_warning(region: str, year: int) -> list[str]:
    """A sentence, if the `holidays` package does not know that year's moving feasts."""
    if region == FEASTS or year > 2100:
        return []
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        found = _calendar(region, range(year, year + 1), quiet=False)
    if found and not any("available only" in str(warning.message) for warning in raised):
        return []
    return [
        f"The calendar of {region} lacks some or all holidays of {year}. Give them as notes, or upgrade the "
        "`holidays` package."
    ]


def _calendar(region: str, years: range, categories: list[str] | None = None, *, quiet: bool = True) -> "HolidayBase":
    import holidays

    country, _, part = region.partition("-")
    with warnings.catch_warnings(action="ignore") if quiet else nullcontext():  # `lapse_warning` tells of these
        return holidays.country_holidays(
            country, subdiv=part or None, years=years, language="en_US", categories=categories
        )


def _named_days(calendar: "HolidayBase") -> dict[date, list[str]]:
    return {day: [_MOVED.sub("", name) for name in calendar.get_list(day)] for day in sorted(calendar)}


def _feasts(year: int) -> dict[date, str]:
    return {
        date(year, 1, 1): "New Year's Day",
        easter(year) - timedelta(days=2): "Good Friday",
        easter(year) + timedelta(days=1): "Easter Monday",
        date(year, 12, 25): "Christmas Day",
        date(year, 12, 26): "Second Day of Christmas",
    }


def regional_hint(region: str, year: int) -> list[str]:
    """A sentence, if a whole country lacks holidays that most of its parts keep, as GB lacks Easter Monday."""
    import holidays

    parts, own = holidays.list_supported_countries().get(region, []), holidays_of(region, year, year)
    kept = Counter(day for part in parts for day in holidays_of(f"{region}-{part}", year, year) if day not in own)
    if not (missing := sum(count > len(parts) / 2 for count in kept.values())):
        return []
    examples = listing([f"{region}-{part}" for part in parts], 4)
    return [
        f"--holidays {region} lacks {counted(missing, 'holiday')} that most of its parts keep. Name one: {examples}."
    ]


def holiday_edits(region: str, first_year: int, last_year: int) -> list[Edit]:
    found, place = holidays_of(region, first_year, last_year), "" if region == FEASTS else region
    edits = [(day, day_edit(name, day, "holiday", place)) for day, names in found.items() for name in names]
    return [replace(edit, known=edit.start) if day in one_offs(region) else edit for day, edit in edits]


def day_edit(text: str, day: date, source: Source, place: str = "") -> Edit:
    start = (day - date(1970, 1, 1)).days * DAY
    return Edit(text, start, start + DAY, source=source, place=place)
