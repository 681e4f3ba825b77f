"""Gives each series the edits that concern it, as events on its own rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from agentsf.core.calendar import DAY, Grid, Monthly, Steps, to_ticks
from agentsf.core.edits import ALWAYS, Edit, Event, Sorting
from agentsf.core.errors import InputError
from agentsf.core.options.reading import ForecastReadOptions
from agentsf.core.series import Panel, Series, Window
from agentsf.core.wording import counted, listing
from agentsf.data import limits
from agentsf.data.periods import covered, dated_by_its_end, is_coarse
from agentsf.events.calendar.holidays import holiday_edits, region_named, regional_hint
from agentsf.events.listing.rows import Listed, Listing, listed_among
from agentsf.events.names import SeriesNames, with_new_series
from agentsf.events.notes_file import grid_of, read_notes
from agentsf.events.recurrence import names_months, stretches


def with_notes(panel: Panel, options: ForecastReadOptions, horizon: int, *, forecasting: bool = False) -> Panel:
    """The panel with --notes and --holidays on it. A series that only a note names exists only when `forecasting`."""
    region = None if options.holidays in ("auto", "none") else region_named(options.holidays)
    if isinstance(grid_of(panel), Steps) and (region or options.note):
        raise InputError("--holidays and --note need dates, and the data has step numbers. Use --notes instead.")
    for text in options.note:
        limits.check_limit(len(text), limits.MAX_NOTE_LENGTH, "characters", "--note", "Shorten it.")
    if not (options.notes or region):
        return panel
    repairs = list(panel.repairs)
    notes = [
        note
        for number, source in enumerate(options.notes, start=1)
        for note in read_notes(source, options, panel, repairs, horizon, f"file {number}")
    ]
    limits.check_limit(len(notes), limits.MAX_NOTES, "notes", "--notes")
    holidays = holiday_edits(region, *years_of(panel.series, horizon)) if region else []
    repairs += regional_hint(region, years_of(panel.series, horizon)[1]) if region else []
    panel = with_edits(panel, [*notes, *holidays], horizon, forecasting=forecasting)
    used = {event.edit for events in {id(s.events): s.events for s in panel.series}.values() for event in events}
    used.update(listed_among(panel.edits))  # a listing may well run for longer than the data
    if outside := [f"{note.text[:40]!r} ({note.place})" for note in notes if note not in used]:
        repairs.append(
            f"{counted(len(outside), 'note')} left out, as outside the data and this forecast: {listing(outside)}."
        )
    for calendar in dict.fromkeys(series.grid for series in panel.series):
        if is_coarse(calendar) and not isinstance(calendar, Monthly):
            edge = "ends" if dated_by_its_end(calendar) else "starts"
            repairs.append(f"For notes and holidays, a row ({calendar.label}) is the period that {edge} on its date.")
    return replace(panel, repairs=repairs)


def with_edits(panel: Panel, edits: Sequence[Edit], horizon: int, *, forecasting: bool = False) -> Panel:
    """The panel with these edits in place of any that it had."""
    edits, size = list(dict.fromkeys(edits)), len(panel.series)
    panel = with_new_series(panel, edits)
    names, own, listed = SeriesNames(panel), defaultdict(list), listed_among(edits)
    aimed, apart = defaultdict[int | None, list[int]](list), set(map(id, listed))
    for row, edit in enumerate(listed):
        for number in names.concerned(edit) if edit.about else [None]:
            aimed[number].append(row)
    notes = [edit for edit in edits if id(edit) not in apart]
    for edit in notes:
        for number in names.concerned(edit) if edit.about else ():
            own[number].append(edit)
    shared, for_all = [edit for edit in notes if not edit.about], np.array(aimed[None], np.int64)
    listing_on = cache(lambda grid: Listing(listed, grid, panel.sorting))

    @cache
    def common(calendar: frozenset[Edit] | None, grid: Grid, first: int, length: int) -> tuple[Event, ...]:
        kept = [edit for edit in shared if calendar is None or not edit.is_calendar or edit in calendar]
        return place(kept, grid, first, length, horizon)

    placed = []
    for number, series in enumerate(panel.series):
        layout = (series.grid, first_slot(series), len(series))
        events = common(panel.calendars.get(series.id), *layout) + place(own.get(number, ()), *layout, horizon)
        members = np.union1d(for_all, aimed[number]) if number in aimed else for_all
        as_events = partial(place, calendar=series.grid, first=layout[1], length=len(series), horizon=horizon)
        rows = Listed(listing_on(series.grid), members, *layout[1:], as_events) if len(members) else None
        placed.append(replace(series, events=events, listed=rows))
    for number, mine in own.items():
        if followed := [names.followed(edit, number) for edit in mine if edit.effect and edit.effect.like]:
            placed[number] = replace(placed[number], like=replace(placed[followed[-1]], like=None))
    if forecasting:
        return replace(panel, series=placed, edits=edits)
    ids = None if panel.id_columns is None else panel.id_columns[:size]
    return replace(panel, series=placed[:size], id_columns=ids, edits=edits)


def with_sorting(panel: Panel, sorting: Sorting, horizon: int) -> Panel:
    """The panel with its listed rows sorted into these kinds."""
    return with_edits(replace(panel, sorting=sorting), panel.edits, horizon, forecasting=True)


def recut(panel: Panel, windows: Sequence[Window]) -> list[Window]:
    """The same windows, with the panel's edits."""
    by_id = {series.id: series for series in panel.series}
    return [by_id[window.id].window(window.origin, window.horizon) for window in windows]


