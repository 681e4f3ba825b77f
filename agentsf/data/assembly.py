"""Lays tidy rows out as series, with a row for every date of their calendar."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array, Integers
from agentsf.core.calendar import Grid, Steps
from agentsf.core.errors import InputError
from agentsf.core.series import Series
from agentsf.core.wording import counted, listing
from agentsf.data import limits
from agentsf.data.covariates import Covariate
from agentsf.data.future import Ahead
from agentsf.data.iso import time_text
from agentsf.data.rows import Rows
from agentsf.data.spans import SeriesSpan

_LAST_TICK = np.datetime64("9999-01-01", "us").astype(np.int64)


def build_series(
    rows: Rows,
    spans: Sequence[SeriesSpan],
    past: Sequence[Covariate],
    known: Sequence[Covariate],
    future: Sequence[Ahead] | None,
    horizon: int,
    place: str,
) -> list[Series]:
    _check_size(rows, spans, 1 + len(past) + len(known), horizon, place)

    @cache
    def times(calendar: Grid, first: int, last: int) -> pd.Index:
        return calendar.at(np.arange(first, last + 1))

    found = []
    for span in spans:
        length, calendar = span.last - span.first + 1, rows.calendars[span.group]
        onward = slice(*rows.bounds[span.group : span.group + 2])
        places = rows.slots[onward] - span.first
        ahead = {}
        for column in known:
            cells = ahead[column.name] = _spread(places, column.cells[onward], length + horizon)
            if future and column.name in (given := future[span.group]).cells:
                more = _spread(given.slots - span.first, given.cells[column.name], length + horizon)
                np.copyto(cells, more, where=~np.isnan(more) & (np.isnan(cells) | (np.arange(len(cells)) >= length)))
        found.append(
            Series(
                id=span.id,
                values=_spread(places, rows.targets[span.target][onward], length, 0.0 if rows.transactions else np.nan),
                times=times(calendar, span.first, span.last),
                calendar=calendar,
                first_origin=span.first_origin,
                past={column.name: column.shown(_spread(places, column.cells[onward], length)) for column in past},
                known={column.name: column.shown(ahead[column.name]) for column in known},
            )
        )
    return found


def _spread(places: Integers, cells: Array, length: int, absent: float = np.nan) -> Array:
    spread = np.full(length, absent)
    start, stop = np.searchsorted(places, (0, length))
    spread[places[start:stop]] = cells[start:stop]
    return spread


def _check_size(rows: Rows, spans: Sequence[SeriesSpan], columns: int, horizon: int, place: str) -> None:
    total = sum(span.last - span.first + 1 for span in spans)
    longest = max(spans, key=lambda span: span.last - span.first)
    calendar = rows.calendars[longest.group]
    ends = calendar.at(np.array([longest.first, longest.last]))
    way_out = (
        f"It runs from {time_text(ends, 0)} to {time_text(ends, 1)}, {calendar.label}. Check those dates, use a "
        "longer interval with --every, or split the file."
    )
    limits.check_limit(total, limits.MAX_ROWS, "rows once its gaps are filled", place, way_out)
    limits.check_limit(total * columns, limits.MAX_CELLS, "cells once its gaps are filled", place, way_out)
    limits.check_limit(len(spans) * horizon, limits.MAX_ROWS, "rows to forecast", place, "Shorten the horizon.")
    for calendar, last in {rows.calendars[span.group]: span.last for span in spans}.items():
        room = (_LAST_TICK - calendar.ticks_at(np.array([last]))[0]) // calendar.spacing
        if horizon > room and not isinstance(calendar, Steps):
            raise InputError(f"A horizon of {horizon:,} rows, {calendar.label}, runs past the year 9999. Shorten it.")


def describe(series: Sequence[Series], all_zeros: bool) -> list[str]:
    """A line for the calendars, and one for the gaps."""
    labels = Counter(member.calendar.label for member in series)
    shown = [label if len(labels) == 1 else f"{label} ({count:,} series)" for label, count in labels.most_common(5)]
    lines = [f"Calendar: {'; '.join(shown)}."]
    if all_zeros:
        lines.append("A date with no rows counts as 0.")
    ends = [member.times[-1] for member in series]
    latest = {member.calendar: end for member, end in sorted(zip(series, ends, strict=True), key=lambda pair: pair[1])}
    if early := [member for member, end in zip(series, ends, strict=True) if end < latest[member.calendar]]:
        names = listing((f"{member.id} ({time_text(member.times, -1)})" for member in early[:5]), total=len(early))
        lines.append(f"Some series end before the others, and are forecast from their own last date: {names}.")
    gaps = [(member, rows) for member in series if len(rows := np.flatnonzero(np.isnan(member.values)))]
    if gaps:
        total = sum(len(rows) for _, rows in gaps)
        dates = [
            time_text(member.times, row) + (f" in {member.id}" if len(series) > 1 else "")
            for member, rows in gaps[:5]
            for row in rows[:5]
        ]
        where = listing(dates, total=total)
        lines.append(f"Gaps: {counted(total, 'value')} missing, and taken as unknown, not 0: {where}.")
    return lines
