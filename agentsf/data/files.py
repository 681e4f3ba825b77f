"""Opens a file, standard input or a frame as a table, with its header found and its empty parts gone."""

import csv
import gzip
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from agentsf.core.errors import InputError, listing
from agentsf.data import limits
from agentsf.data.header import TOP_ROWS, find_header, holds_series
from agentsf.data.table import Column, Table, cell_text, counted

Source = str | Path | pd.DataFrame
_SEPARATORS = ",;\t|"


def open_table(
    source: Source,
    repairs: list[str],
    *,
    encoding: str | None,
    sheet: str | None = None,
    name: str = "The frame",
    may_be_empty: bool = False,
) -> Table:
    """`name` is for a frame, which has none of its own."""
    if isinstance(source, pd.DataFrame | pd.Series):
        table = _from_frame(pd.DataFrame(source), name)
    elif isinstance(source, str | Path):
        name = "Standard input" if source == "-" else Path(source).name
        data = _bytes(source, name)
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            table = _from_workbook(data, name, sheet, repairs)
        elif data.startswith(b"PAR1"):
            table = _from_parquet(data, name)
        else:
            data = _as_utf8(data, name, encoding)
            table = _from_text(data, name, repairs)
    else:
        raise InputError(f"Cannot read a {type(source).__name__}. Give a pandas frame or the path of a file.")
    table = _tidy(table, repairs)
    if not len(table) and not may_be_empty:
        raise InputError(f"{name} has no rows of data.")
    return table


def _bytes(source: str | Path, name: str) -> bytes:
    try:
        if source == "-":
            data = sys.stdin.buffer.read(limits.MAX_BYTES + 1)
        else:
            path = Path(source).expanduser()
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


def _as_utf8(data: bytes, name: str, encoding: str | None) -> bytes:
    from charset_normalizer import from_bytes

    try:
        if encoding:
            text = data.decode(encoding)
        else:
            usual = ["utf_8", "utf_16", "cp1252"]
            matches = from_bytes(data, cp_isolation=usual, threshold=np.inf, preemptive_behaviour=False)
            # Its own ranking turns "12 €" in sound UTF-8 into Windows-1252.
            text = str(sorted(matches, key=lambda match: usual.index(match.encoding))[0])
    except LookupError as error:  # an unknown encoding, or no match
        fault = f"--encoding {encoding!r} is unknown" if encoding else "it is not UTF-8, UTF-16 or Windows-1252"
        raise InputError(f"Cannot read {name}: {fault}. Name its encoding, as in --encoding cp1250.") from error
    except UnicodeError:
        raise InputError(f"{name} is not {encoding} text. Give --encoding the right name.") from None
    if text.count("\0", 0, 1_000) > 10:
        raise InputError(f"{name} is not CSV, xlsx or Parquet. Save it as one, or name its --encoding.")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\0", "").encode()


def _separator(lines: list[str]) -> str:
    body = [line for line in lines[:TOP_ROWS] if line.strip()][-30:]
    present = [mark for mark in _SEPARATORS if sum(mark in line for line in body) > len(body) / 2]
    if len(present) > 1:
        import clevercsv

        sample = "\n".join(line[:2_000] for line in body if any(mark in line for mark in present))
        dialect = clevercsv.Detector().detect(sample, delimiters=present, method="consistency")
        if dialect and dialect.delimiter:
            return dialect.delimiter
    if present:
        return present[-1]
    widths = {len(line.split()) for line in body}
    return " " if len(widths) == 1 and widths != {1} else next((m for m in _SEPARATORS if m in lines[0]), ",")


def _from_text(data: bytes, name: str, repairs: list[str]) -> Table:
    limits.check_limit(data.count(b"\n"), limits.MAX_ROWS, "rows", name)
    start = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")
    lines = [line.rstrip("\n") for line in islice(start, TOP_ROWS)]
    if not any(line.strip() for line in lines):
        raise InputError(f"{name} is empty.")
    separator = _separator(lines)
    limits.check_limit(max(line.count(separator) for line in lines), limits.MAX_COLUMNS, "columns", name)
    start.seek(0)
    try:
        top = list(islice(csv.reader(start, delimiter=separator, skipinitialspace=True), TOP_ROWS))
        header = find_header(top)
        width = max(map(len, top))
        cells = _cells(data, separator, width, padded=any(f'{separator} "' in line for line in lines))
    except (csv.Error, pd.errors.ParserError) as error:
        raise _malformed(name, str(error)) from None
    columns = [Column.of_text("", column) for column in cells]
    table = _under_header(Table(name, columns, np.arange(len(cells[0])) + 1, separator), header, repairs)
    for spare in table.columns[len(top[header]) :] if header is not None else []:
        # Where the row's first cell is a comment or a footer, what follows it is only prose.
        spilled = [row for row in np.flatnonzero(~spare.blank)[:50] if spare.text(row)[0] in "0123456789-+"]
        if spilled:
            raise _malformed(name, f"in line {table.row_numbers[spilled[0]]}")
    return table


