"""Reads --notes and --holidays as stretches of time, each with its text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, tzinfo

import numpy as np
import pandas as pd
import pyarrow as pa

from agentsf.core.arrays import Integers
from agentsf.core.calendar import DAY, from_ticks, to_ticks
from agentsf.core.errors import InputError, unknown_name
from agentsf.core.events import Effect
from agentsf.core.options.reading import ReadOptions
from agentsf.core.wording import listing
from agentsf.data import limits, words
from agentsf.data.dates import NONE, Stamps, read_stamps
from agentsf.data.files import open_table
from agentsf.data.number_text import read_number
from agentsf.data.table import Column, Table

_NAMES = {
    "date": ("date", "ds", "start", "startdate", "from", "day", "datum", "step"),
    "note": ("note", "notes", "text", "event", "description", "comment", "holiday"),
    "end": ("end", "enddate", "until", "to"),
    "known": ("known", "knownfrom", "knownon"),
    "effect": ("effect",),
}
# What marks a holiday's day off as moved or estimated. Without it, the day is one kind with its precedents.
_MOVED = re.compile(
    r"(?i)\s*\((observed|estimated|in lieu|substitute|additional holiday)[^)]*\)|^alternative holiday for "
)
ALWAYS = NONE  # the `known` of what was known before any origin


@dataclass(frozen=True)
class Note:
    text: str
    start: int  # ticks by the wall clock, or step numbers
    stop: int
    known: int  # the moment by which it was known
    effect: Effect | None = None
    about: tuple[tuple[str, str], ...] = ()  # (id column, value) pairs that its series must have
    place: str = ""  # empty for a holiday


def read_notes(
    options: ReadOptions, like: Stamps, zone: tzinfo | None, id_names: Sequence[str], repairs: list[str]
) -> list[Note]:
    table = open_table(options.notes, repairs, encoding=options.encoding, name="The notes frame", may_be_empty=True)
    limits.check_limit(len(table), limits.MAX_NOTES, "notes", table.name)
    ids = {name: column for name in ("unique_id", *id_names) if (column := table.find(name))}
    found = {
        role: next((one for name in names if (one := table.find(name)) and one not in ids.values()), None)
        for role, names in _NAMES.items()
    }
    if not found["date"] or not found["note"]:
        raise InputError(
            f"{table.name} needs the columns date and note, and may have end, unique_id, known and effect. "
            f"It has: {listing((one.name for one in table.columns), 20)}."
        )
    if spare := [one.name for one in table.columns if one not in (*found.values(), *ids.values())]:
        if aimed := [name for name in spare if words.names_an_id(name)]:
            raise InputError(
                f"{table.name} has a column {aimed[0]!r}, which is not an id column of the data. To aim a note "
                "at one series, name that column unique_id; otherwise remove it."
            )
        repairs.append(f"Not used from {table.name}: {listing(spare)}.")
    empty = Column("", pa.nulls(len(table), pa.large_string()))
    date_, note, end, known, effect = (found[role] or empty for role in _NAMES)
    for column in (date_, note):
        if column.blank.any():
            raise InputError(f"{table.place(column.blank.argmax())}: {column.name!r} is empty. Fill it in.")
    if not len(table):
        return []
    starts, stops = _stretches(table, [date_, end, known], like, zone, options.date_order)
    last = np.where(end.blank, stops[0], stops[1])
    if (backward := last <= starts[0]).any():
        raise InputError(f"{table.place(backward.argmax())}: the note ends before its date. Correct one of them.")
    # Without a date of its own, a note may have been written on the day, or later.
    knowable = np.where(known.blank, ALWAYS if options.notes_planned else stops[0], stops[2])
    return [
        Note(
            text=" ".join(note.text(row).split())[: limits.MAX_NOTE_LENGTH],
            start=int(starts[0, row]),
            stop=int(last[row]),
            known=int(knowable[row]),
            effect=_effect(table, effect, row, options.decimal),
            about=tuple((name, column.text(row)) for name, column in ids.items() if column.text(row)),
            place=table.place(row),
        )
        for row in range(len(table))
    ]


def _stretches(
    table: Table, columns: list[Column], like: Stamps, zone: tzinfo | None, order: str | None
) -> tuple[Integers, Integers]:
    """(column, row) starts and stops of what each cell names: a moment, a day or a month."""
    texts = [column.text(row) for column in columns for row in range(len(table))]
    cells = Column.of_text("date" if like.dated else "step", pa.array(texts, pa.large_string()))
    stacked = replace(table, row_numbers=np.tile(table.row_numbers, len(columns)))
    stamps = read_stamps(stacked, cells, order, usual=like.order, even=False)
    if (bad := (stamps.unreadable | (stamps.dated != like.dated)) & ~cells.blank).any():
        row, form = int(bad.argmax()), "like 2024-03-31" if like.dated else "as a step number"
        name = columns[row // len(table)].name
        raise InputError(
            f"{stacked.place(row)}: cannot read {texts[row][:60]!r} in {name!r} as a date. Write it {form}."
        )
    starts, offsets = np.where(cells.blank, 0, stamps.ticks[stamps.codes]), stamps.offsets[stamps.codes]
    stops = starts + (DAY if like.dated else 1)
    if like.dated:
        months = np.array([bool(re.fullmatch(r"\d{4}-\d\d|\d\d?/\d{4}|[^\W\d]{3,}\.? \d{4}", text)) for text in texts])
        stops[months] = to_ticks(from_ticks(starts[months]) + pd.DateOffset(months=1))
        moments = starts % DAY != 0
        if zone and (moved := moments & (offsets != NONE)).any():
            starts[moved] = to_ticks(from_ticks((starts - offsets)[moved], zone, elapsed=True))
        stops[moments] = starts[moments] + 1
    return starts.reshape(len(columns), -1), stops.reshape(len(columns), -1)


def _effect(table: Table, column: Column, row: int, decimal: str | None) -> Effect | None:
    text = column.text(row).lstrip("'")
    if text.casefold() in words.MISSING:
        return None
    size = read_number(text.removeprefix("=").strip(), decimal)
    share, sets, signed = text.endswith("%"), text.startswith("="), text[0] in "+-\u2212\u2013"
    # A spreadsheet turns a typed -30% into the number -0.3, and =0 into 0.
    converted = column.typed is not None and not isinstance(column.typed.iloc[row], str) and abs(size) <= 1
    if (
        not np.isfinite(size)
        or converted
        or (sets and share)
        or not (share or sets or signed)
        or (share and size < -100)
    ):
        raise InputError(
            f"{table.place(row)}: cannot read the effect {text[:60]!r}. Write a change such as +40% or -120, or a "
            "value such as =0. In a spreadsheet, type an apostrophe first, to keep it as text."
        )
    return Effect("share", size / 100) if share else Effect("value" if sets else "amount", size)


def holiday_notes(place: str, first_year: int, last_year: int) -> list[Note]:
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
        Note(_MOVED.sub("", name), day_tick(day), day_tick(day) + DAY, ALWAYS)
        for day in sorted(found)
        for name in found.get_list(day)
    ]


def day_tick(day: date) -> int:
    return (day - date(1970, 1, 1)).days * DAY
