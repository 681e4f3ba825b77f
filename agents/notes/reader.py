"""Asks an LLM to put one note into the cells of a notes file. Each note has a call of its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from agentsf.agents.prompting import Prompter
from agentsf.core.calendar import DAY, WEEK, Monthly
from agentsf.core.edits import Edit
from agentsf.core.series import Panel, Window
from agentsf.core.wording import amount
from agentsf.data.periods import dated_by_its_end, is_coarse
from agentsf.events.names import SeriesNames
from agentsf.events.notes_file import grid_of, notes_table
from agentsf.llm.client import Request
from agentsf.llm.replies import Structured, short_text

_MOST_LISTED = 40
_RECENT_ROWS = 28


class EditCells(BaseModel):
    what: Annotated[str, short_text(60)]
    series: Annotated[str, short_text(60)] = ""
    date: Annotated[str, short_text(16)]
    end: Annotated[str, short_text(16)] = ""
    on: Annotated[str, short_text(50)] = ""
    effect: Annotated[str, short_text(50)]


class Reading(BaseModel):
    edits: list[EditCells] = Field(default=[], max_length=40, json_schema_extra={"maxItems": 12})
    cancels: list[int] = []
    contradicts: list[int] = []
    question: Annotated[str, short_text(200)] = ""
    cannot: Annotated[str, short_text(200)] = ""


@dataclass(frozen=True, eq=False)
class Situation:
    """What the LLM is told of the data. `windows` are its series as they stood on the day of reading."""

    panel: Panel
    windows: Sequence[Window]
    description: str = ""


def reading_request(
    prompter: Prompter, situation: Situation, note: str, earlier: Sequence[Edit] = (), row: Edit | None = None
) -> Request[Reading]:
    """`row` is the row of a notes file that the text is from. Its date is then "today"."""
    panel, windows, grid = situation.panel, situation.windows, grid_of(situation.panel)
    latest = max(windows, key=lambda window: window.times[-1])
    ahead = latest.future_times.tz_localize(None)
    today = pd.Timestamp(row.start, unit="us") if row else ahead[0]
    if is_coarse(grid) and dated_by_its_end(grid) and not row:
        today = latest.times[-1].tz_localize(None) + pd.Timedelta(days=1)
    form = "%A %Y-%m-%d" + " %H:%M" * (grid.spacing < DAY)
    monday = today.normalize() - pd.Timedelta(days=today.dayofweek)
    words = set(re.findall(r"\w+", note.casefold()))
    listed = sorted(windows, key=lambda window: -len(words & set(re.findall(r"\w+", window.id.casefold()))))
    labels = SeriesNames(panel).labels
    past = [event for window in listed[:_MOST_LISTED] for event in window.events if event.edit.source == "note"]
    return prompter.request(
        "notes",
        "Reading notes",
        Structured(Reading),
        note=note,
        about=" ".join(filter(None, (panel.name, panel.target, situation.description or panel.description))),
        interval=grid.label,
        period=_period(situation) if is_coarse(grid) else "",
        today=f"{today:{form}}",
        forecast=[] if row else [f"{time:{form}}" for time in ahead[[0, -1]]],
        weeks=[f"{monday + pd.Timedelta(weeks=n):%Y-%m-%d}" for n in range(-3, 6)] if grid.spacing <= WEEK else [],
        series={window.id: _level(window) for window in sorted(listed[:_MOST_LISTED], key=lambda window: window.id)},
        unlisted=max(len(windows) - _MOST_LISTED, 0),
        groups={name: sorted(set(cells))[:_MOST_LISTED] for name, cells in list(labels.items())[1:] if len(labels) > 2},
        events=list(dict.fromkeys(e.text for e in past if e.rows and e.rows[0] < len(latest)))[-_MOST_LISTED:],
        earlier=[_cells(edit, situation) for edit in earlier],
        row={name: cell for name, cell in _cells(row, situation).items() if name != "what"} if row else None,
    )


def _period(situation: Situation) -> str:
    grid = grid_of(situation.panel)
    if isinstance(grid, Monthly) and grid.months == 1:
        return "a calendar month"
    return f"the period that {'ends' if dated_by_its_end(grid) else 'starts'} on its date"


def _level(window: Window) -> str:
    rows = 3 if is_coarse(window.grid) else max(_RECENT_ROWS, window.calendar.season)
    return amount(float(np.mean(window.filled[-rows:])))


def _cells(edit: Edit, situation: Situation) -> dict[str, str]:
    row = notes_table([edit], grid_of(situation.panel)).iloc[0]
    cells = {"what": edit.text[:200], "series": "/".join(name for _, name in edit.about)}
    return cells | {name: row[name] for name in ("date", "end", "on", "effect")}
