"""Says what changed since an earlier forecast, and why.

Three steps lead from that forecast to this one: new data, then today's notes, then today's settings. Where more than
one of these changed, the forecasts in between are made, with no LLM.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from agentsf.core.calendar import DAY, to_ticks
from agentsf.core.errors import AgentsfError, InputError
from agentsf.core.method_table import METHODS
from agentsf.core.options.base import flag
from agentsf.core.options.hybrid import AUTO
from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel
from agentsf.data.periods import is_coarse, period_edges
from agentsf.engine.entries import Entry
from agentsf.engine.forecasting import PanelJob
from agentsf.engine.panel_forecast import PanelForecast
from agentsf.engine.workers import Workers
from agentsf.events.notes_file import grid_of, written_end, written_time
from agentsf.events.placing import with_notes
from agentsf.graphs.methods import spec_of
from agentsf.graphs.resources import Resources
from agentsf.runs.store import NOTES
from agentsf.runs.trace import span
from agentsf.scoring.findings import Changes, SeriesChange
from agentsf.scoring.stored import KEY, StoredForecast, on_one_clock
from agentsf.screening.screen import screen

_GROUPS = ("prediction", "hybrid", "neural", "agents", "baselines", "compute")
# The options of reading a file count as data, and what an LLM did counts as notes.
_SETTINGS = {spec.name for name in _GROUPS for spec in fields(getattr(Settings(), name))} - {"level"}
_SETTINGS |= {"holidays", "totals", "method"}
_FILES = ("prompt", "templates", "checkpoint")


def shared_rows(previous: StoredForecast, panel: Panel, horizon: int) -> pd.DataFrame:
    """The earlier forecast's rows that a forecast of `panel` has too, each with its `row` there."""
    future = [series.calendar.after(series.times[-1], horizon) for series in panel.series]
    ids = np.array([series.id for series in panel.series], object)
    now = pd.DataFrame({"series": ids.repeat(horizon), "ds": future[0].append(future[1:])}).reset_index(names="row")
    times = on_one_clock(previous.steps["ds"], now["ds"])
    if times is None or not len(shared := now.merge(previous.steps.assign(ds=times), on=KEY)):
        raise InputError(
            f"Run {previous.run.id}, a forecast of {previous.dataset['name']}, shares no series and date with this "
            "one. Name another with --previous, or leave it out. `agentsf score` compares it with what happened."
        )
    return shared


def changes_since(
    previous: StoredForecast,
    shared: pd.DataFrame,
    result: PanelForecast,
    facts: Mapping[str, Any],
    resources: Resources,
) -> Changes:
    """`facts` are this run's."""
    old_notes, rows = _notes_of(previous, result.panel), shared["row"].to_numpy()
    options = sorted(name for name in _SETTINGS if previous.options.get(name) != facts["options"].get(name))
    rewritten = [
        name
        for name in _FILES
        if name not in options and previous.facts["input_hashes"].get(name) != facts["input_hashes"].get(name)
    ]
    if spec_of(result.entry.method).llm == "always" and previous.facts["llms"] != facts["llms"]:
        options.append("llm")
    differs: dict[Literal["data", "notes", "settings"], bool] = {
        "data": previous.dataset["data_hash"] != facts["datasets"][0]["data_hash"],
        "notes": _as_set(old_notes) != _as_set(result.notes),
        "settings": bool(options or rewritten),
    }

    def with_old_settings(notes: pd.DataFrame) -> np.ndarray:
        if rewritten:
            raise InputError(f"The file that {flag(rewritten[0])} names has changed.")
        return (
            _remade(previous, result, notes, options, resources)
            .reindex(pd.MultiIndex.from_frame(shared[KEY]))
            .to_numpy()
        )

    before, now, unsplit = shared["forecast"].to_numpy(), result.steps["forecast"].to_numpy()[rows], ""
    try:
        after_notes = now
        if differs["settings"]:
            after_notes = with_old_settings(result.notes) if differs["data"] or differs["notes"] else before
        after_data = after_notes
        if differs["notes"]:
            after_data = with_old_settings(old_notes) if differs["data"] else before
    except AgentsfError as error:
        after_data = after_notes = np.full(len(now), np.nan)
        unsplit = str(error)
    else:  # a series that only today's notes name has no forecast under the old ones
        after_data = np.where(np.isnan(after_data), before, after_data)

    steps = np.array([before, now, after_data - before, after_notes - after_data, now - after_notes]).T
    sums = pd.DataFrame(steps).groupby(shared["series"], sort=False).sum(min_count=1)
    each = [_change(str(series), figures) for series, figures in zip(sums.index, sums.to_numpy(), strict=True)]
    ids, old_ids = {window.id for window in result.windows}, set(previous.steps["series"])
    return Changes(
        previous=previous.run.id,
        dates=shared["ds"].nunique(),
        total=_change("total", steps.sum(axis=0)),
        series=sorted(each, key=lambda change: -abs(change.now - change.before)),
        changed=[cause for cause, did in differs.items() if did],
        options=[*options, *rewritten],
        unsplit=unsplit,
        added=sorted(ids - old_ids),
        dropped=sorted(old_ids - ids - {group["id"] for group in previous.groups}),
    )


