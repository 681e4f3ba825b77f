"""Turns an LLM's reading into edits, and checks them against the data and against other notes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from agentsf.agents.notes.reader import EditCells, Reading, Situation
from agentsf.core.calendar import DAY
from agentsf.core.edits import Edit, Event
from agentsf.core.errors import InputError
from agentsf.core.options.reading import ReadOptions
from agentsf.core.series import Panel, Series
from agentsf.data.iso import time_text
from agentsf.events.apply import Change
from agentsf.events.names import SeriesNames
from agentsf.events.notes_file import grid_of, read_notes
from agentsf.events.placing import with_edits


class Refused(Exception):
    """A note changes nothing. The message says why."""


def edits_of(reading: Reading | None, situation: Situation, horizon: int, known: int) -> list[Edit]:
    """They go through the notes file's own reader, so that saving them and reading them back changes nothing."""
    if reading is None:
        raise Refused("The LLM's reply could not be read.")
    if reading.question:
        raise Refused(f"The LLM asks: {reading.question}")
    if reading.cannot or not (reading.edits or reading.cancels or reading.contradicts):
        raise Refused(f"The LLM cannot express it: {reading.cannot or 'it found nothing that bears on these series.'}")
    try:
        edits = [replace(_edit(cells, situation.panel), known=known) for cells in reading.edits]
        panel = with_edits(situation.panel, edits, horizon, forecasting=True)
    except InputError as error:
        raise Refused(f"The LLM's reading cannot be used: {str(error).partition(': ')[2]}") from None
    placed = [(series, event) for series in panel.series for event in series.events]
    if edits and not placed:
        raise Refused("It falls on no date of the data or the forecast.")
    for series, event in placed:
        if event.effect and event.effect.form == "ignore" and event.rows[0] >= len(series):
            raise Refused("The LLM's reading cannot be used: it ignores rows that are still to come.")
    return edits


def contradiction(panel: Panel, edits: Sequence[Edit], others: Sequence[Edit], horizon: int) -> Edit | None:
    """One of the `others` that cannot hold together with `edits` on some row."""
    own = set(edits)
    for series in with_edits(panel, [*edits, *others], horizon, forecasting=True).series:
        stated = [event for event in series.events if event.effect and event.rows]
        for mine in (event for event in stated if event.edit in own):
            for theirs in (event for event in stated if event.edit not in own):
                if _clash(mine, theirs) or _clash(theirs, mine):
                    return theirs.edit
    return None


def doubt(series: Series, event: Event) -> str:
    """Why the recorded values belie what an edit says of the past, if they do."""
    past = event.indices[event.indices < len(series)]
    if not (event.effect and len(past)) or event.covers:
        return ""
    change, values = Change.of(event).only(event.indices < len(series)), series.values[past]
    held = change.on(values)
    if (change.form in ("floor", "ceiling") or not held.any()) and (off := np.abs(held - values) > 0).any():
        return f"{series.id} has {values[off][0]:,.10g} on {time_text(series.times, past[off][0])}"
    return ""


def _edit(cells: EditCells, panel: Panel) -> Edit:
    grid, names = grid_of(panel), SeriesNames(panel)
    row = {"date": cells.date, "end": cells.end, "on": cells.on, "effect": cells.effect, "note": cells.what or "Note"}
    [edit] = read_notes(pd.DataFrame([row]), ReadOptions(decimal="point", date_order="ymd"), panel, [])
    if grid.spacing >= DAY and (edit.start % DAY or (edit.stop or 0) % DAY):
        raise Refused(f"It is about part of a day, and the data is {grid.label}.")
    if edit.effect and edit.effect.like:
        edit = replace(edit, stop=edit.stop if cells.end else None)
    column = next((column for column in names.labels if names.find([(column, cells.series)])), "unique_id")
    about = ((column, cells.series),) if cells.series else ()
    return replace(edit, about=about, source="free text", place="a note", names_a_row=False)  # in words, a day is a day


def _clash(first: Event, second: Event) -> bool:
    """Whether `first` fixes or bounds a whole row where `second` would take it elsewhere."""
    one, other = Change.of(first), Change.of(second)
    one = one.only(np.isin(one.rows, other.rows[other.covers == 1]) & (one.covers == 1))
    other = other.only(np.isin(other.rows, one.rows))
    if one.form == "value" and other.form in ("value", "floor", "ceiling"):
        return bool(
            (other.on(one.sizes) != one.sizes).any() and (other.form == "value" or len(other.rows) == len(second.rows))
        )
    if one.form == "value" and other.form == "amount":  # an order on a closed day, but not a standing one
        return bool(len(other.rows) == len(second.rows) and ((one.sizes == 0) & (other.sizes > 0)).any())
    return one.form == "ceiling" and other.form == "floor" and bool((one.sizes < other.sizes).any())
