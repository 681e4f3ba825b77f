"""What one written number could mean: 1.234,5 and $1,234.50, (12) and 12%."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agentsf.core.arrays import Array, Integers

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
# What statistics offices put after a number: p for provisional, e for estimated. No k, m, g or t, which are units.
_LETTERS = "(?:[bcdefinprsuz]{1,3}|[EPR])"
_MARK = rf"\({_LETTERS}\)|\[{_LETTERS}\]|[*\u2020\u2021]{{1,3}}"
_MARKED = re.compile(rf"(.*\d)\s*({_MARK})")
_WITHHELD = re.compile(rf"[:./_*\u00b7\u2026{_MINUS}]{{1,4}}\s*(?:{_LETTERS}|m)?|\([A-Za-z]{{1,2}}\)|\[[a-z]\]")
_ACCOUNTING_ZERO = re.compile(rf"{_CURRENCY}\s*[-\u2013]|[-\u2013]\s*{_CURRENCY}")


class _Cell(NamedTuple):
    """NaN where the cell is no number under that decimal mark."""

    by_point: float = np.nan
    by_comma: float = np.nan
    unit: str = ""


def read_cell(text: str) -> _Cell:
    text = text if text.isascii() else unicodedata.normalize("NFKC", text)
    text, mark = marked.groups() if (marked := _MARKED.fullmatch(text)) else (text, "")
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
    return _Cell(by_point, by_comma, (found["currency"] or found["unit"] or mark).strip())


@cache
def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit))


@cache
def is_flag(unit: str) -> bool:
    return bool(re.fullmatch(f"{_LETTERS}|{_MARK}", unit))


def is_withheld(text: str) -> bool:
    """Whether it is a mark that stands in place of a number, such as ": c", "/" or "[z]"."""
    return bool(_WITHHELD.fullmatch(text))


def read_cells(cells: pa.Array) -> tuple[Array, Array, Integers, dict[str, _Cell]]:
    """Each cell by point and by comma, the number of its form, and each form's reading.

    Cells that differ only in their digits share a form, which is read once. Letters may be an exponent, so a
    cell with any is its own form.
    """
    lettered = pc.match_substring_regex(cells, r"[\pL\x{ff00}-\x{ffff}]|[^\PN0-9]")
    encoded = pc.if_else(lettered, cells, pc.replace_substring_regex(cells, "[2-9]", "1")).dictionary_encode()
    forms, by_form = encoded.indices.to_numpy(), {text: read_cell(text) for text in encoded.dictionary.to_pylist()}
    readings = np.array([cell[:2] for cell in by_form.values()]).T[:, forms]
    for values, mark in zip(readings, ".,", strict=True):
        rows = np.flatnonzero(~lettered.to_numpy(zero_copy_only=False) & (np.abs(values) > 0))
        digits = pc.replace_substring(pc.replace_substring_regex(cells.take(rows), f"[^0-9{mark}]", ""), ",", ".")
        values[rows] = np.copysign(pc.cast(digits, pa.float64()).to_numpy(), values[rows])
    return readings[0], readings[1], forms, by_form


def read_number(text: str, decimal: str | None) -> float:
    """One number by itself, or NaN. Unless told, 1,234 is more than a thousand."""
    by_point, by_comma, _ = read_cell(text)
    return by_comma if decimal == "comma" or (np.isnan(by_point) and not decimal) else by_point


def looks_like_number(text: str) -> bool:
    """Of the bounds, only "<1" does: "<18" may be the name of an age group."""
    return text.replace(" ", "") == "<1" or not np.isnan(read_cell(text)[:2]).all()