def place(edits: Sequence[Edit], calendar: Grid, first: int, length: int, horizon: int) -> tuple[Event, ...]:
    """An event for each edit that touches a series of `length` rows from the slot `first`, or its forecast."""
    if not edits:
        return ()
    total = length + horizon
    limit = int(calendar.ticks_at(np.array([first + total + 1]))[0]) + 2 * calendar.spacing
    limit += 0 if isinstance(calendar, Steps) else DAY  # the wall clock may be ahead of the calendar
    ticks = [(edit.start, max(limit, edit.start + 1) if edit.stop is None else edit.stop, edit.known) for edit in edits]
    starts, stops, known = np.array(ticks, np.int64).T
    touched = covered(calendar, starts, stops, np.array([edit.names_a_row for edit in edits]))
    moments = np.where(known == ALWAYS, starts, known)
    # A backtest sees a note once the row in which it became known is past. The real forecast sees all.
    seen = np.where(known == ALWAYS, 0, np.clip(covered(calendar, moments - 1, moments).stop - first, 0, length))
    events = []
    for edit, begins, ends, known_from, edges in zip(
        edits, (touched.first - first).tolist(), (touched.stop - first).tolist(), seen.tolist(), touched.ends.tolist(),
        strict=True,
    ):  # fmt: skip
        rows: range | tuple[int, ...] = range(max(begins, 0), min(ends, total))
        covers: tuple[float, ...] = ()
        lasts = 1.0 if edit.on else edges[0] if ends - begins == 1 else max(ends - begins - 2, 0) + sum(edges)
        if rows and edit.on:
            rows, covers = _recurring(edit, calendar, first, total, min(edit.stop or limit, limit))
        elif edges != [1, 1]:
            covers = tuple(edges[0] if row == begins else edges[1] if row == ends - 1 else 1.0 for row in rows)
        if rows or (edit.effect and edit.effect.like):  # before its launch, a new series is 0
            events.append(Event(edit, rows, known_from, covers, (begins, ends - 1), lasts))
    return tuple(events)


def after_the_end(series: Sequence[Series]) -> int:
    """The `known` of an edit that is made for the real forecast: a midnight that no backtest reaches."""
    return max((int(to_ticks(member.times[-1:])[0]) + member.grid.spacing) // DAY for member in series) * DAY + DAY


def first_slot(series: Series) -> int:
    return int(series.grid.floor(series.grid.ticks(series.times[:1]))[0])


def years_of(series: Sequence[Series], horizon: int) -> tuple[int, int]:
    """The first year of the data, and the last of its forecast."""
    latest = {member.calendar: member.times[-1] for member in sorted(series, key=lambda member: member.times[-1])}
    last = max(calendar.after(end, horizon)[-1].year for calendar, end in latest.items())
    return min(member.times[0].year for member in series), last


def _recurring(
    edit: Edit, calendar: Grid, first: int, total: int, stop: int
) -> tuple[tuple[int, ...], tuple[float, ...]]:
    """Its rows, and how much of each its occurrences take up together."""
    touched = covered(calendar, *stretches(edit.on, edit.start, stop))
    covers = np.zeros(total)
    for begins, ends, edges in zip(touched.first - first, touched.stop - first, touched.ends, strict=True):
        # An occurrence lasts a day at most, so it lies in one period or fills whole rows.
        covers[max(begins, 0) : max(ends, 0)] += edges[0]
    rows = np.flatnonzero(covers)
    is_whole = names_months(edit.on) or (covers[rows] > 1 - 1e-9).all()
    return tuple(rows.tolist()), () if is_whole else tuple(np.minimum(covers[rows], 1).tolist())
