"""Chooses among tables that stand one under another, each with its own header."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from agentsf.core.errors import InputError
from agentsf.core.wording import listing
from agentsf.data import words
from agentsf.data.date_text import looks_like_date
from agentsf.data.header import Rows, holds_series, is_header
from agentsf.data.table import Table

_TOP_ROWS, _MOST_BLOCKS = 12, 300


def one_table(table: Table, header: int, targets: Sequence[str], repairs: list[str]) -> tuple[Table, int]:
    """The rows of the table that has the `targets`, with the titles above it, and which of those is its header."""
    first = table.columns[0].cells
    empty = np.logical_and.reduce([column.blank for column in table.columns])
    apart = empty | pc.fill_null(pc.match_substring_regex(first, r"^#([\s-]|$)"), False).to_numpy(zero_copy_only=False)
    lone = np.sum([~column.blank for column in table.columns[:30]], axis=0, dtype=np.int8) == 1
    titles = apart | (lone & (len(table.columns) > 1) & ~lone[header])
    again = pc.fill_null(pc.equal(first, first[header]), False).to_numpy(zero_copy_only=False)
    starts = np.flatnonzero(~titles & (np.roll(titles, 1) | again))
    tops = {header: _top(table, header, titles)}
    for start in starts[starts > header + 1][:_MOST_BLOCKS].tolist():
        if is_header(top := _top(table, start, titles)) and _keys(top) != _keys(tops[max(tops)]):
            tops[start] = top
    if len(tops) == 1:
        return table, header

    timed = [start for start, top in tops.items() if holds_series(top)] or list(tops)
    chosen = [start for start in timed if {words.key(name) for name in targets} <= set(_keys(tops[start]))]
    if len(timed) > 1 and len(chosen) != 1:
        own = [_own_name(tops[start], [tops[other] for other in timed if other != start]) for start in timed]
        choices = [f"{name!r} (row {table.row_numbers[start]})" for start, name in zip(timed, own, strict=True)]
        way_out = (
            "Choose one with --target and the name of its column" if all(own) else "Keep one, by deleting the rest"
        )
        raise InputError(f"{table.name} holds several tables, one under another. {way_out}: {listing(choices, 20)}.")
    start = (chosen or timed)[0]
    repairs.append(f"{table.name} holds {len(tops)} tables. Read the one at row {table.row_numbers[start]}.")
    data = np.flatnonzero(~titles)
    begin = 0 if start == header else int(data[data < start][-1]) + 1
    end = int(data[data < min((other for other in tops if other > start), default=len(table))][-1]) + 1
    table = table.take(np.arange(begin, end))
    if any(map(looks_like_date, tops[start][0])) and _keys(tops[start])[0] in map(words.key, targets):
        # With times across the header, its first cell names the numbers, and not the labels under it.
        corner = table.columns[0]
        cells = pc.if_else(np.arange(len(table)) == start - begin, "id", corner.cells)
        table = replace(table, columns=[replace(corner, cells=cells), *table.columns[1:]])
    return table, start - begin


def _top(table: Table, start: int, titles: np.ndarray) -> Rows:
    rows = [row for row in range(start, min(start + _TOP_ROWS, len(table))) if row == start or not titles[row]]
    unbroken = [row for count, row in enumerate(rows) if row - rows[min(count, 1)] == max(count - 1, 0)]
    return [[column.text(row) for column in table.columns[:30]] for row in unbroken]


def _keys(top: Rows) -> list[str]:
    return [words.key(cell) for cell in top[0] if cell]


def _own_name(top: Rows, others: Sequence[Rows]) -> str:
    """Its last column that no other table has."""
    taken = {key for other in others for key in _keys(other)}
    return next((cell for cell in reversed(top[0]) if cell and words.key(cell) not in taken), "")
