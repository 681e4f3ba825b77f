"""Joins the columns that each hold a part of a date: year, month and day, or a date and a time of day."""

import re

import numpy as np
import pyarrow as pa

from agentsf.core.errors import InputError
from agentsf.data import words
from agentsf.data.table import Column, Table, groups


def part_of(column: Column) -> str | None:
    return next((part for part, names in words.PARTS.items() if words.key(column.name) in names), None)


def joined_parts(table: Table, parts: list[Column]) -> Column:
    """One column of written dates."""
    name = ",".join(column.name for column in parts)
    if parts[0].blank.any() and not parts[0].blank[0]:
        parts = [parts[0].filled_down(), *parts[1:]]
    codes, first = groups(parts, len(table))
    kinds = [part_of(column) for column in parts]
    if kinds[0] is None and parts[0].mostly(re.compile(r"\d{4}").fullmatch):
        kinds = [kind or usual for kind, usual in zip(kinds, ("year", "month", "day", "hour", "minute"), strict=False)]
    cells = [_written(column, kind, first) for column, kind in zip(parts, kinds, strict=False)]
    if "year" in kinds and "month" in kinds:
        _refuse_fiscal_years(table, cells[kinds.index("year")], cells[kinds.index("month")])
    rank = {None: 0, "year": 0, "quarter": 1, "month": 1, "week": 1, "day": 2, "hour": 3, "minute": 4}
    ordered = [cells[place] for place in sorted(range(len(cells)), key=lambda place: rank[kinds[place]])]
    texts = [" ".join(row).replace(":00 :", ":") if all(row) else None for row in zip(*ordered, strict=True)]
    return Column.of_text(name, pa.array(texts, pa.large_string()).take(codes))


def _written(column: Column, kind: str | None, rows: np.ndarray) -> list[str]:
    forms = {"quarter": "Q{}", "week": "W{}", "hour": "{}:00", "minute": ":{:02}"}
    texts = [
        forms[kind].format(int(text)) if kind in forms and text.isdecimal() else re.sub(r"[T ]00:00:00$", "", text)
        for text in column.texts
    ]
    if kind == "year":
        texts = [re.sub(r"^(?i:fy)?\s*(\d\d)$", r"20\1", re.sub(r"^(\d{4})[-/]\d+$", r"\1", text)) for text in texts]
    return [texts[code] for code in column.distinct[0][rows]]


def _refuse_fiscal_years(table: Table, years: list[str], months: list[str]) -> None:
    """A year that starts in April would put its January before that April."""
    numbers = np.array([int(text) if text.isdecimal() else words.month_number(words.key(text)) or 0 for text in months])
    follows = np.diff(numbers) % 12 == 1
    new_year = np.array(years[1:]) != np.array(years[:-1])
    if len(follows) and follows.mean() > 0.8 and (starts := follows & new_year & (numbers[1:] != 1)).any():
        raise InputError(
            f"The years in {table.name} start in month {numbers[1:][starts][0]}, so they are not calendar years. "
            "Give each month its calendar year."
        )
