"""Reads a column of times: written dates, spreadsheet serials, Unix times, years or step numbers."""

import re
from dataclasses import dataclass, replace
from datetime import date, tzinfo
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from agentsf.core.arrays import Array, Integers, Mask
from agentsf.core.calendar import DAY, MONTH, SECOND, from_ticks, to_ticks
from agentsf.core.errors import InputError
from agentsf.data import words
from agentsf.data.calendars import best_fit
from agentsf.data.date_text import CLOCK, Day, clock_ticks, looks_like_date, offset_ticks, readings
from agentsf.data.table import Column, Table, cell_text
from agentsf.data.weeks import day_of_week, first_mondays

NONE = np.iinfo(np.int64).min
STEP_LABEL = r"(?i)^(?:week|wk|day|d|month|period|step|t|year)[ _#-]*(\d{1,9})$"
_PACKED_CLOCK = r"^(\d{8})[T ]?(\d\d)(\d\d)?(\d\d)?(Z|[-+]\d{4})?$"
_NUMBER = r"^-?\d+([.,]\d+)?$"
_EPOCH = date(1970, 1, 1).toordinal()
_SERIAL_EPOCH = 25_569  # 1970-01-01 in a spreadsheet
_SERIALS = (10_000, 80_000)  # 1927 to 2119
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_FORMS = (*_ORDERS, "years", "months", "weeks", "short months")


@dataclass(frozen=True)
class Stamps:
    """The distinct cells of a column of times. NONE stands for an unreadable cell, or for no offset."""

    codes: Integers  # each row's place in the arrays below
    ticks: Integers  # by the wall clock, or step numbers
    offsets: Integers
    dated: bool = True
    zone: tzinfo | None = None  # where the cells were typed and carried one
    order: str | None = None  # of day and month, where the cells showed it
    remark: str = ""  # how they were read, if there was a choice

    @property
    def unreadable(self) -> Mask:
        return (self.ticks == NONE)[self.codes]

    @cached_property
    def ranks(self) -> Integers:
        """For each row, how many different times are earlier, however they are spelled."""
        moments = self.ticks - np.where(self.offsets == NONE, 0, self.offsets)
        return np.unique(moments, return_inverse=True)[1][self.codes]

    def take(self, rows: Integers | Mask) -> "Stamps":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return replace(self, codes=codes, ticks=self.ticks[used], offsets=self.offsets[used])


def read_stamps(
    table: Table, column: Column, order: str | None, *, usual: str | None = None, even: bool = True
) -> Stamps:
    """`order` is the user's word and `usual` another file's habit. `even`: whether to expect a calendar."""
    codes, cells = column.distinct
    no_offsets = np.full(len(cells), NONE)
    if pa.types.is_timestamp(cells.type):
        times = pd.DatetimeIndex(cells.to_pandas())
        wall = to_ticks(times)
        zone = column.typed.dt.tz if column.typed is not None else times.tz
        return Stamps(codes, wall, no_offsets if zone is None else wall - to_ticks(times, elapsed=True), zone=zone)
    cells = cells if column.is_text else pa.array(column.texts, pa.large_string())
    sample = column.sample()
    if column.mostly(re.compile(STEP_LABEL).fullmatch):
        return Stamps(
            codes,
            _whole(_as_numbers(pc.replace_substring_regex(cells, STEP_LABEL, r"\1"))),
            no_offsets,
            False,
        )
    if column.mostly(re.compile(_NUMBER).fullmatch) and not all(
        re.fullmatch(r"\d\d\.\d{4}|\d{4}\.(0\d|1[0-2])|\D*", text) for text in sample
    ):
        numbers = _as_numbers(cells)
        if counted := _of_numbers(numbers, sample, column):
            return Stamps(codes, counted[0], no_offsets, dated=counted[1] != "step numbers", remark=counted[1])
    if any(re.match(_PACKED_CLOCK, text) for text in sample):
        cells = pc.replace_substring_regex(cells, _PACKED_CLOCK, r"\1 \2:\3:\4\5")
        cells = pc.replace_substring_regex(pc.replace_substring_regex(cells, "::", ":00"), r":($|\D)", r"\1")
    try:
        return Stamps(codes, to_ticks(pd.DatetimeIndex(pc.cast(cells, pa.timestamp("us")).to_pandas())), no_offsets)
    except pa.ArrowInvalid:
        return _Written(table, column, cells).read(order, usual, even)


