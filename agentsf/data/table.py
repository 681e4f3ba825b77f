"""A table's cells before they mean anything. Work is done on each distinct cell, not on each row."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from agentsf.core.arrays import Integers, Mask
from agentsf.core.errors import InputError
from agentsf.core.wording import listing
from agentsf.data import words

_SPACES = " \t\r\n\xa0\u2007\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pa.Array  # trimmed text with null for empty, or a frame's own numbers or times
    typed: pd.Series | None = None  # the cells of a frame or workbook, as they came

    @classmethod
    def of_text(cls, name: str, cells: pa.Array | pa.ChunkedArray, typed: pd.Series | None = None) -> Column:
        trimmed = (pc.utf8_trim(chunk, _SPACES) for chunk in getattr(cells, "chunks", [cells]))
        chunks = [pc.if_else(pc.equal(chunk, ""), None, chunk) for chunk in trimmed]
        return cls(name, pa.chunked_array(chunks, cells.type).combine_chunks(), typed)

    @classmethod
    def of_series(cls, name: str, typed: pd.Series) -> Column:
        if typed.dtype.kind in "iufbM":
            return cls(name, pa.chunked_array([pa.array(typed)]).combine_chunks(), typed)
        try:
            codes, distinct = pd.factorize(typed)
        except TypeError:  # lists and dicts
            codes, distinct = pd.factorize(typed.astype(str))
        texts = pa.array([*map(cell_text, distinct), None], pa.large_string())
        return cls.of_text(name, texts.take(codes % len(texts)), typed)

    @property
    def is_text(self) -> bool:
        return self.cells.type == pa.large_string()

    @cached_property
    def blank(self) -> Mask:
        return self.cells.is_null().to_numpy(zero_copy_only=False)

    @cached_property
    def distinct(self) -> tuple[Integers, pa.Array]:
        """Each row's place in the list of distinct cells, and that list, in order of appearance."""
        encoded = self.cells.dictionary_encode(null_encoding="encode")
        return encoded.indices.to_numpy(), encoded.dictionary

    @cached_property
    def texts(self) -> list[str]:
        """The distinct cells as text."""
        cells = self.distinct[1].to_pylist()
        return [cell or "" for cell in cells] if self.is_text else [cell_text(cell, exact=True) for cell in cells]

    def text(self, row: int) -> str:
        return cell_text(self.cells[row].as_py(), exact=True)

    def sample(self, size: int = 60) -> list[str]:
        """Cells from all along the column, without those that mean "missing"."""
        cells = self.cells.drop_null()
        spread = cells.take(np.linspace(0, len(cells) - 1, min(len(cells), size)).astype(np.int64))
        texts = (cell_text(cell, exact=True) for cell in spread.to_pylist())
        return [text for text in texts if text.casefold() not in words.MISSING]

    def take(self, rows: Integers) -> Column:
        return Column(self.name, self.cells.take(rows), None if self.typed is None else self.typed.iloc[rows])

    def filled_down(self) -> Column:
        """Merged cells, and a pivot table's labels, stand only in the first of their rows."""
        return self.take(np.maximum.accumulate(np.where(self.blank, 0, np.arange(len(self.blank)))))

    @property
    def labels_stand_once(self) -> bool:
        """Whether it has empty cells, and no label follows itself."""
        return bool(self.blank.any() and not self.blank[0] and (np.diff(self.distinct[0][~self.blank]) != 0).all())

    def mostly(self, test: Callable[[str], object], size: int = 60) -> bool:
        """Whether over half of a sample of its cells pass."""
        sample = self.sample(size)
        return sum(bool(test(text)) for text in sample) > len(sample) / 2


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: Sequence[Column]
    row_numbers: Integers  # as a spreadsheet shows them, or a frame's positions
    separator: str = ""
    titles: Sequence[str] = ()  # the cells above the header

    def __len__(self) -> int:
        return len(self.row_numbers)

    def place(self, row: int | np.integer) -> str:
        return f"{self.name}, row {self.row_numbers[row]}"

    def rows_named(self, rows: Mask) -> str:
        numbers = np.unique(self.row_numbers[rows])
        return f"row{'s' * (len(numbers) > 1)} {listing(numbers[:5], total=len(numbers))}"

    def take(self, rows: Integers) -> Table:
        return replace(self, columns=[column.take(rows) for column in self.columns], row_numbers=self.row_numbers[rows])

    def without(self, rows: Mask) -> Table:
        return self.take(np.flatnonzero(~rows)) if rows.any() else self

    def without_column(self, name: str | None, option: str) -> Table:
        unwanted = self.require([name], option) if name else []
        return replace(self, columns=[column for column in self.columns if column not in unwanted])

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        found: dict[str, list[Column]] = {}
        for column in self.columns:
            found.setdefault(f"={column.name}", []).append(column)
            found.setdefault(words.key(column.name) or column.name, []).append(column)
        return found

    def find(self, name: object) -> Column | None:
        """The column of that name, in any case or spacing unless two differ only so."""
        name = str(name).strip()
        found = self._by_name.get(f"={name}") or self._by_name.get(words.key(name), [])
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns named {name!r}. Rename all but one.")
        return found[0] if found else None

    def require(self, names: Iterable[object], option: str) -> list[Column]:
        names = list(names)
        if len(names) > 1 and (whole := self.find(",".join(map(str, names)))):
            return [whole]  # a header with a comma in it
        for name in names:
            if not self.find(name):
                raise InputError(
                    f"{self.name} has no column {name!r} for {option}. "
                    f"Its columns are: {listing((column.name for column in self.columns), 20)}."
                )
        return list(dict.fromkeys(column for name in names if (column := self.find(name))))


def cell_text(cell: Any, *, exact: bool = False) -> str:
    """A typed cell as text. Unless `exact`, 1.234 gains a 0, so that its mark cannot pass for thousands."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell is pd.NaT or cell is pd.NA:
        return ""
    if isinstance(cell, pd.Period):
        return cell.start_time.isoformat()
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    text = str(cell)
    if isinstance(cell, float | np.floating):
        text = text.removesuffix(".0")
    return text + "0" if not exact and text[-4:-3] == "." and text[-3:].isdigit() else text


def groups(columns: Sequence[Column], rows: int) -> tuple[Integers, Integers]:
    """Number the distinct combinations of cells. Returns each row's number, and each number's first row."""
    codes = np.zeros(rows, np.int64)
    for column in columns:
        own, distinct = column.distinct
        codes = pd.factorize(codes * len(distinct) + own)[0] if codes.any() else own.astype(np.int64)
    first = np.zeros(codes.max(initial=-1) + 1, np.int64)
    first[codes[::-1]] = np.arange(rows)[::-1]
    return codes, first
