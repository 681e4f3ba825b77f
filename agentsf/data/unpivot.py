"""Turns a table with its times across the header into one with a row for each cell."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agentsf.core.options.reading import ReadOptions
from agentsf.data import limits, words
from agentsf.data.date_text import looks_like_date
from agentsf.data.dates import STEP_LABEL
from agentsf.data.table import Column, Table
from agentsf.data.time_columns import holds_full_dates

_QUARTER = r"(?i)(?:q|qtr|quarter|t)\s*([1-4])"

_YEAR = r"(?<!\d)(?:1[7-9]|20|21)\d\d(?!\d)"


def unpivoted(table: Table, options: ReadOptions, repairs: list[str]) -> Table:
    """A row for each cell, if the headers are dates, months, quarters or years."""
    kinds: dict[str, Callable[[str], object]] = {
        "date": looks_like_date,
        "year": re.compile(rf"(?i)(fy\s*)?{_YEAR}").fullmatch,
        "quarter": re.compile(_QUARTER).fullmatch,
        "step": re.compile(STEP_LABEL).fullmatch,
        "month": lambda name: words.month_number(words.key(name)),
    }
    if len(table.columns) < 4 or any(map(holds_full_dates, table.columns[:3])):
        return table
    bare = _bare_times(table.columns)
    for kind in kinds:
        test = kinds[kind]
        heads = {column: head for column in table.columns if test(head := bare.get(column, column.name))}
        across = list(heads)
        labels = [column for column in table.columns if column not in heads and not words.TOTAL.search(column.name)]
        timed = any(words.key(column.name) in words.DATES | words.STEPS - {"index"} for column in labels)
        if len(across) >= max(3, len(labels) / 2) and not timed and not any(map(holds_full_dates, labels)):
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
    footers = np.logical_and.reduce([column.blank for column in across]) & np.any(
        [column.blank for column in labels], axis=0
    )
    limits.check_limit(len(table) * len(across), limits.MAX_ROWS, "values", table.name)
    rows, places = np.divmod(np.flatnonzero(np.repeat(~totals & ~footers, len(across))), len(across))
    values = [column.cells for column in across]
    if any(column.is_text for column in across):
        values = [
            column.cells if column.is_text else Column.of_series("", column.cells.to_pandas().astype(object)).cells
            for column in across
        ]
    else:
        values = [pc.cast(cells, pa.float64(), safe=False) for cells in values]
    cells = pa.concat_arrays(values).take(places * len(table) + rows)
    times = pa.array(list(heads.values()), pa.large_string()).take(places)
    target = options.target[0] if len(options.target) == 1 and not table.find(options.target[0]) else "value"
    repairs.append(f"Read the columns {across[0].name!r} to {across[-1].name!r} of {table.name} as its times.")
    columns = [*(column.take(rows) for column in labels), Column(kind, times), Column(target, cells)]
    return replace(table, columns=columns, row_numbers=table.row_numbers[rows])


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