def parse_time(text: Any, like: pd.Index, order: str | None = None) -> Any:
    """One time that a user typed, ready to compare with the times `like`."""
    typed = cell_text(text).strip()
    if not isinstance(like, pd.DatetimeIndex):
        if not re.fullmatch(r"-?\d{1,18}", typed):
            raise InputError(f"The data has step numbers, so give a whole number, not {typed!r}.")
        return int(typed)
    column = Column.of_text("date", pa.array([typed], pa.large_string()))
    try:
        stamps = read_stamps(Table("", [column], np.zeros(1, np.int64)), column, order, even=False)
    except InputError:
        raise InputError(f"The date {typed!r} can be read in two ways. Write it as year-month-day.") from None
    if stamps.unreadable.any() or not stamps.dated:
        raise InputError(f"Cannot read {typed!r} as a date. Write it as 2024-03-31 or 2024-03-31 18:00.")
    if stamps.offsets[0] == NONE or like.tz is None:
        return from_ticks(stamps.ticks, like.tz)[0]
    return from_ticks(stamps.ticks - stamps.offsets, like.tz, elapsed=True)[0]


def _as_numbers(cells: pa.Array) -> Array:
    numeric = pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None)
    return pc.cast(pc.replace_substring(numeric, ",", "."), pa.float64()).to_numpy(zero_copy_only=False)


def _whole(numbers: Array) -> Integers:
    usable = (numbers == np.round(numbers)) & (np.abs(numbers) < 2.0**62)
    return np.where(usable, numbers, NONE).astype(np.int64)


def _of_numbers(numbers: Array, sample: list[str], column: Column) -> tuple[Integers, str] | None:
    """Ticks and what the numbers were taken for, or None if they are digits of dates, such as 20240131."""
    known = numbers[~np.isnan(numbers)]
    low, high = known.min(), known.max()
    name = words.key(column.name)
    counts = name in words.STEPS - {"time", "period"}
    if not counts and 1_000 <= low <= high <= 2_300 and (low >= 1_700 or name in words.PARTS["year"]):
        months = _whole(np.round((numbers - 1970) * 12))
        starts = np.where(months == NONE, NONE, months.astype("M8[M]").astype("M8[us]").view(np.int64))
        return (
            (starts, "years")
            if np.abs(known * 12 - np.round(known * 12)).max() < 0.1
            else (_whole(numbers * np.nan), "")
        )
    if not counts and _SERIALS[0] <= low <= high <= _SERIALS[1] and (column.is_text or name != "ds"):
        return _whole(np.round((numbers - _SERIAL_EPOCH) * 86_400) * SECOND), "spreadsheet dates"
    digits = [text for text in sample if text.isdecimal()]
    dated = [any(day.resolve(day.year) for day in readings(text[:8]).values()) for text in digits]
    if not counts and {len(text) for text in digits} in ({6}, {8}, {10}, {12}, {14}) and np.mean(dated) > 0.9:
        return None
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= low / per_second <= high / per_second < 5e9:
            return _whole(np.round(numbers * (SECOND / per_second))), "Unix times, in UTC"
    return _whole(numbers), "step numbers"


