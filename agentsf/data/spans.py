"""Finds where each series starts and ends."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentsf.core.calendar import Grid
from agentsf.core.errors import InputError
from agentsf.core.wording import counted, listing
from agentsf.data import limits
from agentsf.data.launch import is_long_wait, rows_to_confirm
from agentsf.data.rows import Rows


@dataclass
class SeriesSpan:
    """Where one series lies among the tidy rows, and on its calendar."""

    id: str
    group: int
    target: str
    entries: slice  # from its first value to its last
    first: int
    last: int
    first_origin: int = 0  # how many of its rows it took to settle `first`


def find_spans(rows: Rows, names: Sequence[str], place: str, repairs: list[str]) -> list[SeriesSpan]:
    """A span for each series that has a value, sorted by id."""
    limits.check_limit(len(names) * len(rows.targets), limits.MAX_SERIES, "series", place)
    spans, empty, launched = [], [], []
    for target, cells in rows.targets.items():
        valued, sold = np.flatnonzero(~np.isnan(cells)), np.flatnonzero(~np.isnan(cells) & (cells != 0))
        edges, sales = np.searchsorted(valued, rows.bounds), np.searchsorted(sold, rows.bounds)
        for group, name in enumerate(names):
            id = series_id(name, target, len(rows.targets))
            if edges[group] == edges[group + 1]:
                empty.append(id)
                continue
            start, stop = valued[edges[group]], valued[edges[group + 1] - 1]
            own, last, settled = sold[sales[group] : sales[group + 1]], int(rows.slots[stop]), 0
            if len(own) and is_long_wait(zeros := own[0] - start, rows.calendars[group]):
                settled = rows_to_confirm(zeros, rows.slots[own], last)
            if settled:
                launched.append(f"{id} ({zeros:,})")
                start = own[0]
            spans.append(SeriesSpan(id, group, target, slice(start, stop + 1), int(rows.slots[start]), last, settled))
    if not spans:
        raise InputError(f"{place} has no values in {listing(map(repr, rows.targets))}. Check --target.")
    if rows.transactions:
        ends = last_slots(rows, spans)
        for span in spans:
            span.last = ends[rows.calendars[span.group]]
    if empty:
        repairs.append(f"Left out {counted(len(empty), 'series')} with no values: {listing(empty)}.")
    if launched:
        repairs.append(
            f"Dropped the leading zeros before a launch, in {counted(len(launched), 'series')}: {listing(launched)}."
        )
    return sorted(spans, key=lambda span: span.id)


def series_id(name: str, target: str, targets: int) -> str:
    """`name` is what the id columns make, if there are any."""
    return name if name and targets == 1 else f"{name}/{target}" if name else target


def last_slots(rows: Rows, spans: Sequence[SeriesSpan]) -> dict[Grid, int]:
    """The last slot with a value on each calendar."""
    return {rows.calendars[span.group]: span.last for span in sorted(spans, key=lambda span: span.last)}
