"""Opens a file, standard input or a frame as a table, with its header found and its empty parts gone."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from agentsf.core.errors import InputError
from agentsf.core.options.reading import ArrowTable
from agentsf.core.paths import user_path
from agentsf.core.wording import counted
from agentsf.data import limits
from agentsf.data.delimited import as_utf8, split_cells
from agentsf.data.folders import read_folder
from agentsf.data.stacked import one_table
from agentsf.data.table import Column, Table, cell_text
from agentsf.data.workbooks import read_workbook

Source: TypeAlias = str | Path | pd.DataFrame | ArrowTable


class _StandardInput(str):
    @cached_property
    def data(self) -> bytes:
        return sys.stdin.buffer.read(limits.MAX_BYTES + 1)


def rereadable(source: Source) -> Source:
    return _StandardInput("-") if type(source) is str and source == "-" else source


def open_table(
    source: Source,
    repairs: list[str],
    *,
    encoding: str | None,
    sheet: str | None = None,
    targets: Sequence[str] | None = None,
    name: str = "The frame",
    may_be_empty: bool = False,
    calendar_reader: Callable[[bytes, str], Table] | None = None,
) -> Table:
    """`name` is for a frame, which has none of its own. Given `targets`, even none, a file may hold several tables."""

    def choose(table: Table, header: int) -> tuple[Table, int]:
        return (table, header) if targets is None else one_table(table, header, targets, repairs)

    if isinstance(source, pd.DataFrame | pd.Series):
        table = _from_frame(pd.DataFrame(source), name)
    elif isinstance(source, ArrowTable):
        table = _from_arrow(source, name)
    elif isinstance(source, str | Path) and source and user_path(source).is_dir():
        read = partial(open_table, repairs=[], encoding=encoding, targets=targets, may_be_empty=True)
        table = read_folder(user_path(source), read, repairs)
    elif isinstance(source, str | Path):
        name = "Standard input" if source == "-" else Path(source).name
        data = _bytes(source, name)
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            table, header = read_workbook(data, name, sheet, repairs)
            if header is not None:
                table, header = choose(table, header)
            table = _under_header(table, header, repairs)
        elif calendar_reader and b"BEGIN:VCALENDAR" in data[:100]:
            table = calendar_reader(data, name)
        elif data.startswith(b"PAR1"):
            table = _from_parquet(data, name)
        else:
            limits.check_limit(data.count(b"\n"), limits.MAX_ROWS, "rows", name)
            data = as_utf8(data, name, encoding)
            table = _under_header(*split_cells(data, name, choose), repairs)
    elif hasattr(source, "collect"):
        raise InputError(f"A {type(source).__name__} holds no rows yet. Call its .collect(), and give the result.")
    else:
        raise InputError(
            f"Cannot read a {type(source).__name__}. Give a pandas, polars or Arrow table, or the path of a file."
        )
    table = _tidy(table, repairs)
    if not len(table) and not may_be_empty:
        raise InputError(f"{name} has no rows of data.")
    return table


def _bytes(source: str | Path, name: str) -> bytes:
    try:
        if source == "-":
            data = (source if isinstance(source, _StandardInput) else _StandardInput("-")).data
        else:
            path = user_path(source)
            limits.check_limit(path.stat().st_size, limits.MAX_BYTES, "bytes", name)
            with path.open("rb") as file:
                data = file.read(limits.MAX_BYTES + 1)
        if data.startswith(b"\x1f\x8b"):
            with gzip.open(io.BytesIO(data)) as packed:
                limits.check_limit(packed.seek(limits.MAX_BYTES + 1), limits.MAX_BYTES, "bytes unpacked", name)
            data = gzip.decompress(data)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name} is a damaged gzip file. Fetch or pack it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from None
    limits.check_limit(len(data), limits.MAX_BYTES, "bytes", name)
    return data


def _from_parquet(data: bytes, name: str) -> Table:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(data))
        limits.check_limit(file.metadata.num_rows, limits.MAX_ROWS, "rows", name)
        limits.check_limit(file.metadata.num_rows * file.metadata.num_columns, limits.MAX_CELLS, "cells", name)
        return _from_frame(file.read().to_pandas(), name, first_row=1)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot open {name} as Parquet ({error}). Save it again.") from None


def _from_arrow(source: ArrowTable, name: str) -> Table:
    try:
        table = pa.table(source)
        limits.check_limit(table.num_rows, limits.MAX_ROWS, "rows", name)
        return _from_frame(table.to_pandas(), name)
    except pa.ArrowException as error:
        raise InputError(f"Cannot read a {type(source).__name__} as a table: {error}") from None


def _from_frame(frame: pd.DataFrame, name: str, first_row: int = 0) -> Table:
    limits.check_limit(len(frame), limits.MAX_ROWS, "rows", name)
    limits.check_limit(frame.shape[1], limits.MAX_COLUMNS, "columns", name)
    columns = []
    for level, title in enumerate(frame.index.names):
        labels = frame.index.get_level_values(level)
        if title not in frame.columns and (title is not None or labels.dtype.kind != "i"):
            columns.append(Column.of_series(str(title or ""), pd.Series(labels)))
    for title, cells in frame.items():
        parts = title if isinstance(title, tuple) else (title,)
        columns.append(Column.of_series(" ".join(cell_text(part, exact=True) for part in parts).strip(), cells))
    return Table(name, columns, np.arange(len(frame)) + first_row)


def _under_header(table: Table, header: int | None, repairs: list[str]) -> Table:
    if header is None:
        repairs.append(f"{table.name} has no header row, so its columns go by number.")
        return table
    above = ([column.text(row) for column in table.columns] for row in range(header))
    if titles := [row for row in above if any(row)]:
        repairs.append(f"Skipped {counted(len(titles), 'title row')} above the header of {table.name}.")
    body = slice(header + 1, None)
    columns = [
        Column(
            " ".join(column.text(header).split()),
            column.cells[body],
            None if column.typed is None else column.typed.iloc[body],
        )
        for column in table.columns
    ]
    return Table(
        table.name, columns, table.row_numbers[body], table.separator, [cell for row in titles for cell in row if cell]
    )


def _tidy(table: Table, repairs: list[str]) -> Table:
    """Name the nameless columns, and drop those that are empty too, and empty rows."""
    empty = np.ones(len(table), bool)
    columns = []
    for number, column in enumerate(table.columns, start=1):
        empty &= column.blank
        if column.name and not re.fullmatch(r"Unnamed: \d+", column.name):
            columns.append(column)
        elif not column.blank.all():
            columns.append(Column(f"column {number}", column.cells, column.typed))
    if empty.all():
        return Table(table.name, columns, table.row_numbers).without(empty)
    if len(columns) == 1:  # with no dates, an empty row is a missing value
        empty[empty.argmin() : len(empty) - empty[::-1].argmin()] = False
    if inside := empty[empty.argmin() : len(empty) - empty[::-1].argmin()].sum():
        repairs.append(f"Skipped {counted(inside, 'empty row')} in {table.name}.")
    return replace(table, columns=columns).without(empty)