def _cells(data: bytes, separator: str, width: int, *, padded: bool) -> list[pa.Array]:
    names = list(map(str, range(width)))
    # Arrow is ten times as fast, but takes only rows of one length, and lets an open quote swallow the rest.
    if not padded and separator != " " and data.count(b'"') % 2 == 0:
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 24),
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
            return [column.combine_chunks() for column in table.columns]
        except pa.ArrowInvalid:
            pass
    frame = pd.read_csv(
        io.BytesIO(data),
        sep=separator,
        names=names,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return [pa.array(frame[name], pa.large_string()) for name in names]


def _malformed(name: str, detail: str) -> InputError:
    if line := re.search(r"in line (\d+)", detail):
        return InputError(
            f"{name}, row {line[1]} has more cells than the header. Put quotes around a cell that holds the "
            'separator, such as "1,234".'
        )
    row = re.search(r"at row (\d+)", detail)
    place = f"{name}, row {int(row[1]) + 1}" if row else name
    return InputError(f"{place} has a quotation mark that is never closed. Close it or remove it.")


def _from_workbook(data: bytes, name: str, sheet: str | None, repairs: list[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if data.startswith(b"PK"):
            size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
            limits.check_limit(size, limits.MAX_BYTES, "bytes unpacked", name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
        if sheet is None:
            names = [one.name for one in sheets if one.visible == SheetVisibleEnum.Visible]
        else:
            names = [one.name for one in sheets if one.name.strip().casefold() == sheet.strip().casefold()]
        grids = {
            one: book.get_sheet_by_name(one, load_merged_cells=False).to_python(skip_empty_area=False) for one in names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot open {name} as a workbook ({error}). Save it again as xlsx or CSV.") from None
    if not names:
        raise InputError(f"{name} has no sheet {sheet!r}. Give --sheet one of: {listing(book.sheet_names, 20)}.")
    tops = {one: [list(map(cell_text, row)) for row in grid[:TOP_ROWS]] for one, grid in grids.items() if grid}
    if not tops:
        raise InputError(f"{name} is empty.")
    chosen = [one for one, top in tops.items() if holds_series(top)] or list(tops)
    if len(chosen) > 1:
        raise InputError(f"{name} has data on several sheets: {listing(chosen, 20)}. Choose one with --sheet.")
    if len(sheets) > 1:
        repairs.append(f"Read the sheet {chosen[0]!r} of {name}.")
    grid = grids[chosen[0]]
    columns = [_sheet_column(cells) for cells in zip(*grid, strict=True)]
    return _under_header(Table(name, columns, np.arange(len(grid)) + 1), find_header(tops[chosen[0]]), repairs)


def _sheet_column(cells: Sequence[Any]) -> Column:
    typed = [
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell for cell in cells
    ]
    return Column.of_text("", pa.array(map(cell_text, typed), pa.large_string()), pd.Series(typed, dtype=object))


def _from_parquet(data: bytes, name: str) -> Table:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(data))
        limits.check_limit(file.metadata.num_rows, limits.MAX_ROWS, "rows", name)
        limits.check_limit(file.metadata.num_rows * file.metadata.num_columns, limits.MAX_CELLS, "cells", name)
        return _from_frame(file.read().to_pandas(), name, first_row=1)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot open {name} as Parquet ({error}). Save it again.") from None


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
    if titles := sum(any(column.text(row) for column in table.columns) for row in range(header)):
        repairs.append(f"Skipped {counted(titles, 'title row')} above the header of {table.name}.")
    body = table.take(np.arange(header + 1, len(table)))
    names = [" ".join(column.text(header).split()) for column in table.columns]
    columns = [Column(name, one.cells, one.typed) for name, one in zip(names, body.columns, strict=True)]
    return Table(table.name, columns, body.row_numbers, table.separator)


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
    return Table(table.name, columns, table.row_numbers, table.separator).without(empty)
