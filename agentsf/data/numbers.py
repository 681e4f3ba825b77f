"""Reads numbers as people write them: 1.234,5 and $1,234.50, (12) and 12%."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agentsf.core.arrays import Array
from agentsf.core.calendar import Integers
from agentsf.core.errors import InputError, listing
from agentsf.data import words
from agentsf.data.table import Column, Mask, Table, counted

_CURRENCY = (
    r"(?:[A-Z]{0,3}[$¢£¤¥\u20a0-\u20bf฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR"
    r"|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?|円|元)"
)
_GROUPS = "'\u2019 \xa0\u202f\u2009"
_MINUS = r"\-\u2212\u2013"
_WRITTEN = re.compile(
    rf"'?(?P<before>[(+{_MINUS}\s]*(?P<currency>{_CURRENCY})?[(+{_MINUS}\s]*)"
    rf"(?P<digits>[.,]?\d(?:[\d.,{_GROUPS}]*\d)?[.,]?)(?P<power>[eE][-+]?\d+)?"
    rf"(?P<after>[){_MINUS}\s]*?(?P<unit>\s*(?:%|{_CURRENCY}|°[CF]?)|\s+[^\W\d_]{{1,5}})?[)\s]*)"
)
_SHAPES = {
    point: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:([{group}{_GROUPS}])\d{{2,3}})*?[{group}{_GROUPS}]\d{{3}})(?:[{point}]\d*)?"
    )
    for point, group in (".,", ",.")
}
_ACCOUNTING_ZERO = re.compile(rf"{_CURRENCY}\s*[-\u2013]|[-\u2013]\s*{_CURRENCY}")
_SENTINELS = (-999, -999.9, -999.99, -9999, -9999.9, -99999, -999999)
_EITHER = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"


class _Cell(NamedTuple):
    """NaN where the cell is no number under that decimal mark."""

    by_point: float = np.nan
    by_comma: float = np.nan
    unit: str = ""


def _read_cell(text: str) -> _Cell:
    text = text if text.isascii() else unicodedata.normalize("NFKC", text)
    found = _WRITTEN.fullmatch(text.removeprefix('="').removesuffix('"'))
    if not found:
        return _Cell(0.0, 0.0) if _ACCOUNTING_ZERO.fullmatch(text) else _Cell()
    marks = found["before"] + found["after"]
    minuses = len(re.findall(f"[{_MINUS}]", marks))
    if minuses > 1 or marks.count("(") != marks.count(")"):
        return _Cell()
    sign = "-" if minuses or "(" in marks else ""
    digits = found["digits"]
    by_point, by_comma = (
        float(sign + re.sub(rf"[^\d{point}]", "", digits).replace(",", ".") + (found["power"] or ""))
        if shape.fullmatch(digits)
        else np.nan
        for point, shape in _SHAPES.items()
    )
    return _Cell(by_point, by_comma, (found["currency"] or found["unit"] or "").strip())


@cache
def _is_currency(unit: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit))


def _read_cells(cells: pa.Array) -> tuple[Array, Array, Integers, list[str]]:
    """Each cell by point and by comma, the number of its form, and the forms.

    Cells that differ only in their digits share a form, which is read once. Letters may be an exponent, so a
    cell with any is its own form.
    """
    lettered = pc.match_substring_regex(cells, r"[\pL\x{ff00}-\x{ffff}]|[^\PN0-9]")
    encoded = pc.if_else(lettered, cells, pc.replace_substring_regex(cells, "[2-9]", "1")).dictionary_encode()
    forms, texts = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    readings = np.array([_read_cell(text)[:2] for text in texts]).T[:, forms]
    for values, mark in zip(readings, ".,", strict=True):
        rows = np.flatnonzero(~lettered.to_numpy(zero_copy_only=False) & (np.abs(values) > 0))
        digits = pc.replace_substring(pc.replace_substring_regex(cells.take(rows), f"[^0-9{mark}]", ""), ",", ".")
        values[rows] = np.copysign(pc.cast(digits, pa.float64()).to_numpy(), values[rows])
    return readings[0], readings[1], forms, texts


def read_number(text: str, decimal: str | None) -> float:
    """One number by itself, or NaN. Unless told, 1,234 is more than a thousand."""
    by_point, by_comma, _ = _read_cell(text)
    return by_comma if decimal == "comma" or (np.isnan(by_point) and not decimal) else by_point


def looks_like_number(text: str) -> bool:
    return not np.isnan(_read_cell(text)[:2]).all()


@dataclass(eq=False)
class Numbers:
    """The numbers of one table, whose columns may vouch for each other's decimal mark."""

    table: Table
    decimal: str | None
    repairs: list[str]
    usual: str | None = None  # the mark of another file that was read with this one
    _plain: dict[Column, Array | None] = field(default_factory=dict)

    def is_numeric(self, column: Column) -> bool:
        if self.plain(column) is not None:
            return True
        sample = column.sample()
        return sum(map(looks_like_number, sample)) > len(sample) / 2

    def plain(self, column: Column) -> Array | None:
        """The column, if every cell is a number as a program writes it."""
        if column not in self._plain:
            try:
                values = pc.cast(column.cells, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                values = None
            self._plain[column] = values
        return self._plain[column]

    def read(self, column: Column, *, strict: bool = True) -> Array:
        """A cell that is no number stops the reading if `strict`, and is otherwise unknown."""
        values = self.plain(column)
        if values is None or (column.is_text and not self._points_are_decimal(column)):
            values = self._read_written(column, strict)
        if np.isinf(values).any():
            self.repairs.append(
                f"Took {counted(np.isinf(values).sum(), 'infinite value')} of {column.name!r} as unknown."
            )
            values = np.where(np.isinf(values), np.nan, values)
        lowest = np.fmin.reduce(values, initial=0)
        if lowest in _SENTINELS and lowest / 10 < np.fmin.reduce(values[values > lowest], initial=np.inf) < np.inf:
            self.repairs.append(f"Took {lowest:g} in {column.name!r} as a mark for unknown, far below all its values.")
            values = np.where(values == lowest, np.nan, values)
        return values

    def _points_are_decimal(self, column: Column) -> bool:
        if self.decimal == "comma":
            return False
        return any(_shows_a_point(cells) for cells in (column.cells[:50], column.cells)) or not _has_points(
            column.cells
        )

    def _read_written(self, column: Column, strict: bool) -> Array:
        codes, distinct = column.distinct
        distinct = pc.fill_null(distinct, "") if column.is_text else pa.array(column.texts, pa.large_string())
        by_point, by_comma, forms, texts = _read_cells(distinct)
        cells = list(map(_read_cell, texts))
        either = (by_point != by_comma) & ~np.isnan(by_point) & ~np.isnan(by_comma)
        mark = self.decimal or _own_mark(by_point, by_comma)
        if either.any() and mark not in ("point", "comma"):
            mark = self._settle(column, by_point, by_comma, either, conflicted=mark == "both")
        values = by_comma if mark == "comma" else by_point
        if not self.decimal:
            values = np.where(np.isnan(values), by_comma, values)

        missing = np.array([text.casefold() in words.MISSING for text in texts])
        units = [unit for unit in dict.fromkeys(cell.unit for cell in cells) if unit]
        if any(unit != "%" and not _is_currency(unit) for unit in units):
            # "12 kg" beside "900 g", or "3 M" beside a bare 7, cannot go on one scale.
            common = cells[np.bincount(forms[codes], weights=~missing[forms[codes]]).argmax()].unit
            values = np.where(np.array([cell.unit == common for cell in cells])[forms] | (values == 0), values, np.nan)
        unreadable = (np.isnan(values) & ~missing[forms])[codes]
        if unreadable.any():
            row = int(unreadable.argmax())
            if strict:
                raise InputError(
                    f"{self.table.place(row)}: {column.text(row)[:60]!r} in {column.name!r} is not a number like "
                    "the others. Correct it, or empty the cell if the value is unknown."
                )
            self.repairs.append(f"Took text in {column.name!r} as unknown ({self.table.rows_named(unreadable)}).")
        spelled = [repr(text) for text, absent in zip(texts, missing, strict=True) if absent and text]
        how = [
            *["with decimal commas"] * (mark == "comma" and any("," in text for text in texts)),
            *["without its thousands marks"] * any((",", ".")[mark == "comma"] in text for text in texts),
            *[f"without {listing(units)}"] * bool(units),
            *[f"with {listing(spelled)} as unknown"] * bool(spelled),
        ]
        if how:
            self.repairs.append(f"Read {column.name!r} {' and '.join(how)}.")
        return values[codes]

    def _settle(self, column: Column, by_point: Array, by_comma: Array, either: Mask, conflicted: bool) -> str:
        """The decimal mark of a column whose marks all have three digits after them."""
        row = int((column.distinct[0] == either.argmax()).argmax())
        example = column.text(row)
        written, other = ("comma", "point") if "," in example else ("point", "comma")
        bare = np.abs(by_point[by_point == by_comma])
        small = np.minimum(np.abs(by_point), np.abs(by_comma))[either].min()
        crosses_a_thousand = ((bare >= 100) & (bare < 1_000)).any() and small < 10
        continental = self.table.separator == ";" or self._has_dotted_dates
        if conflicted:
            mark = None
        elif (bare >= 1_000).any() and small < 10:
            mark = written  # it would have had a thousands mark too
        elif self._shared_mark or self.usual:
            mark = self._shared_mark or self.usual
        elif crosses_a_thousand:
            mark = None if (written, self.table.separator) == ("point", ",") else other
        elif continental:
            mark = "comma" if written == "comma" and self.table.separator == ";" else None
        else:
            mark = "point" if written == "point" or self.table.separator in ("", ",") else None
        if mark is None:
            raise InputError(
                f"{self.table.place(row)}: {example!r} in {column.name!r} could be {by_point[either][0]:g} or "
                f"{by_comma[either][0]:g}. Name the decimal mark with --decimal point or --decimal comma."
            )
        return mark

    @cached_property
    def _samples(self) -> Sequence[list[str]]:
        return [column.sample(200) for column in self.table.columns[:50] if column.is_text]

    @cached_property
    def _has_dotted_dates(self) -> bool:
        return any(re.match(r"\d\d?\.\d\d?\.\d\d", text) for sample in self._samples for text in sample[:3])

    @cached_property
    def _shared_mark(self) -> str | None:
        marks = set()
        for sample in self._samples:
            if sample and all(map(looks_like_number, sample)) and not re.fullmatch(r"\d\d?\.\d{4}", sample[0]):
                marks.add(_own_mark(*np.array([_read_cell(text)[:2] for text in sample]).T))
        marks.discard(None)
        return marks.pop() if marks in ({"point"}, {"comma"}) else None

    @property
    def mark(self) -> str | None:
        return self.decimal or self._shared_mark


def _own_mark(by_point: Array, by_comma: Array) -> str | None:
    point, comma = (
        (np.isnan(by_comma) & ~np.isnan(by_point)).any(),
        (np.isnan(by_point) & ~np.isnan(by_comma)).any(),
    )
    return "both" if point and comma else "point" if point else "comma" if comma else None


def _has_points(cells: pa.Array) -> bool:
    return bool(pc.any(pc.match_substring(cells, ".")).as_py())


def _shows_a_point(cells: pa.Array) -> bool:
    """Whether some point cannot be a thousands mark."""
    pointed = cells.filter(pc.match_substring(cells, "."))
    return len(pointed) > 0 and not pc.all(pc.match_substring_regex(pointed, _EITHER)).as_py()
