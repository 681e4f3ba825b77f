"""Finds a table's times, wherever they are: in one column, in several, or across the header."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agentsf.core.calendar import DAY
from agentsf.core.errors import InputError, listing
from agentsf.core.options.reading import ReadOptions
from agentsf.data import limits, words
from agentsf.data.date_text import looks_like_clock, looks_like_date
from agentsf.data.dates import NONE, STEP_LABEL, Stamps, read_stamps
from agentsf.data.labels import with_one_spelling
from agentsf.data.numbers import Numbers, looks_like_number
from agentsf.data.table import Column, Table, groups

_QUARTER = r"(?i)(?:q|qtr|quarter|t)\s*([1-4])"


@dataclass(frozen=True)
class Dated:
    """A table's rows of data, each with its time. `table` no longer has the columns that gave the times."""

    table: Table
    stamps: Stamps
    time_name: str


def find_times(table: Table, options: ReadOptions, repairs: list[str], *, like: Dated | None = None) -> Dated:
    """`like` is the file that this one goes with."""
    named = None if like else options.time
    if like and all(table.find(name) for name in like.time_name.split(",")):
        named = like.time_name
    if not named:
        table = _unpivoted(table, options, repairs)
    parts = table.require(named.split(","), "--time") if named else _time_columns(table, options)
    if parts:
        column = parts[0] if len(parts) == 1 else _joined(table, parts)
    else:
        repairs.append(f"{table.name} has no dates, so its rows are numbered from 1, oldest first.")
        column = Column("step", pa.array(np.arange(1, len(table) + 1)))
    stamps = read_stamps(table, column, options.date_order, usual=like.stamps.order if like else None)
    skipped = _not_data(table, column, stamps, parts, repairs)
    rest = replace(table, columns=[one for one in table.columns if one not in parts]).without(skipped)
    if stamps.remark:
        repairs.append(f"Read {column.name!r} as {stamps.remark}.")
    stamps = stamps.take(~skipped) if skipped.any() else stamps
    return Dated(with_one_spelling(rest, stamps.ranks, repairs), stamps, column.name)


def filled_down(column: Column) -> Column:
    """Merged cells, and a pivot table's labels, stand only in the first of their rows."""
    above = np.maximum.accumulate(np.where(column.blank, 0, np.arange(len(column.blank))))
    return column.take(above)


def _mostly(sample: Sequence[str], test: Callable[[str], object]) -> bool:
    return sum(bool(test(text)) for text in sample) > len(sample) / 2


def _holds_dates(column: Column) -> bool:
    if pa.types.is_timestamp(column.cells.type):
        return not column.blank.all()
    # A first look at a few cells keeps a file of thousands of columns quick.
    return column.is_text and any(map(looks_like_date, column.sample(5))) and _mostly(column.sample(), looks_like_date)


def _holds_full_dates(column: Column) -> bool:
    return _holds_dates(column) and _part(column) != "year"


def _part(column: Column) -> str | None:
    return next((part for part, names in words.PARTS.items() if words.key(column.name) in names), None)


def _time_columns(table: Table, options: ReadOptions) -> list[Column]:
    taken = {table.find(name) for name in (*options.target, *options.id, *options.known)}
    free = [column for column in table.columns if column not in taken and not column.blank.all()]
    parts = {part: column for column in reversed(free) if (part := _part(column))}
    dated = [column for column in free if _holds_dates(column)]
    dated += [column for column in free if words.key(column.name) in words.DATES and column not in dated]
    if dated and dated != [parts.get("year")]:
        day = _only_dates(table, dated)
        clocks = [column for column in free if column.is_text and _mostly(column.sample(9), looks_like_clock)]
        hours = [parts[part] for part in ("hour", "minute") if part in parts and "hour" in parts]
        return [day] if not (clocks or hours) or _has_clock_times(table, day) else [day, *(clocks[:1] or hours)]
    if "year" in parts:
        finer = next(
            (kind for kind in (("month", "day"), ("week",), ("month",), ("quarter",)) if set(kind) <= set(parts)),
            (),
        )
        if "day" in finer and not _mostly(parts["day"].sample(), str.isdecimal):
            finer = ("month",)
        clock = ("hour", "minute") if "day" in finer and "hour" in parts else ()
        return [parts[part] for part in ("year", *finer, *clock) if part in parts]
    named = [one for one in free if words.key(one.name) in words.TIMES or set(words.words_in(one.name)) & words.DATES]
    if len(named) > 1:
        named = [column for column in named if words.key(column.name) in words.STEPS] or named
    if named:
        return [_only_dates(table, named)]
    if len(table.columns) > 1 and free and free[0] is table.columns[0] and _counts_up(free[0]):
        return free[:1]
    if len(table.columns) == 1 and _mostly(table.columns[0].sample(), looks_like_number):
        return []
    raise InputError(
        f"Found no column of dates in {table.name}. Name it with --time; the columns are: "
        f"{listing((column.name for column in table.columns), 20)}."
    )


def _has_clock_times(table: Table, column: Column) -> bool:
    ticks = read_stamps(table, column, "dmy", even=False).ticks
    return bool((ticks[ticks != NONE] % DAY).any())


def _counts_up(column: Column) -> bool:
    texts = [re.sub(STEP_LABEL, r"\1", text) for text in column.texts]
    numbers = np.sort([int(text) for text in texts if re.fullmatch(r"\d{1,18}", text)])
    steps = np.diff(numbers)
    return len(numbers) > max(2, 0.9 * len(texts) - 1) and bool((steps == steps.min()).mean() > 0.6)


