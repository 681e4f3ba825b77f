"""Turns a table with its times across the header into one with a row for each cell."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agentsf.core.arrays import Array, Mask
from agentsf.core.errors import InputError
from agentsf.core.options.reading import ReadOptions
from agentsf.data import limits, words
from agentsf.data.date_parts import part_of
from agentsf.data.date_text import clock_ticks, looks_like_clock, looks_like_date
from agentsf.data.dates import STEP_LABEL
from agentsf.data.number_text import looks_like_number
from agentsf.data.numbers import ParsedNumbers
from agentsf.data.subtotals import subtotals
from agentsf.data.table import Column, Table
from agentsf.data.time_columns import holds_full_dates

_QUARTER = r"(?i)(?:q|qtr|quarter|t)\s*([1-4])"
_CLOCK = r"(?i:\d\d?(?:(?:[:h]\d\d){1,2}(?: ?[ap]\.?m\.?)?| ?[ap]\.?m\b\.?))"
_HOUR = r"(?i)(?:h|hr|he|hour)[ _]?([0-9]{1,2})"
_YEAR = r"(?<!\d)(?:1[7-9]|20|21)\d\d(?!\d)"


def unpivoted(table: Table, options: ReadOptions, repairs: list[str], *, only_clocks: bool = False) -> Table:
    """A row for each cell, if the headers are times. Its last two columns are those times and the cells."""
    if len(table.columns) < 4:
        return table
    kind, heads = ("hour", clocks) if (clocks := _clocks(table, options)) or only_clocks else _periods(table)
    if not heads:
        return table
    across = list(heads)
    labels = [column for column in table.columns if column not in heads and not words.TOTAL.search(column.name)]
    limits.check_limit(len(table) * len(across), limits.MAX_ROWS, "values", table.name)
    if any(column.is_text for column in across):
        values = [
            column.cells if column.is_text else Column.of_series("", column.cells.to_pandas().astype(object)).cells
            for column in across
        ]
    else:
        values = [pc.cast(column.cells, pa.float64(), safe=False) for column in across]
    named = len(options.target) == 1 and options.target != ("all",) and not table.find(options.target[0])
    cells = Column(options.target[0] if named else "value", pa.concat_arrays(values))
    stacked = replace(table, row_numbers=np.tile(table.row_numbers, len(across)))
    numbers = ParsedNumbers(stacked, options.decimal, []).loosely(cells).reshape(len(across), -1).T

    front = set(table.columns[: table.columns.index(across[0])])
    # A pivot table names the total of each year in the row above its header.
    labels = [column for column in labels if column in front or not re.fullmatch(r"column \d+", column.name)]
    labels = [column for column in labels if not _sums_its_row(table, column, numbers, options)]
    footers = np.logical_and.reduce([column.blank for column in across]) & np.any(
        [column.blank for column in labels], axis=0
    )
    totals = _total_rows(labels, numbers, ~footers, by_sum=kind != "hour")
    if totals.any():
        repairs.append(f"Skipped the totals in {table.name} ({table.rows_named(totals)}).")
    kept = ~totals & ~footers
    for place, column in enumerate(labels):
        outer = any(inner.is_text and not inner.blank[kept].any() for inner in labels[place + 1 :])
        if (
            outer
            and column.blank[kept].any()
            and column.labels_stand_once
            and (totals.any() or column.blank.mean() > 0.3)
        ):
            repairs.append(f"Filled the empty cells of {column.name!r} from the cell above.")
            labels[place] = column.filled_down()
    rows, places = np.divmod(np.flatnonzero(np.repeat(kept, len(across))), len(across))
    times = pa.array(list(heads.values()), pa.large_string()).take(places)
    repairs.append(f"Read the columns {across[0].name!r} to {across[-1].name!r} of {table.name} as its times.")
    columns = [*(column.take(rows) for column in labels), Column(kind, times), cells.take(places * len(table) + rows)]
    return replace(table, columns=columns, row_numbers=table.row_numbers[rows])


def _periods(table: Table) -> tuple[str, dict[Column, str]]:
    """The columns whose headers are dates, months, quarters or years, and which of those they are."""
    kinds: dict[str, Callable[[str], object]] = {
        "date": looks_like_date,
        "year": re.compile(rf"(?i)(fy\s*)?{_YEAR}").fullmatch,
        "quarter": re.compile(_QUARTER).fullmatch,
        "step": re.compile(STEP_LABEL).fullmatch,
        "month": lambda name: words.month_number(words.key(name)),
    }
    if any(map(holds_full_dates, table.columns[:3])):
        return "", {}
    bare = _bare_times(table.columns)
    for kind, test in kinds.items():
        heads = {column: head for column in table.columns if test(head := bare.get(column, column.name))}
        labels = [column for column in table.columns if column not in heads and not words.TOTAL.search(column.name)]
        timed = any(words.key(column.name) in words.DATES | words.STEPS - {"index"} for column in labels)
        if len(heads) >= max(3, len(labels) / 2) and not timed and not any(map(holds_full_dates, labels)):
            return kind, heads
    return "", {}


def _clocks(table: Table, options: ReadOptions) -> dict[Column, str]:
    """The columns whose headers are times of day, beside a date. "kWh 00:00-00:30" goes by its start."""
    starts = {column: found[0] for column in table.columns if (found := re.search(_CLOCK, column.name))}
    heads = {column: start for column, start in starts.items() if looks_like_clock(start)}
    if len({re.sub(rf"{_CLOCK}|\.\d$", "", column.name) for column in heads}) > 1 or any(
        looks_like_date(column.name) for column in heads
    ):
        heads = {}  # two measures, or full dates
    hours = {column: int(found[1]) for column in table.columns if (found := re.fullmatch(_HOUR, column.name))}
    if sorted(hours.values()) in (list(range(24)), list(range(1, 25))):
        heads = {column: f"{hour - min(hours.values())}:00" for column, hour in hours.items()}
    if len(heads) < 3 or any(table.find(name) in heads for name in options.target):
        return {}
    days = [column for column in table.columns if column not in heads]
    if not any(holds_full_dates(day) or part_of(day) == "year" or words.key(day.name) in words.DATES for day in days):
        return {}
    ticks = np.array([clock_ticks(head) or 0 for head in heads.values()])
    if (np.diff(ticks) < 0).sum() == 1 and ticks[-1] <= ticks[0]:
        if ticks[-1]:
            raise InputError(
                f"The times across the header of {table.name} run past midnight, so a row holds parts of two days. "
                "Move those after midnight to the row of their own date, at its start."
            )
        heads[next(reversed(heads))] = "24:00"
    return heads


def _total_rows(labels: Sequence[Column], numbers: Array, data: Mask, by_sum: bool) -> Mask:
    """Rows that are called totals, and `by_sum` those that are. A row that is a day sums no others."""
    totals, marked = np.zeros(len(numbers), bool), np.zeros(len(numbers), bool)
    texts = [column for column in labels if column.is_text and not column.blank.all()]
    if len(texts) > 1 and texts[-1].blank[data].mean() <= 0.6:
        marked = texts[-1].blank & data
    for column in labels:
        rests = [words.TOTAL.sub("", re.sub(r"(?i)^grand |:$", "", text)).strip() for text in column.texts]
        called = np.array([bool(words.TOTAL.search(text)) for text in column.texts])[column.distinct[0]]
        alone, of_a_group = (np.isin(rests, some)[column.distinct[0]] for some in ([""], column.texts))
        totals |= called & (alone | (of_a_group & marked))  # so is "Goods Total" in a pivot table of means
        marked = marked | (called & of_a_group)
    return totals | subtotals(numbers, marked | totals) if by_sum else totals


def _sums_its_row(table: Table, column: Column, numbers: Array, options: ReadOptions) -> bool:
    """As a covariate, the total of a day or a year would tell its first rows of its last."""
    if not column.mostly(looks_like_number) or part_of(column) or words.names_an_id(column.name):
        return False
    totals = np.nan_to_num(ParsedNumbers(table, options.decimal, []).loosely(column))
    return bool(totals.any() and np.allclose(totals, np.nansum(numbers, axis=1), rtol=0.01))


def _bare_times(columns: Sequence[Column]) -> dict[Column, str]:
    """The times in headers that say more: "2019 [YR2019]", "2023 (est.)", "Y2019", "Sales Jan 2024"."""
    years = {column: found for column in columns if len(found := set(re.findall(_YEAR, column.name))) == 1}
    if len(years) < 3 or sum(looks_like_date(column.name) for column in years) > len(years) / 2:
        return {}
    parts = {column: re.split(r"[\s_]+", column.name) for column in years}
    shared = {word for word in set.intersection(*map(set, parts.values())) if not re.search(r"\d", word)}
    rest = {column: " ".join(word for word in some if word not in shared) for column, some in parts.items()}
    if all(map(looks_like_date, rest.values())):
        return rest
    # Beside "2019" and "2020", "Target 2030" is no time, and "2021 (p)" is.
    shapes = {column: re.sub(_YEAR, "#", column.name) for column in years}
    usual = Counter(shapes.values()).most_common(1)[0][0]
    bare = {
        column: min(years[column])
        for column, shape in shapes.items()
        if shape.startswith(usual.partition("#")[0] + "#")
    }
    others = set(years) - set(bare)
    # Two columns for one year are two measures, or finer times in a form that is not read.
    return bare if len(set(bare.values())) == len(bare) and len(others) < 3 else {}
