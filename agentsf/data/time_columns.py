"""Chooses the column or columns that hold a table's times, when --time does not name them."""

import re

import numpy as np
import pyarrow as pa

from agentsf.core.calendar import DAY
from agentsf.core.errors import InputError
from agentsf.core.options.reading import ReadOptions
from agentsf.core.wording import listing
from agentsf.data import words
from agentsf.data.date_parts import part_of
from agentsf.data.date_text import looks_like_clock, looks_like_date
from agentsf.data.dates import NONE, STEP_LABEL, read_stamps
from agentsf.data.number_text import looks_like_number
from agentsf.data.table import Column, Table, groups


def time_columns(table: Table, options: ReadOptions) -> list[Column]:
    taken = {table.find(name) for name in (*options.target, *options.id, *options.known)}
    free = [column for column in table.columns if column not in taken and not column.blank.all()]
    parts = {part: column for column in reversed(free) if (part := part_of(column))}
    dated = [column for column in free if _holds_dates(column)]
    dated += [column for column in free if words.key(column.name) in words.DATES and column not in dated]
    if dated and dated != [parts.get("year")]:
        day = _only_dates(table, dated)
        clocks = [column for column in free if column.is_text and column.mostly(looks_like_clock, 9)]
        hours = [parts[part] for part in ("hour", "minute") if part in parts and "hour" in parts]
        return [day] if not (clocks or hours) or _has_clock_times(table, day) else [day, *(clocks[:1] or hours)]
    if "year" in parts:
        finer = next(
            (kind for kind in (("month", "day"), ("week",), ("month",), ("quarter",)) if set(kind) <= set(parts)),
            (),
        )
        if "day" in finer and not parts["day"].mostly(str.isdecimal):
            finer = ("month",)
        clock = ("hour", "minute") if "day" in finer and "hour" in parts else ()
        return [parts[part] for part in ("year", *finer, *clock) if part in parts]
    named = [
        column
        for column in free
        if words.key(column.name) in words.TIMES or set(words.words_in(column.name)) & words.DATES
    ]
    if len(named) > 1:
        named = [column for column in named if words.key(column.name) in words.STEPS] or named
    if named:
        return [_only_dates(table, named)]
    if len(table.columns) > 1 and free and free[0] is table.columns[0] and _counts_up(free[0]):
        return free[:1]
    if len(table.columns) == 1 and table.columns[0].mostly(looks_like_number):
        return []
    # Any text might be dates in a form that is not read, or the names of several series.
    plain = not options.id and all(
        column.mostly(looks_like_number) and not words.names_an_id(column.name) for column in free
    )
    if plain and options.target:
        return []
    numbered = ", or use --target to forecast a column by row number" if plain else ""
    raise InputError(
        f"Found no column of dates in {table.name}. Name it with --time{numbered}; the columns are: "
        f"{listing((column.name for column in table.columns), 20)}."
    )


def holds_full_dates(column: Column) -> bool:
    return _holds_dates(column) and part_of(column) != "year"


def _holds_dates(column: Column) -> bool:
    if pa.types.is_timestamp(column.cells.type):
        return not column.blank.all()
    # A first look at a few cells keeps a file of thousands of columns quick.
    return column.is_text and any(map(looks_like_date, column.sample(5))) and column.mostly(looks_like_date)


def _has_clock_times(table: Table, column: Column) -> bool:
    ticks = read_stamps(table, column, "dmy", even=False).ticks
    return bool((ticks[ticks != NONE] % DAY).any())


def _counts_up(column: Column) -> bool:
    texts = [re.sub(STEP_LABEL, r"\1", text) for text in column.texts]
    numbers = np.sort([int(text) for text in texts if re.fullmatch(r"\d{1,18}", text)])
    steps = np.diff(numbers)
    return len(numbers) > max(2, 0.9 * len(texts) - 1) and bool((steps == steps.min()).mean() > 0.6)


def _only_dates(table: Table, columns: list[Column]) -> Column:
    """Of several, the one that is called so, or the one that the others merely repeat or round."""
    for names in ({"ds"}, words.DATES):
        called = [column for column in columns if words.key(column.name) in names]
        if called:
            columns = called
            break
    if len(columns) == 1:
        return columns[0]
    finest = max(columns, key=lambda column: len(column.distinct[1]))
    count = len(finest.distinct[1])
    # "Paid at" is empty until an order is paid, and "Created at" never is.
    filled = [column for column in columns if column.blank.mean() < 0.1]
    if len(filled) == 1 and len(filled[0].distinct[1]) >= count - 1:  # less the empty cell
        return filled[0]
    others = [column for column in columns if column is not finest]
    if all(
        len(column.distinct[1]) < count / 2 and len(groups([finest, column], len(table))[1]) == count
        for column in others
    ):
        return finest
    raise InputError(
        f"{table.name} has several columns of dates: {listing(each.name for each in columns)}. Choose one with --time."
    )