def _only_dates(table: Table, columns: list[Column]) -> Column:
    """Of several, the one that is called so, or the one that the others merely repeat or round."""
    for names in ({"ds"}, words.DATES):
        called = [column for column in columns if words.key(column.name) in names]
        if called:
            columns = called
            break
    if len(columns) == 1:
        return columns[0]
    finest = max(columns, key=lambda column: len(column.distinct[1]))
    count = len(finest.distinct[1])
    others = [column for column in columns if column is not finest]
    if all(len(one.distinct[1]) < count / 2 and len(groups([finest, one], len(table))[1]) == count for one in others):
        return finest
    raise InputError(
        f"{table.name} has several columns of dates: {listing(one.name for one in columns)}. Choose one with --time."
    )


def _joined(table: Table, parts: list[Column]) -> Column:
    """One column of written dates from year, month and day columns, or from a date and a time of day."""
    name = ",".join(column.name for column in parts)
    if parts[0].blank.any() and not parts[0].blank[0]:
        parts = [filled_down(parts[0]), *parts[1:]]
    codes, first = groups(parts, len(table))
    kinds = [_part(column) for column in parts]
    if kinds[0] is None and _mostly(parts[0].sample(), re.compile(r"\d{4}").fullmatch):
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


def _unpivoted(table: Table, options: ReadOptions, repairs: list[str]) -> Table:
    """A row for each cell, if the headers are dates, months, quarters or years."""
    kinds: dict[str, Callable[[str], object]] = {
        "date": looks_like_date,
        "year": re.compile(r"(?i)(fy\s*)?(1[7-9]|20|21)\d\d").fullmatch,
        "quarter": re.compile(_QUARTER).fullmatch,
        "step": re.compile(STEP_LABEL).fullmatch,
        "month": lambda name: words.month_number(words.key(name)),
    }
    if len(table.columns) < 4 or any(map(_holds_full_dates, table.columns[:3])):
        return table
    for kind in kinds:
        test = kinds[kind]
        across = [column for column in table.columns if test(column.name)]
        labels = [one for one in table.columns if not test(one.name) and not words.TOTAL.search(one.name)]
        timed = any(words.key(one.name) in words.DATES | words.STEPS - {"index"} for one in labels)
        if len(across) >= max(3, len(labels) / 2) and not timed and not any(map(_holds_full_dates, labels)):
            break
    else:
        return table
    totals = np.zeros(len(table), bool)
    for column in labels:
        totals |= np.array([bool(words.TOTAL.fullmatch(re.sub(r"(?i)^grand |:$", "", text))) for text in column.texts])[
            column.distinct[0]
        ]
    if totals.any():
        repairs.append(f"Skipped the totals in {table.name} ({table.rows_named(totals)}).")
    limits.check_limit(len(table) * len(across), limits.MAX_ROWS, "values", table.name)
    rows, places = np.divmod(np.flatnonzero(np.repeat(~totals, len(across))), len(across))
    values = [column.cells for column in across]
    if any(column.is_text for column in across):
        values = [
            one.cells if one.is_text else Column.of_series("", one.cells.to_pandas().astype(object)).cells
            for one in across
        ]
    else:
        values = [pc.cast(cells, pa.float64(), safe=False) for cells in values]
    cells = pa.concat_arrays(values).take(places * len(table) + rows)
    heads = pa.array([column.name for column in across], pa.large_string()).take(places)
    target = options.target[0] if len(options.target) == 1 and not table.find(options.target[0]) else "value"
    repairs.append(f"Read the columns {across[0].name!r} to {across[-1].name!r} of {table.name} as its times.")
    columns = [*(column.take(rows) for column in labels), Column(kind, heads), Column(target, cells)]
    return replace(table, columns=columns, row_numbers=table.row_numbers[rows])


def _not_data(table: Table, time: Column, stamps: Stamps, parts: list[Column], repairs: list[str]) -> np.ndarray:
    """Totals, footers, comments and repeated headers. Any other row without a time stops the reading."""
    undated = stamps.unreadable
    if not undated.any():
        return undated
    last = -1 if undated.all() else len(table) - 1 - int(undated[::-1].argmin())
    totals = np.zeros(len(table), bool)
    for row in np.flatnonzero(undated).tolist():
        written = " ".join(part.text(row) for part in parts).strip()
        others = {column: column.text(row) for column in table.columns[:50] if column not in parts}
        numbers = [column for column, text in others.items() if looks_like_number(text)]
        totals[row] = any(words.TOTAL.search(text) for text in (written, *others.values())) or (
            not written and any(_is_the_sum(table, column, row, undated) for column in numbers)
        )
        prose = written.startswith("#") or (row > last and written and not re.search(r"\d", written))
        heading = words.key(written) == words.key(time.name)
        if last < 0 or not (totals[row] or not numbers or prose or heading):
            fault = f"cannot read {written[:60]!r} in {time.name!r} as a time" if written else f"{time.name!r} is empty"
            raise InputError(
                f"{table.place(row)}: {fault}. Write it like 2024-03-31, remove the row, or name another column "
                "with --time."
            )
    for rows, what in ((totals, "the totals"), (undated & ~totals, "text that is not data")):
        if rows.any():
            repairs.append(f"Skipped {what} in {table.name} ({table.rows_named(rows)}).")
    return undated


def _is_the_sum(table: Table, column: Column, row: int, undated: np.ndarray) -> bool:
    values = Numbers(table, None, []).read(column, strict=False)
    return bool(np.isclose(np.nansum(values[~undated]), values[row], rtol=1e-4))
