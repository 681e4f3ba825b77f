"""Gives each series the notes and holidays that concern it, as events on its own rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from agentsf.core.calendar import Grid, Monthly
from agentsf.core.errors import InputError
from agentsf.core.events import Event
from agentsf.core.options.reading import ReadOptions
from agentsf.core.series import Panel, Series
from agentsf.core.wording import counted, listing
from agentsf.data import limits
from agentsf.data.dates import Stamps
from agentsf.data.labels import folded
from agentsf.data.notes import ALWAYS, Note, holiday_notes, read_notes
from agentsf.data.periods import covered, dated_by_its_end, is_coarse
from agentsf.data.table import cell_text


def with_events(panel: Panel, options: ReadOptions, stamps: Stamps, horizon: int) -> Panel:
    """`stamps` are the main file's, whose way of writing dates the notes may share."""
    if options.notes is None and not options.holidays and not options.note:
        return panel
    if not stamps.dated and (options.holidays or options.note):
        raise InputError("--holidays and --note need dates, and the data has step numbers. Use --notes instead.")
    for text in options.note:
        limits.check_limit(len(text), limits.MAX_NOTE_LENGTH, "characters", "--note", "Shorten it.")
    repairs = list(panel.repairs)
    calendars = {_grid(one) for one in panel.series}
    notes = []
    if options.notes is not None:
        id_names = [] if panel.id_columns is None else list(panel.id_columns)
        notes = read_notes(options, stamps, _grid(panel.series[0]).zone, id_names, repairs)
    shared, own = _by_series(panel, notes)
    if options.holidays:
        first = min(one.times[0].year for one in panel.series)
        last = max(one.calendar.after(end, horizon)[-1].year for one, end in _last_of_each_calendar(panel))
        shared += holiday_notes(options.holidays, first, last)

    @cache
    def common(calendar: Grid, first: int, length: int) -> list[tuple[Note, Event]]:
        return list(zip(shared, place_notes(shared, calendar, first, length), strict=True))

    used: set[str] = set()

    def touching(pairs: Sequence[tuple[Note, Event]], rows: int) -> tuple[Event, ...]:
        kept = [(note, event) for note, event in pairs if event.rows and event.rows[0] < rows]
        used.update(note.place for note, _ in kept)
        return tuple(dict.fromkeys(event for _, event in kept))

    common_events = cache(lambda *where: touching(common(*where), where[2] + horizon))
    series = []
    for number, one in enumerate(panel.series):
        where = (_grid(one), first_slot(one), len(one))
        events = common_events(*where)
        if mine := own.get(number):
            events += touching(list(zip(mine, place_notes(mine, *where), strict=True)), len(one) + horizon)
        events += tuple(Event(text, range(0), len(one), source="free text") for text in options.note)
        series.append(replace(one, events=events))

    if outside := [f"{note.text[:40]!r} ({note.place})" for note in notes if note.place not in used]:
        repairs.append(f"{counted(len(outside), 'note')} on no date of the data or the forecast: {listing(outside)}.")
    for calendar in calendars:
        if is_coarse(calendar) and not isinstance(calendar, Monthly):
            edge = "ends" if dated_by_its_end(calendar) else "starts"
            repairs.append(f"For notes and holidays, a row ({calendar.label}) is the period that {edge} on its date.")
    return replace(panel, series=series, repairs=repairs)


def place_notes(notes: Sequence[Note], calendar: Grid, first: int, length: int) -> list[Event]:
    """An event for each note, on a series of `length` rows that starts in the slot `first`."""
    if not notes:
        return []
    ticks = np.array([(note.start, note.stop, note.known) for note in notes], np.int64)
    starts, stops, known = ticks[:, 0], ticks[:, 1], ticks[:, 2]
    rows = covered(calendar, starts, stops)
    moments = np.where(known == ALWAYS, starts, known)
    # A backtest sees a note once the row in which it became known is past. The real forecast sees all.
    seen = np.where(known == ALWAYS, 0, np.clip(covered(calendar, moments - 1, moments).stop - first, 0, length))
    return [
        Event(
            text=note.text,
            rows=range(max(start, 0), stop),
            known_from=known_from,
            effect=note.effect,
            source="note" if note.place else "holiday",
            ends=(ends[0] if start >= 0 else 1.0, ends[1]),
        )
        for note, start, stop, known_from, ends in zip(
            notes,
            (rows.first - first).tolist(),
            (rows.stop - first).tolist(),
            seen.tolist(),
            rows.ends.tolist(),
            strict=True,
        )
    ]


def first_slot(series: Series) -> int:
    return int(_grid(series).floor(_grid(series).ticks(series.times[:1]))[0])


def _grid(series: Series) -> Grid:
    assert isinstance(series.calendar, Grid)
    return series.calendar


def _last_of_each_calendar(panel: Panel) -> list[tuple[Series, object]]:
    latest = {one.calendar: one for one in sorted(panel.series, key=lambda one: one.times[-1])}
    return [(one, one.times[-1]) for one in latest.values()]


def _by_series(panel: Panel, notes: Sequence[Note]) -> tuple[list[Note], dict[int, list[Note]]]:
    """The notes for every series, and those for some, by each one's number."""
    labels = {"unique_id": [one.id for one in panel.series]}
    for name, cells in [] if panel.id_columns is None else panel.id_columns.items():
        labels.setdefault(str(name), [cell_text(cell, exact=True).strip() for cell in cells])
    exact: dict[tuple[str, str], set[int]] = defaultdict(set)
    loose: dict[tuple[str, str], set[int]] = defaultdict(set)
    for name, texts in labels.items() if any(note.about for note in notes) else ():
        for number, text in enumerate(texts):
            exact[name, text].add(number)
            loose[name, folded(text)].add(number)
    own = defaultdict(list)
    for note in notes:
        if note.about:
            numbers = set.intersection(*(exact[name, text] or loose[name, folded(text)] for name, text in note.about))
            if not numbers:
                wanted = "/".join(text for _, text in note.about)
                raise InputError(
                    f"{note.place}: there is no series {wanted[:60]!r}. The series are: "
                    f"{listing(labels['unique_id'], 8)}. Leave the cell empty for all of them."
                )
            for number in numbers:
                own[number].append(note)
    return [note for note in notes if not note.about], own
