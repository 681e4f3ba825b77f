"""Reads the sheet of a workbook that holds the data."""

import io
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from agentsf.core.errors import InputError
from agentsf.core.wording import listing
from agentsf.data import limits
from agentsf.data.header import TOP_ROWS, find_header, holds_series
from agentsf.data.table import Column, Table, cell_text


def read_workbook(data: bytes, name: str, sheet: str | None, repairs: list[str]) -> tuple[Table, int | None]:
    """Every row, in nameless columns, and which row is the header."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if data.startswith(b"PK"):
            size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
            limits.check_limit(size, limits.MAX_BYTES, "bytes unpacked", name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [worksheet for worksheet in book.sheets_metadata if worksheet.typ == SheetTypeEnum.WorkSheet]
        if sheet is None:
            names = [worksheet.name for worksheet in sheets if worksheet.visible == SheetVisibleEnum.Visible]
        else:
            names = [
                worksheet.name for worksheet in sheets if worksheet.name.strip().casefold() == sheet.strip().casefold()
            ]
        grids = {
            worksheet: _grid(book.get_sheet_by_name(worksheet, load_merged_cells=False), name) for worksheet in names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"Cannot open {name} as a workbook ({error}). Delete any stray cells, and save it again."
        ) from None
    if not names:
        raise InputError(f"{name} has no sheet {sheet!r}. Give --sheet one of: {listing(book.sheet_names, 20)}.")
    tops = {
        worksheet: [list(map(cell_text, row)) for row in grid[:TOP_ROWS]] for worksheet, grid in grids.items() if grid
    }
    if not tops:
        raise InputError(f"{name} is empty.")
    chosen = [worksheet for worksheet, top in tops.items() if holds_series(top)] or list(tops)
    if len(chosen) > 1:
        raise InputError(f"{name} has data on several sheets: {listing(chosen, 20)}. Choose one with --sheet.")
    if len(sheets) > 1:
        repairs.append(f"Read the sheet {chosen[0]!r} of {name}.")
    grid = grids[chosen[0]]
    columns = [_sheet_column(cells) for cells in zip(*grid, strict=True)]
    return Table(name, columns, np.arange(len(grid)) + 1), find_header(tops[chosen[0]])


def _grid(sheet: Any, name: str) -> list[list[Any]]:
    rows, columns = (index + 1 for index in sheet.end or (0, 0))
    way_out = f"It reaches row {rows:,} and column {columns:,}. Delete any stray cells, or save it as CSV."
    limits.check_limit(rows * columns, limits.MAX_SHEET_CELLS, "cells", f"{name}, sheet {sheet.name!r},", way_out)
    return sheet.to_python(skip_empty_area=False)


def _sheet_column(cells: Sequence[Any]) -> Column:
    typed = [
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell for cell in cells
    ]
    return Column.of_text("", pa.array(map(cell_text, typed), pa.large_string()), pd.Series(typed, dtype=object))