def _notes_of(previous: StoredForecast, panel: Panel) -> pd.DataFrame:
    """In notes of format 1, an `end` on the date of a week or a month stood for all of that row."""
    notes, grid = previous.table(NOTES), grid_of(panel)
    if previous.facts.get("notes_format", 1) > 1 or not is_coarse(grid):
        return notes
    for row in notes.index[(notes["on"] == "") & (notes["end"] != "onward")]:
        ticks = to_ticks(pd.DatetimeIndex(notes.loc[row, ["date", "end"]]))
        slots = grid.floor(ticks + DAY - 1)
        if (grid.ticks_at(slots) // DAY * DAY == ticks).all():
            start, stop = period_edges(grid, slots + np.arange(2)).tolist()
            whole = [written_time(start, grid), written_end(stop, grid)]
            notes.loc[row, ["date", "end"]] = whole if ticks[0] < ticks[1] else [notes.loc[row, "date"], ""]
    return notes


def _remade(
    previous: StoredForecast, result: PanelForecast, notes: pd.DataFrame, options: Sequence[str], shared: Resources
) -> pd.Series:
    """Today's data, forecast with the earlier run's values of `options` and these notes."""
    if "method" in options and previous.options["method"].lower() not in METHODS:
        raise InputError("The earlier forecast was made by your own method, which its run does not hold.")
    method = previous.options["method"] if "method" in options else result.entry.method
    old = {name: previous.options.get(name) for name in options}
    settings = result.entry.settings.changed({**old, "notes": notes if len(notes) else None, "note": None})
    if spec_of(method).llm == "always" or AUTO in settings.hybrid.tools:
        raise InputError("Making the forecasts in between would take more LLM calls.")
    resources, horizon = shared.varied(settings), result.windows[0].horizon
    panel = with_notes(_as_read(result.panel, settings), settings.reading, horizon, forecasting=True)
    entry = Entry(method=method, name=result.entry.name, label="with the earlier settings", settings=settings)
    with span("forecast in between", "node", {"notes": len(notes)}):
        made = PanelJob(panel, horizon, entry, resources, in_between=True).run(Workers(resources))
    ids = np.array([window.id for window in made.adder.windows], object).repeat(horizon)
    return made.steps["forecast"].set_axis(pd.MultiIndex.from_arrays([ids, made.steps["ds"]], names=KEY))


def _as_read(panel: Panel, settings: Settings) -> Panel:
    """Without its edits, and without the series that only they name, which come last."""
    screening = screen if settings.prediction.outliers == "auto" else None
    read = [member for member in panel.series if not np.isnan(member.values).all()]
    series = [replace(member, events=(), like=None, screen=screening) for member in read]
    ids = None if panel.id_columns is None else panel.id_columns[: len(read)]
    return replace(panel, series=series, id_columns=ids, edits=(), calendars={})


def _as_set(notes: pd.DataFrame) -> set[frozenset[tuple[Any, Any]]]:
    return {frozenset(pair for pair in row.items() if pair[1]) for row in notes.to_dict("records")}


def _change(series: str, figures: np.ndarray) -> SeriesChange:
    before, now, *causes = figures.tolist()
    return SeriesChange(series, before, now, *(None if np.isnan(cause) else cause for cause in causes))