class _Written:
    """Dates in text. Days, clocks and offsets are each read once, however often they recur."""

    def __init__(self, table: Table, column: Column, cells: pa.Array) -> None:
        self.table, self.column = table, column
        parts = pc.extract_regex(pc.replace_substring_regex(cells, "[\xa0\u202f]", " "), CLOCK)
        day, clock, offset, year = (pc.fill_null(pc.struct_field(parts, place), "") for place in range(4))
        days = pc.binary_join_element_wise(day, year, pa.scalar("", day.type)).dictionary_encode()
        self.day_codes, self.days = days.indices.to_numpy(), days.dictionary.to_pylist()
        self.clocks = _each(clock, clock_ticks)
        self.offsets = _each(offset, offset_ticks)
        self.clocks[self.offsets == NONE] = NONE
        self.offsets[pc.equal(pc.utf8_trim_whitespace(offset), "").to_numpy(zero_copy_only=False)] = NONE

    def read(self, order: str | None, usual: str | None, even: bool) -> Stamps:
        options = [self._readings(text) for text in self.days]
        forms = [form for form in _FORMS if any(form in option for option in options)] or [""]
        if order in forms:
            forms = [form for form in forms if form == order or form not in _ORDERS]
        days = {form: _day_ticks([option.get(form, option.get("")) for option in options]) for form in forms}
        most = max((ticks != NONE).sum() for ticks in days.values())
        distinct = {ticks.tobytes(): form for form, ticks in reversed(days.items()) if (ticks != NONE).sum() == most}
        rivals = {form: days[form] for form in reversed(distinct.values())}
        form = next(iter(rivals))
        if form in _ORDERS and len(rivals) > 1:
            form = self._choose(rivals, usual, even)
        if form == "short months":
            self._require_years(options)
        day = days[form][self.day_codes]
        ticks = np.where((day == NONE) | (self.clocks == NONE), NONE, day + self.clocks)
        remark = {"weeks": "ISO weeks", "years": "years"}.get(form, "")
        if first_mondays(
            [read for read in _with_centuries([option.get(form, option.get("")) for option in options]) if read]
        ):
            remark = "weeks that follow on from the first, each dated on a Monday, since ISO has no such week 53"
        if form in _ORDERS and len(forms) > 1:
            remark = f"dates with the {_ORDERS[form]}"
        settled = (
            form
            if form in _ORDERS and (len(rivals) > 1 or sum((t != NONE).sum() == most for t in days.values()) == 1)
            else None
        )
        return Stamps(self.column.distinct[0], ticks, self.offsets, order=settled, remark=remark)

    def _readings(self, text: str) -> dict[str, Day]:
        if re.fullmatch(r"\d{5}", text) and _SERIALS[0] <= int(text) <= _SERIALS[1]:  # a cell that lost its format
            return {"": Day(*date.fromordinal(_EPOCH + int(text) - _SERIAL_EPOCH).timetuple()[:3])}
        if re.fullmatch(r"\d{4}", text) and any(map(looks_like_date, self.days[:3])):
            return {}  # a year's heading or subtotal among full dates
        return readings(text)

    def _choose(self, rivals: dict[str, Integers], usual: str | None, even: bool) -> str:
        scores = {form: _evenness(ticks) if even else 0.0 for form, ticks in rivals.items()}
        best = max(scores.values())
        close = [form for form, score in scores.items() if best < 0.5 or score > best / 1.5]
        if len(close) == 1:
            return close[0]
        if usual in close:
            return usual
        if "dmy" in close and any(re.match(r"\d\d?\.\s?\d|\d\d\W+[^\W\d]", text) for text in self.days):
            return "dmy"  # nobody writes another order with dots, or with the month's name in the middle
        first, second = (rivals[form] for form in close[:2])
        differ = (first != second) & (first != NONE) & (second != NONE)
        if not differ.any():
            return close[0]  # each leaves some date unread, which is the fault to name
        place = int(differ.argmax())
        row = int((self.day_codes[self.column.distinct[0]] == place).argmax())
        one, other = (
            from_ticks(ticks[place : place + 1])[0].strftime("%d %B %Y").lstrip("0") for ticks in (first, second)
        )
        raise InputError(
            f"{self.table.place(row)}: {self.days[place]!r} could be {one} or {other}, and the other dates do "
            f"not settle it. Use --date-order {close[0]} or --date-order {close[1]}."
        )

    def _require_years(self, options: list[dict[str, Day]]) -> None:
        """In "Jan-20, Jan-21, ..., Feb-01" the numbers are days."""
        days = [option["short months"] for option in options if "short months" in option]
        months = np.array([day.month for day in days])
        runs_in_a_month = len(days) > 2 and (np.diff(months) == 0).mean() > 0.5
        if runs_in_a_month and max(day.year for day in days) <= 31:
            raise InputError(
                f"{self.table.name}: dates like {self.days[0]!r} in {self.column.name!r} have no clear year. "
                "Write the year in full."
            )


def _each(cells: pa.Array, read: Any) -> Integers:
    encoded = cells.dictionary_encode()
    values = (read(text) for text in encoded.dictionary.to_pylist())
    return np.array([NONE if value is None else value for value in values], np.int64)[encoded.indices.to_numpy()]


def _with_centuries(days: list[Day | None]) -> list[Day | None]:
    century = _centuries({day.year for day in days if day and day.year < 100})
    return [day._replace(year=century[day.year]) if day and day.year < 100 else day for day in days]


def _day_ticks(days: list[Day | None]) -> Integers:
    days = _with_centuries(days)
    mondays = first_mondays([day for day in days if day])
    dates = (day and day_of_week(day, mondays) for day in days)
    return np.array([(date.toordinal() - _EPOCH) * DAY if date else NONE for date in dates], np.int64)


def _centuries(years: set[int]) -> dict[int, int]:
    """Two-digit years as one run, which ends as late as it can without lying far in the future."""
    if not years:
        return {}
    ordered = sorted(years)
    last = ordered[int(np.diff([*ordered, ordered[0] + 100]).argmax())]
    latest = date.today().year + 15
    end = latest - (latest - last) % 100
    return {year: end - (last - year) % 100 for year in years}


def _evenness(ticks: Integers) -> float:
    times = from_ticks(np.unique(ticks[ticks != NONE]))
    if len(times) < 3:
        return 0.0
    fit = best_fit(times)
    # 24-03-01, 24-03-02, ... is a run of days, not the 24th of March in each year.
    odd = fit.calendar.spacing >= 12 * MONTH and 1 < times[0].day < 28
    return fit.coverage * float(fit.exact.mean()) * (0.5 if odd else 1)
