"""Finds a table's times, wherever they are: in one column, in several, or across the header."""

import re
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

import numpy as np
import pyarrow as pa

from agentsf.core.arrays import Mask
from agentsf.core.calendar import DAY
from agentsf.core.errors import InputError
from agentsf.core.options.reading import ReadOptions
from agentsf.data import words
from agentsf.data.date_parts import joined_parts
from agentsf.data.date_text import Day
from agentsf.data.dates import NONE, Stamps, read_stamps
from agentsf.data.labels import with_one_spelling
from agentsf.data.number_text import looks_like_number
from agentsf.data.numbers import ParsedNumbers
from agentsf.data.subtotals import block_totals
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
    as_saved, table = table, unpivoted(table, options, repairs, only_clocks=bool(named))
    parts = table.require(named.split(","), "--time") if named else time_columns(table, options)
    if named and table is not as_saved:
        parts.append(table.columns[-2])
    if parts:
        column = parts[0] if len(parts) == 1 else joined_parts(table, parts)
    else:
        repairs.append(f"{table.name} has no dates, so its rows are numbered from 1, oldest first.")
        column = Column("step", pa.array(np.arange(1, len(table) + 1)))
    stamps = read_stamps(table, column, options.date_order, usual=like.stamps.order if like else None)
    stamps = _dated_by_titles(table, column, stamps)
    skipped = _not_data(table, column, stamps, parts, options, repairs)
    if table is as_saved:
        skipped = skipped | _dated_subtotals(table, parts, skipped, options, repairs)
    rest = replace(table, columns=[column for column in table.columns if column not in parts]).without(skipped)
    if stamps.remark:
        repairs.append(f"Read {column.name!r} as {stamps.remark}.")
    stamps = stamps.take(~skipped) if skipped.any() else stamps
    return Dated(with_one_spelling(rest, stamps.ranks, repairs), stamps, column.name, table is not as_saved)


def _dated_by_titles(table: Table, time: Column, stamps: Stamps) -> Stamps:
    """Numbered days are dates, if the titles give a first and a last date that are just that far apart."""
    steps = stamps.ticks[stamps.ticks != NONE]
    if stamps.dated or not len(steps) or words.PARTS["day"].isdisjoint(words.words_in(time.name)):
        return stamps
    written = re.findall(r"(?<!\d)(\d{4})-?(\d\d)-?(\d\d)(?!\d)", " ".join(table.titles))
    days = {day for parts in written if (day := Day(*map(int, parts)).resolve(int(parts[0])))}
    origin = min(int(steps.min()), 1)
    starts = [day for day in days if any((last - day).days == steps.max() - origin for last in days)]
    if origin < 0 or len(starts) != 1:
        return stamps
    ticks = np.where(stamps.ticks == NONE, NONE, (stamps.ticks - origin + (starts[0] - date(1970, 1, 1)).days) * DAY)
    return replace(stamps, ticks=ticks, dated=True, remark=f"days from {starts[0]}, the date above the header")


def _not_data(
    table: Table, time: Column, stamps: Stamps, parts: list[Column], options: ReadOptions, repairs: list[str]
) -> np.ndarray:
    """Totals, footers, comments and repeated headers. Any other row without a time stops the reading."""
    undated = stamps.unreadable
    if not undated.any():
        return undated
    last = -1 if undated.all() else len(table) - 1 - int(undated[::-1].argmin())
    first = int(undated.argmin())
    totals = np.zeros(len(table), bool)
    sums = cache(lambda column: _block_totals(table, column, undated, options))
    for row in np.flatnonzero(undated).tolist():
        written = " ".join(part.text(row) for part in parts).strip()
        others = {column: column.text(row) for column in table.columns[:50] if column not in parts}
        numbers = [column for column, text in others.items() if looks_like_number(text)]
        totals[row] = any(words.TOTAL.search(text) for text in (written, *others.values())) or (
            last >= 0
            and any(sums(column)[row] for column in numbers)
            and (not written or all(sums(column)[row] for column in numbers))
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


def _dated_subtotals(
    table: Table, parts: list[Column], skipped: Mask, options: ReadOptions, repairs: list[str]
) -> Mask:
    """The rows that lack their last label, if every one of them sums the rows beside it."""
    others = [column for column in table.columns[:50] if column not in parts]
    none = np.zeros(len(table), bool)
    if not any(column.is_text and column.blank.any() for column in others):
        return none
    numeric = [column for column in others if column.mostly(looks_like_number)]
    labels = [column for column in others if column not in numeric and not column.blank.all()]
    marked = labels[-1].blank & ~skipped if labels else none
    if not 3 <= marked.sum() <= len(table) / 2:
        return none
    for column in numeric:
        varies = len(column.distinct[1]) > 3  # a flag or a constant may equal the row above it
        if varies and _block_totals(table, column, marked | skipped, options)[marked].all():
            repairs.append(f"Skipped the totals in {table.name} ({table.rows_named(marked)}).")
            return marked
    return none


def _block_totals(table: Table, column: Column, marked: Mask, options: ReadOptions) -> Mask:
    return block_totals(ParsedNumbers(table, options.decimal, []).loosely(column), marked)
