"""Writes a table for the user: whole or not at all, and never over an input."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agentsf.core.errors import InputError
from agentsf.core.paths import user_path
from agentsf.core.storage import atomic
from agentsf.data.folders import is_a_part
from agentsf.data.iso import iso_times

SUFFIXES = (".csv", ".parquet", ".xlsx")
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384
# A spreadsheet runs a CSV cell that starts like this. A plain signed number is harmless.
_FORMULA = r"\s*(?:[=@]|[+-](?!\d*\.?\d*$))"


def check_output(path: str | Path, inputs: Sequence[object] = (), suffixes: Iterable[str] = SUFFIXES) -> None:
    """Refuse, before any work, a file that could not be written or that is one of `inputs`.

    Inputs that are not paths (None, frames) are passed over, and "-" is standard input.
    """
    path, suffixes = user_path(path), list(suffixes)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell what to write as {path}. End its name with {' or '.join(suffixes)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: the folder {folder} does not exist. Make it first.")
    if not os.access(folder, os.W_OK | os.X_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {path}: permission denied. Choose another place.")
    given = (Path(source).expanduser() for source in inputs if isinstance(source, str | Path) and source)
    if is_a_part(path) and any(os.path.isdir(source) and source.resolve() == folder for source in given):  # noqa: PTH112 - it never raises
        raise InputError(f"{path} is in a folder that is read as input, so it would pass for data. Write it elsewhere.")
    if path.exists() and any(_is_file(source, path) for source in inputs):
        raise InputError(f"{path} is an input, and is never overwritten. Choose another name.")


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write CSV, Parquet or xlsx, by the suffix."""
    check_output(path)
    path = user_path(path)
    suffix = path.suffix.lower()
    try:
        with atomic(path.resolve()) as draft:
            if suffix == ".parquet":
                frame.to_parquet(draft, index=False)
            elif suffix == ".xlsx":
                _write_workbook(frame, draft)
            else:
                draft.write_bytes(table_as_csv(frame).encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from None


def table_as_csv(frame: pd.DataFrame) -> str:
    written = _for_csv(frame)
    text = written.to_csv(index=False, lineterminator="\n")
    # The csv module leaves a lone carriage return unquoted, and a spreadsheet starts a new row there.
    return written.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC) if "\r" in text else text


def _is_file(source: object, path: Path) -> bool:
    if isinstance(source, list | tuple):
        return any(_is_file(item, path) for item in source)
    if not isinstance(source, str | Path):
        return False
    try:
        return os.path.samestat(os.fstat(0) if source == "-" else user_path(source).stat(), path.stat())
    except OSError:
        return False


def _for_csv(frame: pd.DataFrame) -> pd.DataFrame:
    written = frame.copy(deep=False)
    for name, column in frame.items():
        if column.dtype.kind == "M":
            written[name] = iso_times(column)
        elif column.dtype.kind == "O":
            written[name] = _as_text(column)
    return written.set_axis(_as_text(frame.columns.to_series()), axis="columns")


def _as_text(cells: pd.Series) -> np.ndarray:
    """An apostrophe in front of each cell that a spreadsheet would run."""
    codes, distinct = pd.factorize(cells)
    texts = pd.Series(
        [cell.isoformat() if isinstance(cell, pd.Timestamp) else str(cell) for cell in distinct], dtype=object
    )
    return np.append(texts.mask(texts.str.match(_FORMULA), "'" + texts).to_numpy(), "")[codes]


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    if len(frame) >= _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
        raise InputError(f"{len(frame):,} rows do not fit on a sheet. Write .csv or .parquet instead.")
    with _workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        columns = []
        for place, (name, column) in enumerate(frame.items()):
            style = None
            if column.dtype.kind == "M" and (column.dt.tz is not None or column.dt.year.min() <= 1900):
                column = pd.Series(iso_times(column))  # a sheet's dates hold no offset, and start in 1900
            elif column.dtype.kind == "M":
                clock = "" if pd.DatetimeIndex(column).is_normalized else " hh:mm:ss"
                style = book.add_format({"num_format": "yyyy-mm-dd" + clock})
            sheet.set_column(place, place, 20, style)
            sheet.write_string(0, place, str(name))
            columns.append(column.replace([np.inf, -np.inf], np.nan).astype(object).where(column.notna(), None))
        for row, cells in enumerate(zip(*columns, strict=True), start=1):
            for place, cell in enumerate(cells):
                if isinstance(cell, str):  # `write` would take "=1" and "{=1}" for formulas
                    sheet.write_string(row, place, cell)
                elif not pd.isna(cell):
                    sheet.write(row, place, cell)


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    """It is zipped in memory, since a zip file that fails on disk fails again, noisily, when it is collected."""
    import xlsxwriter

    try:
        with xlsxwriter.Workbook(zipped := io.BytesIO(), {"constant_memory": True}) as book:
            yield book
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None
    path.write_bytes(zipped.getbuffer())
