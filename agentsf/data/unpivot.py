"""Turns a table with its times across the header into one with a row for each cell."""

import re
from collections.abc import Callable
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


def unpivoted(table: Table, options: ReadOptions, repairs: list[str]) -> Table:
    """A row for each cell, if the headers are dates, months, quarters or years."""
    kinds: dict[str, Callable[[str], object]] = {
        "date": looks_like_date,
        "year": re.compile(r"(?i)(fy\s*)?(1[7-9]|20|21)\d\d").fullmatch,
        "quarter": re.compile(_QUARTER).fullmatch,
        "step": re.compile(STEP_LABEL).fullmatch,
        "month": lambda name: words.month_number(words.key(name)),
    }
    if len(table.columns) < 4 or any(map(holds_full_dates, table.columns[:3])):
        return table
    for kind in kinds:
        test = kinds[kind]
        across = [column for column in table.columns if test(column.name)]
        labels = [one for one in table.columns if not test(one.name) and not words.TOTAL.search(one.name)]
        timed = any(words.key(one.name) in words.DATES | words.STEPS - {"index"} for one in labels)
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
