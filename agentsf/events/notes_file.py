"""The notes file: a row for each edit. It is read as any other table is, and can be written back."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import tzinfo
from difflib import get_close_matches
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from agentsf.core.arrays import Integers, runs
from agentsf.core.calendar import DAY, SECOND, Grid, Steps, from_ticks, to_ticks
from agentsf.core.edits import ALWAYS, Applied, Edit, Effect
from agentsf.core.errors import InputError
from agentsf.core.options.reading import ReadOptions
from agentsf.core.series import Panel, Window
from agentsf.core.wording import listing
from agentsf.data import limits, words
from agentsf.data.dates import NONE, read_stamps
from agentsf.data.files import Source, open_table
from agentsf.data.ical import read_calendar
from agentsf.data.periods import is_coarse, period_edges
from agentsf.data.table import Column, Table
from agentsf.events.effects import FORMS, read_effect
from agentsf.events.names import SeriesNames
from agentsf.events.recurrence import check_recurrence, names_hours

_NAMES = {
    "date": ("date", "ds", "start", "startdate", "from", "day", "datum", "step"),
    "note": ("note", "notes", "text", "event", "description", "comment", "holiday", "title", "summary", "subject"),
    "end": ("end", "enddate", "until", "to"),
    "known": ("known", "knownfrom", "knownon"),
    "effect": ("effect",),
    "on": ("on",),
    "kind": ("kind", "category", "categories"),
}
_ONWARD = ("onward", "onwards")
_MONTH = re.compile(r"\d{4}-\d\d|\d\d?/\d{4}|[^\W\d]{3,}\.? \d{4}")


def read_notes(
    source: Source, options: ReadOptions, panel: Panel, repairs: list[str], horizon: int = 1, file: str = ""
) -> list[Edit]:
    table = open_table(
        source,
        repairs,
        encoding=options.encoding,
        name="The notes frame",
        may_be_empty=True,
        calendar_reader=partial(_read_calendar, panel, horizon),
    )
    limits.check_limit(len(table), limits.MAX_NOTES, "notes", table.name)
    id_names = [] if panel.id_columns is None else list(panel.id_columns)
    ids = {name: column for name in ("unique_id", *id_names) if (column := table.find(name))}
    found = {
        role: next((column for name in names if (column := table.find(name)) and column not in ids.values()), None)
        for role, names in _NAMES.items()
    }
    if not found["date"] or not (found["note"] or found["effect"]):
        raise InputError(
            f"{table.name} needs the columns date and note, and may have end, on, unique_id, known, effect and kind. "
            f"It has: {listing((column.name for column in table.columns), 20)}."
        )
    if spare := [column for column in table.columns if column not in (*found.values(), *ids.values())]:
        for column in spare:
            _check_unused(table, column, panel, options.decimal)
        repairs.append(f"Not used from {table.name}: {listing((column.name for column in spare), 20)}.")
    empty = Column("", pa.nulls(len(table), pa.large_string()))
    date, note, end, known, effect, on, kind = (found[role] or empty for role in _NAMES)
    for column, blank in ((date, date.blank), (found["note"] or effect, note.blank & effect.blank)):
        if blank.any():
            raise InputError(f"{table.place(blank.argmax())}: {column.name!r} is empty. Fill it in.")
    if not len(table):
        return []

    calendar = grid_of(panel)
    dated = not isinstance(calendar, Steps)
    starts, stops = _stretches(table, [date, end, known], dated, calendar.zone, options.date_order, panel.date_order)
    onward = np.array([end.text(row).casefold() in _ONWARD for row in range(len(table))])
    last = np.where(end.blank, stops[0], stops[1])
    if (backward := (last <= starts[0]) & ~onward).any():
        raise InputError(f"{table.place(backward.argmax())}: the note ends before its date. Correct one of them.")
    # Without a date of its own, a note may have been written on the day, or later.
    knowable = np.where(known.blank, ALWAYS if options.notes_planned else stops[0], stops[2])
    edits, coarse = [], any(map(is_coarse, {series.grid for series in panel.series}))
    for row in range(len(table)):
        stated = _effect(table, effect, row, options.decimal)
        # A recurrence or a new series that is given no end has none.
        endless = onward[row] or (end.blank[row] and bool(on.text(row) or (stated and stated.like)))
        if endless and stated and stated.final is not None:
            raise InputError(f"{table.place(row)}: a ramp needs an end. Give one, and hold its size in a second row.")
        edits.append(
            Edit(
                text=" ".join(_cell(note, row).split())[: limits.MAX_NOTE_LENGTH] or str(stated),
                start=int(starts[0, row]),
                stop=None if endless else int(last[row]),
                effect=stated,
                on=_recurrence(table, on, row, int(starts[0, row]), calendar),
                about=tuple((name, _cell(column, row)) for name, column in ids.items() if column.text(row)),
                known=int(knowable[row]),
                place=table.place(row),
                names_a_row=bool(coarse and end.blank[row] and not endless and last[row] - starts[0, row] == DAY),
                category=" ".join(_cell(kind, row).split())[: limits.MAX_NOTE_LENGTH],
                file=file,
            )
        )
    return edits


def notes_table(edits: Sequence[Edit], calendar: Grid, decimal: str | None = None) -> pd.DataFrame:
    """The rows that `read_notes` would read as these edits."""
    ids = dict.fromkeys(["unique_id", *(name for edit in edits for name, _ in edit.about)])
    rows = [
        {
            "date": written_time(edit.start, calendar),
            "end": "onward" if edit.stop is None else "" if edit.names_a_row else written_end(edit.stop, calendar),
            "on": edit.on,
            **dict(edit.about),
            "effect": re.sub(r"\.(?=\d+%?( to |$))", "," if decimal == "comma" else ".", str(edit.effect or "")),
            "note": edit.text,
            "kind": edit.category,
            "known": "" if edit.known == ALWAYS else written_end(edit.known, calendar),
        }
        for edit in edits
    ]
    kind = ["kind"] * any(edit.category for edit in edits)
    return pd.DataFrame(rows, columns=["date", "end", "on", *ids, "effect", "note", *kind, "known"]).fillna("")


def as_notes(window: Window, applied: Applied, known: int) -> Iterator[Edit]:
    """An edit of one forecast, as it was applied: a note for each run of its steps."""
    ticks = to_ticks(window.future_times)
    for first, last in runs(applied.steps):
        start, end = int(ticks[first]), int(ticks[last])
        if is_coarse(window.grid):
            slots = window.grid.floor(window.grid.ticks(window.future_times[[first, last]]))
            start, stop = period_edges(window.grid, slots + np.arange(2)).tolist()
        elif window.grid.spacing >= DAY:
            start, stop = start // DAY * DAY, end // DAY * DAY + DAY
        else:
            stop = end + 1 + (0 if end % DAY else SECOND)  # a bare midnight would stand for its whole day
        yield Edit(applied.edit.text, start, stop, applied.effect, about=(("unique_id", window.id),), known=known)


def written_time(tick: int, calendar: Grid) -> str:
    if isinstance(calendar, Steps):
        return str(tick)
    return str(np.datetime64(tick, "us").astype("M8[s]" if tick % DAY else "M8[D]")).replace("T", " ")


def written_end(stop: int, calendar: Grid) -> str:
    """The last step, day or moment before `stop`."""
    if isinstance(calendar, Steps) or stop % DAY > 1:
        return written_time(stop - 1, calendar)
    return written_time(stop - 1, calendar) + " 00:00:00" if stop % DAY else written_time(stop - DAY, calendar)


def grid_of(panel: Panel) -> Grid:
    """The finest calendar among the series."""
    return min(dict.fromkeys(series.grid for series in panel.series), key=lambda grid: grid.spacing)


def _read_calendar(panel: Panel, horizon: int, data: bytes, name: str) -> Table:
    if isinstance(calendar := grid_of(panel), Steps):
        raise InputError(f"{name} is a calendar, and the data has step numbers. Give a table of steps instead.")
    first = min(series.times[0] for series in panel.series)
    last = max(series.grid.after(series.times[-1], horizon + 1)[-1] for series in panel.series)
    span = (
        (first - pd.Timedelta(calendar.spacing + DAY, "us")).to_pydatetime(),
        (last + pd.Timedelta(days=1)).to_pydatetime(),
    )
    return read_calendar(data, name, span, calendar.zone)


def _check_unused(table: Table, column: Column, panel: Panel, decimal: str | None) -> None:
    """To pass over a column that aims or sizes the notes would change what they say."""
    cells = column.sample()
    if cells and get_close_matches(words.key(column.name), ["effect"], 1, 0.7):
        try:
            read_effect(cells[0].lstrip("'"), decimal)
        except ValueError:
            pass
        else:
            raise InputError(
                f"{table.name} has a column {column.name!r}. Did you mean 'effect'? Rename it, or else remove it."
            )
    if words.names_an_id(column.name) and len(panel.series) > 1:
        names = SeriesNames(panel)
        if cells and all(names.find([("unique_id", cell)]) for cell in cells):
            raise InputError(
                f"{table.name} has a column {column.name!r}, which is not an id column of the data. To aim a note "
                "at one series, name that column unique_id; otherwise remove it."
            )


def _cell(column: Column, row: int) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"^'(?=[-+=@<>])", "", column.text(row))


def _stretches(
    table: Table, columns: list[Column], dated: bool, zone: tzinfo | None, order: str | None, usual: str | None
) -> tuple[Integers, Integers]:
    """(column, row) starts and stops of what each cell names: a moment, a day or a month."""
    texts = [column.text(row) for column in columns for row in range(len(table))]
    texts = ["" if text.casefold() in _ONWARD and at // len(table) == 1 else text for at, text in enumerate(texts)]
    cells = Column.of_text("date" if dated else "step", pa.array(texts, pa.large_string()))
    stacked = replace(table, row_numbers=np.tile(table.row_numbers, len(columns)))
    stamps = read_stamps(stacked, cells, order, usual=usual, even=False)
    if (bad := (stamps.unreadable | (stamps.dated != dated)) & ~cells.blank).any():
        row, form = int(bad.argmax()), "like 2024-03-31" if dated else "as a step number"
        name = columns[row // len(table)].name
        raise InputError(
            f"{stacked.place(row)}: cannot read {texts[row][:60]!r} in {name!r} as a date. Write it {form}."
        )
    starts, offsets = np.where(cells.blank, 0, stamps.ticks[stamps.codes]), stamps.offsets[stamps.codes]
    stops = starts + (DAY if dated else 1)
    if dated:
        months = np.array([bool(_MONTH.fullmatch(text)) for text in texts])
        stops[months] = to_ticks(from_ticks(starts[months]) + pd.DateOffset(months=1))
        moments = starts % DAY != 0
        # Midnight stands for its whole day, unless it is typed as the end of what began at a time of day.
        ends = slice(len(table), 2 * len(table))
        moments[ends] |= moments[: len(table)] & np.array([" 00:00" in text for text in texts[ends]])
        if zone and (moved := moments & (offsets != NONE)).any():
            starts[moved] = to_ticks(from_ticks((starts - offsets)[moved], zone, elapsed=True))
        stops[moments] = starts[moments] + 1
    return starts.reshape(len(columns), -1), stops.reshape(len(columns), -1)


def _effect(table: Table, column: Column, row: int, decimal: str | None) -> Effect | None:
    text = column.text(row).lstrip("'")
    if text.casefold() in words.MISSING:
        return None
    try:
        effect = read_effect(text, decimal)
        # A spreadsheet turns a typed -30% into the number -0.3, and =0 into 0.
        if column.typed is None or isinstance(column.typed.iloc[row], str) or abs(effect.size) > 1:
            return effect
    except ValueError:
        pass
    raise InputError(
        f"{table.place(row)}: cannot read the effect {text[:60]!r}. Write it as one of: {FORMS}. "
        "In a spreadsheet, type an apostrophe first, to keep it as text."
    )


def _recurrence(table: Table, column: Column, row: int, start: int, calendar: Grid) -> str:
    if not (on := column.text(row)):
        return ""
    if isinstance(calendar, Steps) or (names_hours(on) and calendar.spacing >= DAY):
        lacking = "dates" if isinstance(calendar, Steps) else "times of day"
        raise InputError(f"{table.place(row)}: {on[:60]!r} in 'on' needs {lacking}, and the data has none.")
    try:
        check_recurrence(on, start)
    except ValueError as fault:
        raise InputError(
            f"{table.place(row)}: cannot use {on[:60]!r} in 'on': {fault}. Write it as Sun, as Sat,Sun, "
            "as Mon-Fri 09:00-17:00, or as an RFC 5545 rule such as FREQ=MONTHLY;BYDAY=1MO."
        ) from None
    return on
