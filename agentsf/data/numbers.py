"""Reads a column of numbers, and settles its decimal mark."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agentsf.core.arrays import Array, Mask
from agentsf.core.errors import InputError
from agentsf.core.wording import counted, listing
from agentsf.data import words
from agentsf.data.number_text import is_currency, is_flag, is_withheld, looks_like_number, read_cell, read_cells
from agentsf.data.table import Column, Table

_SENTINELS = (-999, -999.9, -999.99, -9999, -9999.9, -99999, -999999)
_BELOW = r"^<\s*([\d.,])"
_EITHER = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"


@dataclass(eq=False)
class ParsedNumbers:
    """The numbers of one table, whose columns may vouch for each other's decimal mark."""

    table: Table
    decimal: str | None
    repairs: list[str]
    usual: str | None = None  # the mark of another file that was read with this one
    _plain: dict[Column, Array | None] = field(default_factory=dict)

    def is_numeric(self, column: Column) -> bool:
        return self.plain(column) is not None or column.mostly(looks_like_number)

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

    def loosely(self, column: Column) -> Array:
        """For a look at a column that may not be read in the end: what is unreadable or in doubt is unknown."""
        try:
            return self.read(column, strict=False)
        except InputError:
            return np.full(len(column.cells), np.nan)

    def _points_are_decimal(self, column: Column) -> bool:
        if self.decimal == "comma":
            return False
        return any(_shows_a_point(cells) for cells in (column.cells[:50], column.cells)) or not _has_points(
            column.cells
        )

    def _read_written(self, column: Column, strict: bool) -> Array:
        codes, distinct = column.distinct
        distinct = pc.fill_null(distinct, "") if column.is_text else pa.array(column.texts, pa.large_string())
        below = pc.match_substring_regex(distinct, _BELOW).to_numpy(zero_copy_only=False)
        by_point, by_comma, forms, by_form = read_cells(
            pc.replace_substring_regex(distinct, _BELOW, r"\1") if below.any() else distinct
        )
        texts, cells = list(by_form), list(by_form.values())
        either = (by_point != by_comma) & ~np.isnan(by_point) & ~np.isnan(by_comma)
        mark = self.decimal or _own_mark(by_point, by_comma)
        if either.any() and mark not in ("point", "comma"):
            mark = self._settle(column, by_point, by_comma, either, conflicted=mark == "both")
        values = by_comma if mark == "comma" else by_point
        if not self.decimal:
            values = np.where(np.isnan(values), by_comma, values)
        # "<1" is too small to show. "<500" is withheld, and could be anything.
        values = np.where(below, np.where((values > 0) & (values <= 1), values / 2, np.nan), values)

        missing = np.array([text.casefold() in words.MISSING or is_withheld(text) for text in texts])
        units = [unit for unit in dict.fromkeys(cell.unit for cell in cells) if unit]
        flagged = np.array([is_flag(cell.unit) for cell in cells])[forms]
        if flagged.any() and all(map(is_flag, units)) and _are_alike(values, flagged, units):
            missing |= np.isin(texts, ("x", "X", "F"))  # an office that flags its numbers withholds some so
            units = [f"the flags {listing(map(repr, units))}"]
        elif any(unit != "%" and not is_currency(unit) for unit in units):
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
        bounds = distinct.filter(below & ~np.isnan(values)).to_pylist()
        how = [
            *["with decimal commas"] * (mark == "comma" and any("," in text for text in texts)),
            *["without its thousands marks"] * any((",", ".")[mark == "comma"] in text for text in texts),
            *[f"without {listing(units)}"] * bool(units),
            *[f"with {listing(spelled)} as unknown"] * bool(spelled),
            *[f"with {listing(map(repr, bounds))} as halfway between 0 and that bound"] * bool(bounds),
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
                marks.add(_own_mark(*np.array([read_cell(text)[:2] for text in sample]).T))
        marks.discard(None)
        return marks.pop() if marks in ({"point"}, {"comma"}) else None

    @property
    def mark(self) -> str | None:
        return self.decimal or self._shared_mark


def _are_alike(values: Array, flagged: Mask, flags: Sequence[str]) -> bool:
    """Whether flagged numbers are of a size with the bare ones, unlike "80 p" among pounds."""
    marked, bare = (np.abs(some[np.abs(some) > 0]) for some in (values[flagged], values[~flagged]))
    if not len(bare):  # "3 d" and "45 s" are days and seconds
        return len(flags) > 1 and not {"d", "s"} & set(flags)
    return not len(marked) or bool(bare.min() / 10 < np.median(marked) < bare.max() * 10)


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
