"""Turns wall-clock times and their offsets into times in one zone, so that clock changes continue."""

from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from agentsf.core.arrays import Integers
from agentsf.core.calendar import DAY, from_ticks, to_ticks
from agentsf.core.errors import InputError
from agentsf.data.dates import NONE, Stamps
from agentsf.data.table import Table

# One zone for each rule of clock changes that is in wide use.
_CHANGING = (
    *(f"Europe/{city}" for city in ("Berlin", "London", "Athens", "Moscow", "Istanbul")),
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles", "Anchorage", "Halifax")),
    *(f"America/{city}" for city in ("St_Johns", "Mexico_City", "Santiago", "Sao_Paulo", "Havana", "Asuncion")),
    *(f"Australia/{city}" for city in ("Sydney", "Adelaide", "Lord_Howe")),
    *("Pacific/Auckland", "Atlantic/Azores", "Africa/Cairo", "Africa/Casablanca"),
    *("Asia/Jerusalem", "Asia/Beirut", "Asia/Tehran"),
)


def named_zone(name: str | None) -> tzinfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"Unknown --timezone {name!r}. Use a name such as Europe/Paris or UTC.") from None


def in_one_zone(
    table: Table, stamps: Stamps, series: Integers, zone: tzinfo | None, repairs: list[str]
) -> tuple[Integers, pd.Index]:
    """Each row's place among the distinct times, and those times, rising. `series` numbers the rows' series."""
    codes, ticks = stamps.codes, stamps.ticks
    offset = stamps.offsets != NONE
    if not stamps.dated:
        distinct, places = np.unique(ticks, return_inverse=True)
        return places[codes], pd.Index(distinct)
    if offset.any() and not offset.all():
        row = int((offset != offset[codes[0]])[codes].argmax())
        raise InputError(f"{table.place(row)}: some times have a UTC offset and some do not. Write them alike.")
    if offset.any():
        zone = zone or stamps.zone or _zone_of(ticks, stamps.offsets, repairs)
        ticks = ticks - stamps.offsets if zone else ticks
    elif zone and stamps.remark != "Unix times, in UTC":
        codes, ticks = _localised(table, stamps, series, zone)
    distinct, places = np.unique(ticks, return_inverse=True)
    return places[codes], from_ticks(distinct, zone, elapsed=True)


def repeated_by_a_clock_change(times: pd.DatetimeIndex) -> str | None:
    """A zone whose clocks showed each of these times twice."""
    if times.tz is not None or times.is_normalized or (times.hour > 3).any():
        return None
    for name in _CHANGING:
        if times.tz_localize(ZoneInfo(name), ambiguous="NaT", nonexistent="shift_forward").isna().all():
            return name
    return None


def _zone_of(ticks: Integers, offsets: Integers, repairs: list[str]) -> tzinfo | None:
    if (offsets == offsets[0]).all():
        return timezone(timedelta(microseconds=int(offsets[0])))
    for name in _CHANGING:
        if np.array_equal(to_ticks(from_ticks(ticks - offsets, ZoneInfo(name), elapsed=True)), ticks):
            repairs.append(f"The offsets follow the clock changes of {name}; --timezone names another zone.")
            return ZoneInfo(name)
    if (ticks % DAY == 0).all():
        repairs.append("The dates have mixed UTC offsets, and were read as plain days.")
        return None
    repairs.append("The UTC offsets follow no one zone, so times are in UTC; --timezone names another zone.")
    return UTC


def _localised(table: Table, stamps: Stamps, series: Integers, zone: tzinfo) -> tuple[Integers, Integers]:
    """Codes and UTC ticks. In an hour that the clocks repeat, a series' second row is the later time."""
    wall = from_ticks(stamps.ticks)
    early, late = (wall.tz_localize(zone, np.full(len(wall), summer), "NaT") for summer in (True, False))
    if (absent := early.isna() & (stamps.ticks % DAY != 0)).any():
        raise InputError(
            f"{table.place(absent[stamps.codes].argmax())}: {wall[absent][0]} never happened in {zone}, where "
            "the clocks went forward. Check --timezone, or leave it out."
        )
    twice = np.flatnonzero(((early != late) & early.notna())[stamps.codes])
    rows = pd.DataFrame({"series": series[twice], "time": stamps.codes[twice]})
    newest_first = (np.diff(stamps.ticks[stamps.codes]) < 0).mean() > 0.5 if len(table) > 1 else False
    codes = stamps.codes.astype(np.int64)
    second = twice[rows.duplicated(keep="last" if newest_first else "first").to_numpy()]
    again, places = np.unique(codes[second], return_inverse=True)
    codes[second] = len(wall) + places
    first_ticks = to_ticks(from_ticks(stamps.ticks, zone), elapsed=True)
    return codes, np.concatenate([first_ticks, to_ticks(late[again], elapsed=True)])
