"""Finds the columns that say something of a whole series, such as the state that a region is in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from agentsf.core.errors import InputError
from agentsf.data import words
from agentsf.data.numbers import ParsedNumbers
from agentsf.data.roles import Identity
from agentsf.data.table import Column, Table


def read_attributes(
    table: Table, columns: Sequence[Column], identity: Identity, numbers: ParsedNumbers, totals: Sequence[str]
) -> pd.DataFrame:
    """A row for each of `identity`'s names: the text columns that differ only between series, and those in `totals`."""
    named, count = {words.key(name) for name in totals}, len(identity.names)
    found: dict[str, object] = {}
    for column in columns:
        asked = words.key(column.name) in named
        if not asked and (count == 1 or not column.is_text or not 1 < len(column.distinct[1]) <= count):
            continue
        # A column that is asked for may be filled in on only some of a series' rows.
        rows = np.flatnonzero(~column.blank) if asked else np.arange(len(table))
        codes, first = column.distinct[0], np.empty(count, np.int64)
        first[identity.of_row] = np.arange(len(table))
        first[identity.of_row[rows[::-1]]] = rows[::-1]
        differs = codes[rows] != codes[first][identity.of_row[rows]]
        if asked and differs.any():
            row = int(rows[differs.argmax()])
            series, was = identity.names[identity.of_row[row]], column.text(first[identity.of_row[row]])
            raise InputError(
                f"{table.place(row)}: {column.name!r} changes from {was!r} to {column.text(row)!r}"
                f"{f' within {series!r}' if series else ''}, so --totals cannot tell its group. Give each series one "
                f"value, or add {column.name} to --id to split the series."
            )
        if asked or not (differs.any() or numbers.is_numeric(column)):
            texts = [column.texts[code] for code in codes[first]]
            found[column.name] = texts if column.typed is None else column.typed.iloc[first].reset_index(drop=True)
    return pd.DataFrame(found, index=range(count))
