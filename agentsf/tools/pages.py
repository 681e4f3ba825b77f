"""A file or a run as a result that stays small, however large they are."""

from collections.abc import Sequence
from textwrap import shorten
from typing import Any, NotRequired

import numpy as np
import pandas as pd
from typing_extensions import TypedDict

from agentsf.core.attention import attention_lines
from agentsf.core.calendar import DAY
from agentsf.core.errors import unknown_name
from agentsf.core.series import Panel, Series
from agentsf.data.iso import iso_times
from agentsf.explain.parts import PREFIX
from agentsf.report.results import plain, rows_of
from agentsf.runs.catalog import StoredRun
from agentsf.runs.store import BLOCKS, FORECAST
from agentsf.scoring.stored import StoredForecast
from agentsf.screening.attention import attention_list

Row = dict[str, Any]

_ROWS, _LINES, _LINE_LENGTH, _SERIES, _LATEST = 50, 40, 500, 10, 14
_FIGURES = ("forecast-lo", "forecast-hi", "forecast-r", PREFIX)
_SCORES = ("label", "mae", "mse", "mase", "coverage", "skill", "windows")


class FilePage(TypedDict):
    """A data file's first series, and what to know about it."""

    target: str
    series_count: int
    series: list[Row]
    how_it_was_read: list[str]
    attention: list[str]


class NextCall(TypedDict):
    """The call that gets the next page, or the result of a run that has not ended."""

    tool: str
    arguments: dict[str, Any]


class RunPage(TypedDict):
    """A part of a run's findings and rows. While its status is "running" it has neither."""

    run: str
    status: str
    command: NotRequired[str]
    findings: NotRequired[list[str]]
    rows: NotRequired[list[Row]]
    row_count: NotRequired[int]
    more: NotRequired[NextCall]
    error: NotRequired[str]
    mae: NotRequired[float | None]  # this and the next two are from `score`
    bias: NotRequired[float | None]
    coverage: NotRequired[float | None]


def file_page(panel: Panel) -> FilePage:
    windows = [series.window(len(series), 1) for series in panel.series]
    return {
        "target": _short(panel.target),
        "series_count": len(panel.series),
        "series": [_described(series) for series in panel.series[:_SERIES]],
        "how_it_was_read": list(map(_short, panel.repairs[:_LINES])),
        "attention": list(map(_short, attention_lines(attention_list(panel, windows))[:_SERIES])),
    }


def run_page(run: StoredRun, series: str | None = None, offset: int = 0, findings_offset: int = 0) -> RunPage:
    facts = run.facts()
    if facts["status"] == "running":  # its tables may be half written
        return running_page(run.id)
    attention = facts.get("attention_lines") or [item["message"] for item in facts.get("attention", ())]
    messages = [*attention, *(item.get("message") or "" for item in facts.get("findings", ()))]
    lines = [line for message in messages for line in message.splitlines()]
    rows = _rows(run, facts, series)
    page: RunPage = {
        "run": run.id,
        "status": facts["status"],
        "command": facts.get("repeat", ""),
        "findings": list(map(_short, lines[findings_offset : findings_offset + _LINES])),
        "rows": _table_page(rows, offset),
        "row_count": len(rows),
    }
    ahead = {"offset": (offset + _ROWS, len(rows)), "findings_offset": (findings_offset + _LINES, len(lines))}
    if more := {name: start for name, (start, count) in ahead.items() if start < count}:
        page["more"] = {"tool": "read_run", "arguments": {"run": run.id, "series": series, **more}}
    if facts.get("error"):
        page["error"] = _short(facts["error"])
    return page


def running_page(run: str) -> RunPage:
    return {"run": run, "status": "running", "more": {"tool": "read_run", "arguments": {"run": run}}}


def score_page(run: StoredRun, scores: pd.DataFrame) -> RunPage:
    mae, bias, coverage = (plain(_cell(scores.attrs[name])) for name in ("mae", "bias", "coverage"))
    page = run_page(run)
    page.update({"mae": mae, "bias": bias, "coverage": coverage, "rows": _table_page(scores), "row_count": len(scores)})
    return page


def _table_page(table: pd.DataFrame, offset: int = 0) -> list[Row]:
    rows = rows_of(table[offset : offset + _ROWS])
    return plain([{name: _cell(value) for name, value in row.items()} for row in rows])


def _rows(run: StoredRun, facts: dict[str, Any], series: str | None) -> pd.DataFrame:
    if not (run.folder / FORECAST).is_file():
        return pd.DataFrame(facts.get("summary", [])).filter(_SCORES)
    stored = StoredForecast(run, facts)
    table = stored.table(BLOCKS if stored.options.get("sum_over") else FORECAST)
    asked = [f"forecast-q-{100 * quantile:g}" for quantile in stored.options.get("quantile", ())]
    figures = [name for name in table if name in asked or name.startswith(_FIGURES)]
    table = table[["forecast-series", "ds", "forecast", *figures]].rename(columns={"forecast-series": "series"})
    if table["ds"].dtype.kind == "M":
        table.insert(2, "day", table["ds"].dt.day_name())
    if series is None:
        return table
    if not (own := table["series"].astype(str) == series).any():
        raise unknown_name("series", series, table["series"].astype(str).unique()[:_ROWS].tolist())
    return table[own]


def _described(series: Series) -> Row:
    first, last = iso_times(series.times[[0, -1]])
    about: Row = {"name": _short(series.id), "interval": series.calendar.label, "first": first, "last": last}
    about |= {"rows": len(series), "latest": _numbers(series.values[-_LATEST:])}
    if isinstance(series.times, pd.DatetimeIndex) and series.grid.spacing <= DAY:
        recent = series.times > series.times[-1] - pd.Timedelta(weeks=8)
        means = pd.Series(series.values[recent]).groupby(series.times[recent].day_name(), sort=False).mean()
        about["last_day"] = series.times[-1].day_name()
        about["mean_by_weekday_over_8_weeks"] = dict(zip(means.index, _numbers(means.to_numpy()), strict=True))
    return about


def _numbers(values: Sequence[float] | np.ndarray) -> list[Any]:
    return plain([_cell(float(value)) for value in values])


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 1) if abs(value) >= 100 else float(f"{value:.4g}")
    return _short(value) if isinstance(value, str) else value


def _short(text: str) -> str:
    return text if len(text) <= _LINE_LENGTH else shorten(text[: 2 * _LINE_LENGTH], _LINE_LENGTH)
