"""Public holidays as edits, whose effects are left to be measured."""

import re
from datetime import date

from agentsf.core.calendar import DAY
from agentsf.core.edits import Edit
from agentsf.core.errors import InputError, unknown_name

# What marks a holiday's day off as moved or estimated. Without it, the day is one kind with its precedents.
_MOVED = re.compile(
    r"(?i)\s*\((observed|estimated|in lieu|substitute|additional holiday)[^)]*\)|^alternative holiday for "
)


def holiday_edits(place: str, first_year: int, last_year: int) -> list[Edit]:
    """For a country such as US, or a part of one such as DE-BY."""
    import holidays

    country, _, part = place.strip().upper().partition("-")
    supported = holidays.list_supported_countries()
    if country not in supported:
        raise InputError(f"Unknown --holidays {place!r}. Use a country's ISO code, such as US, GB or DE.")
    if part and part not in supported[country]:
        raise unknown_name(f"part of {country} in --holidays", part, supported[country])
    years = range(first_year, min(last_year, 2100) + 1)
    found = holidays.country_holidays(country, subdiv=part or None, years=years, language="en_US")
    return [
        Edit(_MOVED.sub("", name), day_tick(day), day_tick(day) + DAY, source="holiday")
        for day in sorted(found)
        for name in found.get_list(day)
    ]


def day_tick(day: date) -> int:
    return (day - date(1970, 1, 1)).days * DAY
