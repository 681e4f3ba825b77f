"""Cuts sheets into pages of plain data, small enough for a browser to open one at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array, runs
from agentsf.core.calendar import WEEK, to_ticks
from agentsf.core.edits import Event
from agentsf.core.method import Forecast
from agentsf.core.series import Series, Window
from agentsf.data.iso import iso_times
from agentsf.report.sheets import Answers, Sheet, Stretch
from agentsf.runs.windows import INDEX, page_name, write_windows

_PAGE_VALUES = 100_000
_SPARE_VALUES = 10_000  # history beyond the usual, shared among a sheet's windows
_MOST_HISTORY = 1_000


def store_sheets(sheets: Sequence[Sheet], folder: Path) -> None:
    """The index is written last, so every page that it names exists."""
    index = []
    for number, sheet in enumerate(sheets):
        history = _history_rows(sheet)
        size = max(
            1,
            _PAGE_VALUES
            // (history + sheet.horizon * (1 + sum(3 + len(own.explained) for own in sheet.answers.values()))),
        )
        starts = []
        for page, first in enumerate(range(0, len(sheet.places), size)):
            content = _page(sheet, slice(first, first + size), history)
            starts += [content["clocks"][clock][-sheet.horizon] for clock in content["clock"]]
            write_windows(folder, page_name(number, page), content)
        index.append(_entry(sheet, size) | {"start": starts})
    write_windows(folder, INDEX, index)


def _history_rows(sheet: Sheet) -> int:
    usual = max(sheet.context, 2 * sheet.horizon)
    return min(max(usual, _SPARE_VALUES // len(sheet.places)), _MOST_HISTORY)


def _entry(sheet: Sheet, page_size: int) -> dict[str, Any]:
    first = sheet.places[0][0]
    return {
        "dataset": sheet.panel.name,
        "target": sheet.panel.target,
        "horizon": sheet.horizon,
        "context": sheet.context,
        "dated": isinstance(first.times, pd.DatetimeIndex),
        "has_truth": sheet.has_truth,
        "page_size": page_size,
        "series": [series.id for series, _ in sheet.places],
        "origin": [origin for _, origin in sheet.places],
        "measure": sheet.measure,
        "remark": sheet.remark,
        "groups": list(sheet.groups),
        "scores": {name: np.ascontiguousarray(values) for name, values in sheet.scores.items()},
    }


def _page(sheet: Sheet, part: slice, history: int) -> dict[str, Any]:
    spans = [(series, max(origin - history, 0), origin + sheet.horizon) for series, origin in sheet.places[part]]
    values = [np.ascontiguousarray(series.values[first:stop]) for series, first, stop in spans]
    clocks, offsets, clock = _clocks(spans)
    return {
        "clocks": clocks,
        "offsets": offsets,
        "clock": clock,
        "values": values,
        "events": {row: _events(*span) for row, span in enumerate(spans) if span[0].events},
        "methods": {name: _method(answers, part) for name, answers in sheet.answers.items()},
        "blocks": None if sheet.blocks is None else _blocks(sheet.blocks, part),
    }


def _blocks(blocks: pd.DataFrame, part: slice) -> dict[str, Any]:
    """The columns of this page's blocks, with the `row` that each belongs to."""
    own = blocks[(blocks.index >= part.start) & (blocks.index < part.stop)]
    columns = {str(name): iso_times(column) if name == "ds" else column.tolist() for name, column in own.items()}
    return {"row": (own.index - part.start).tolist(), **columns}


def _clocks(spans: Sequence[tuple[Series, int, int]]) -> tuple[list[np.ndarray], list[dict[int, str]], list[int]]:
    """The distinct runs of times, which a panel's series mostly share, their offsets, and which one each window has."""
    clocks: list[np.ndarray] = []
    numbers: dict[tuple[bytes, int], int] = {}
    offsets, chosen = [], []
    for series, first, stop in spans:
        raw = series.times.asi8 if isinstance(series.times, pd.DatetimeIndex) else series.times.values
        key = raw[first:stop].tobytes(), id(series.calendar)
        if key not in numbers:
            numbers[key] = len(clocks)
            ahead = [series.future_times] if isinstance(series, Window) else []
            times = series.times[first:stop].append(ahead)
            clocks.append(to_ticks(times))
            offsets.append(_offsets(times))
        chosen.append(numbers[key])
    return clocks, offsets, chosen


def _offsets(times: pd.Index) -> dict[int, str]:
    """By place, the offset from UTC of each time that the wall clock shows twice."""
    if not (isinstance(times, pd.DatetimeIndex) and times.tz):
        return {}
    twice = times.tz_localize(None).tz_localize(times.tz, ambiguous="NaT").isna()
    return {place: times[place].isoformat()[-6:] for place in np.flatnonzero(twice).tolist()}


def _events(series: Series, first: int, stop: int) -> list[tuple[str, int, int, str]]:
    """Each run of rows that a note or holiday takes up: its text, its first and last place, and its source."""
    named = (event for event in series.events if not event.edit.is_calendar or _is_a_holiday_row(series, event))
    near = (event for event in named if event.rows and event.rows[0] < stop and event.rows[-1] >= first)
    return [
        (event.text, start, end, event.edit.source)
        for event in near
        for start, end in runs(event.indices[(event.indices >= first) & (event.indices < stop)] - first)
    ]


def _is_a_holiday_row(series: Series, event: Event) -> bool:
    return event.edit.source == "holiday" and series.grid.spacing < WEEK


def _edits(forecast: Forecast) -> list[Stretch]:
    """Each run of steps that an edit changed."""
    return [
        (
            applied.edit.text,
            first,
            last,
            float(applied.changes[(applied.steps >= first) & (applied.steps <= last)].sum()),
            applied.edit.source,
        )
        for applied in forecast.edits
        if applied.changes.any()
        for first, last in runs(applied.steps)
    ]


def _method(answers: Answers, part: slice) -> dict[str, Any]:
    point = answers.point[part]
    unit = _rounding_unit(point, *(bound[part] for bounds in answers.intervals.values() for bound in bounds))

    def rounded(values: Array, rows: int | slice = slice(None)) -> Array:
        return np.ascontiguousarray(np.rint(values * unit[rows]) / unit[rows])

    given = [(row, forecast) for row, forecast in enumerate(answers.forecasts[part]) if forecast]
    return {
        "point": rounded(point),
        "intervals": {level: [rounded(bound[part]) for bound in bounds] for level, bounds in answers.intervals.items()},
        "quantiles": {percent: rounded(values[part]) for percent, values in answers.quantiles.items()},
        "parts": {
            row: {name: rounded(np.asarray(values), row) for name, values in forecast.parts.items()}
            for row, forecast in given
            if forecast.parts
        },
        "edits": {row: _edits(forecast) for row, forecast in given if forecast.edits}
        | {row: answers.edits[at] for row, at in enumerate(range(len(answers.point))[part]) if at in answers.edits},
        "explained": [(name, rounded(values[part])) for name, values in answers.explained.items()],
        "notes": answers.notes,
        "fallback": {row: forecast.fallback for row, forecast in given if forecast.fallback},
    }


def _rounding_unit(*lines: Array) -> Array:
    """(window, 1) powers of ten that keep four digits of each window's range, and at least two decimals."""
    together = np.concatenate(lines, axis=1)
    spread = np.ptp(together, axis=1)
    size = np.where(spread > 0, spread, np.abs(together[:, 0]) / 1000)
    digits = 3 - np.floor(np.log10(np.where(size > 0, size, 1)))
    return 10.0 ** np.clip(digits, 2, 300)[:, None]
