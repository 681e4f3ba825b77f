"""Finds a table's times, wherever they are: in one column, in several, or across the header."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from agentsf.core.errors import InputError
from agentsf.core.options.reading import ReadOptions
from agentsf.data import words
from agentsf.data.date_parts import joined_parts
from agentsf.data.dates import Stamps, read_stamps
from agentsf.data.labels import with_one_spelling
from agentsf.data.number_text import looks_like_number
from agentsf.data.numbers import ParsedNumbers
from agentsf.data.table import Column, Table
from agentsf.data.time_columns import time_columns
from agentsf.data.unpivot import unpivoted


@dataclass(frozen=True)
class Dated:
    """A table's rows of data, each with its time. `table` no longer has the columns that gave the times."""

    table: Table
    stamps: Stamps
    time_name: str
    pivoted: bool = False  # whether the times stood across the header


def find_times(table: Table, options: ReadOptions, repairs: list[str], *, like: Dated | None = None) -> Dated:
    """`like` is the file that this one goes with."""
    named = None if like else options.time
    if like and all(table.find(name) for name in like.time_name.split(",")):
        named = like.time_name
    as_saved, table = table, table if named else unpivoted(table, options, repairs)
    parts = table.require(named.split(","), "--time") if named else time_columns(table, options)
    if parts:
        column = parts[0] if len(parts) == 1 else joined_parts(table, parts)
    else:
        repairs.append(f"{table.name} has no dates, so its rows are numbered from 1, oldest first.")
        column = Column("step", pa.array(np.arange(1, len(table) + 1)))
    stamps = read_stamps(table, column, options.date_order, usual=like.stamps.order if like else None)
    skipped = _not_data(table, column, stamps, parts, repairs)
    rest = replace(table, columns=[column for column in table.columns if column not in parts]).without(skipped)
    if stamps.remark:
        repairs.append(f"Read {column.name!r} as {stamps.remark}.")
    stamps = stamps.take(~skipped) if skipped.any() else stamps
    return Dated(with_one_spelling(rest, stamps.ranks, repairs), stamps, column.name, table is not as_saved)


def _not_data(table: Table, time: Column, stamps: Stamps, parts: list[Column], repairs: list[str]) -> np.ndarray:
    """Totals, footers, comments and repeated headers. Any other row without a time stops the reading."""
    undated = stamps.unreadable
    if not undated.any():
        return undated
    last = -1 if undated.all() else len(table) - 1 - int(undated[::-1].argmin())
    first = int(undated.argmin())
    totals = np.zeros(len(table), bool)
    for row in np.flatnonzero(undated).tolist():
        written = " ".join(part.text(row) for part in parts).strip()
        others = {column: column.text(row) for column in table.columns[:50] if column not in parts}
        numbers = [column for column, text in others.items() if looks_like_number(text)]
        totals[row] = any(words.TOTAL.search(text) for text in (written, *others.values())) or (
            not written and any(_is_the_sum(table, column, row, undated) for column in numbers)
        )
        prose = written.startswith("#") or (row > last and written and not re.search(r"\d", written))
        heading = words.key(written) == words.key(time.name) or (row < first and words.names_metadata(written))
        if last < 0 or not (totals[row] or not numbers or prose or heading):
            fault = f"cannot read {written[:60]!r} in {time.name!r} as a time" if written else f"{time.name!r} is empty"
            raise InputError(
                f"{table.place(row)}: {fault}. Write it like 2024-03-31, remove the row, or name another column "
                "with --time."
            )
    for rows, what in ((totals, "the totals"), (undated & ~totals, "text that is not data")):
        if rows.any():
            repairs.append(f"Skipped {what} in {table.name} ({table.rows_named(rows)}).")
    return undated


def _is_the_sum(table: Table, column: Column, row: int, undated: np.ndarray) -> bool:
    values = ParsedNumbers(table, None, []).read(column, strict=False)
    return bool(np.isclose(np.nansum(values[~undated]), values[row], rtol=1e-4))
