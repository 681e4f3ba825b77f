"""Public holidays as edits, whose effects are left to be measured."""

import re
import warnings
from collections import Counter
from datetime import date, timedelta
from functools import lru_cache

from dateutil.easter import easter

from agentsf.core.calendar import DAY
from agentsf.core.edits import Edit, Source
from agentsf.core.errors import InputError, unknown_name
from agentsf.core.wording import counted, listing

# In a region's place, for data that shows only the days that dozens of regions share, and so names none of them.
FEASTS = "Christmas, New Year and Easter"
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
    import holidays

    country, _, part = region.partition("-")
    with warnings.catch_warnings(action="ignore"):  # of years for which a lunar calendar is only estimated
        found = holidays.country_holidays(country, subdiv=part or None, years=years, language="en_US")
    return {day: [_MOVED.sub("", name) for name in found.get_list(day)] for day in sorted(found)}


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
    return [day_edit(name, day, "holiday", place) for day, names in found.items() for name in names]


def day_edit(text: str, day: date, source: Source, place: str = "") -> Edit:
    start = (day - date(1970, 1, 1)).days * DAY
    return Edit(text, start, start + DAY, source=source, place=place)
