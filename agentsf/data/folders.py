"""Reads the Parquet or CSV files of a folder as one table."""

from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from agentsf.core.errors import InputError
from agentsf.core.wording import counted, listing
from agentsf.data import limits
from agentsf.data.table import Column, Table

_ENDINGS = (".parquet", ".csv", ".tsv", ".csv.gz", ".tsv.gz")


def files_in(folder: Path) -> list[Path]:
    """With those of subfolders like `year=2025`. Writers begin their own files' names with _, . or ~."""
    entries = [path for path in sorted(folder.iterdir()) if not path.name.startswith(("_", ".", "~"))]
    parts = (path for path in entries if "=" in path.name and path.is_dir() and not path.is_symlink())
    own = [path for path in entries if path.is_file() and is_a_part(path)]
    return own + [file for part in parts for file in files_in(part)]


def is_a_part(path: Path) -> bool:
    return path.name.lower().endswith(_ENDINGS)


def read_folder(folder: Path, read: Callable[[Path], Table], repairs: list[str]) -> Table:
    name = folder.resolve().name
    try:
        files = files_in(folder)
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}. Check the path.") from None
    limits.check_limit(sum(file.stat().st_size for file in files), limits.MAX_BYTES, "bytes", name)
    parts = {file: table for file in files if file.stat().st_size and len(table := read(file))}
    if not parts:
        raise InputError(f"The folder {folder} has no Parquet or CSV file with rows in it.")
    limits.check_limit(rows := sum(map(len, parts.values())), limits.MAX_ROWS, "rows", name)
    columns = {file: _columns(file.relative_to(folder), table) for file, table in parts.items()}
    (first, wanted), *others = columns.items()
    for file, own in others:
        if differing := sorted(own.keys() ^ wanted.keys()):
            raise InputError(
                f"The files in {folder} differ in their columns: only one of {first.relative_to(folder)} and "
                f"{file.relative_to(folder)} has {listing(map(repr, differing))}. Make them alike, or move one away."
            )
    repairs.append(
        f"Read {counted(len(parts), 'file')} in {name} as one table, with the rows counted through them all."
    )
    joined = [_joined([own[title] for own in columns.values()]) for title in wanted]
    return Table(name, joined, np.arange(rows) + 1, parts[first].separator)


def _columns(path: Path, table: Table) -> dict[str, Column]:
    """By name, with one for each `name=value` in its path."""
    pairs = (unquote(part).partition("=") for part in path.parent.parts)
    named = {
        name: Column.of_text(name, pa.repeat(pa.scalar(text, pa.large_string()), len(table))) for name, _, text in pairs
    }
    return named | {column.name: table.require([column.name], "a folder")[0] for column in table.columns}


def _joined(parts: Sequence[Column]) -> Column:
    if all(part.typed is None for part in parts):
        return Column(parts[0].name, pa.concat_arrays([part.cells for part in parts]))
    cells = [part.cells.to_pandas() if part.typed is None else part.typed for part in parts]
    return Column.of_series(parts[0].name, pd.concat(cells, ignore_index=True))
