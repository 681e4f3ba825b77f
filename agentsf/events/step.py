"""The hybrid's events step: effects come out of the history before the tools run, and go back on afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.edits import Applied, Edit, Effect, Event
from agentsf.core.options.prediction import PredictionOptions
from agentsf.core.series import Series, Window
from agentsf.events.apply import Adjusted, Change, smoothed, taken_out
from agentsf.events.calendar.occasions import WORKING_DAYS, counts_working_days
from agentsf.events.calendar.working_days import working_day_change
from agentsf.events.following import following
from agentsf.events.kinds import ANY_HOLIDAY, Kind, may_have_events
from agentsf.events.listing.coming import coming_changes
from agentsf.events.listing.history import without_listed
from agentsf.events.listing.rows import listed_of
from agentsf.events.measure import MeasuredKind, Precedent
from agentsf.events.pooling import Pool

_MOST_COMPARED = 200  # kinds whose text a new note's is compared with


class EventStep:
    """Adjusts windows for their events. Each draws only on its own past, and on `series` up to its own last date."""

    def __init__(self, series: Sequence[Series] = (), options: PredictionOptions | None = None) -> None:
        self._pool = Pool([member for member in series if len(member) and may_have_events(member)])
        self._options = options or PredictionOptions()

    def baseline(self, window: Window) -> Window:
        return self.take_out(window).window

    def take_out(self, screened: Window) -> Adjusted:
        window, listed = without_listed(screened), listed_of(screened)
        if window is screened and not may_have_events(window):
            return Adjusted(window, window, self._options)
        precedent = Precedent(window, self._pool.for_window(window))
        learned = [(kind, precedent.learned[kind.key]) for kind in precedent.kinds if kind.key in precedent.learned]
        measured = [(kind, _measured(kind, found)) for kind, found in learned if found.sizes.any()]
        values = _history(window, precedent, [change for _, change in measured])
        events = window.events if counts_working_days(window.grid.spacing) else ()
        mix = next((event for event in events if event.edit == WORKING_DAYS), None)
        if by_days := mix and working_day_change(window, values):
            values = taken_out([by_days], values)
        flags = {event.text for kind, _ in measured for event in kind.events if event.edit.source == "column"}
        known = {name: column for name, column in window.known.items() if name not in flags}
        shown = window if values is window.values and not flags else replace(window, values=values, known=known)

        records = _Records(window, values)
        for record, changes in coming_changes(listed, window) if listed and listed.effects else ():
            records.add(record, *changes)
        for event in window.events:
            if event.effect and event.effect.like and window.like:
                shown, changes = following(shown, self.take_out(window.like).window, event)
                records.add(Applied(**records.about(event), basis="stated", effect=event.effect), *changes)
            elif event.effect and event.rows and event.rows[0] < window.origin + window.horizon:
                records.add(Applied(**records.about(event), basis="stated", effect=event.effect), Change.of(event))
        if mix and by_days:
            effect = Effect("share", max(by_days.sizes[window.origin :], key=abs))
            records.add(
                Applied(**records.about(mix), basis="precedent", effect=effect, precedents=len(window)), by_days
            )
        records.add_measured(precedent, dict(measured))
        return Adjusted(shown, shown if window.like else screened, self._options, records.changes, records.applied)


class _Records:
    """The changes to one forecast, each credited to the edit that it comes from."""

    def __init__(self, window: Window, history: Array) -> None:
        self._window, self._history_change = window, np.nan_to_num(history - window.values)
        self.changes: list[tuple[Change, int]] = []
        self.applied: list[Applied] = []

    def about(self, event: Event) -> dict[str, Any]:
        origin, rows = self._window.origin, event.indices
        past, steps = rows[rows < origin], rows[(rows >= origin) & (rows < origin + self._window.horizon)] - origin
        return {
            "edit": event.edit,
            "steps": steps,
            "changes": np.zeros(len(steps)),
            "length": event.length,
            "past_rows": len(past),
            "past_change": float(self._history_change[past].sum()),
        }

    def add(self, record: Applied, *changes: Change) -> None:
        origin = self._window.origin
        for change in changes:
            ahead = change.only((change.rows >= origin) & (change.rows < origin + self._window.horizon), origin)
            if len(ahead.rows) and ahead.form != "ignore":
                self.changes.append((ahead, len(self.applied)))
        self.applied.append(record)

    def add_measured(self, precedent: Precedent, changes: Mapping[Kind, Change]) -> None:
        """Each coming event gets its own rows of its kinds' effects. A past kind gets one record, if it had one."""
        origin, coming = self._window.origin, dict[Edit, tuple[Event, list[Kind]]]()
        for kind in precedent.kinds:
            unstated = [event for event in kind.events if not event.effect and _comes(event, self._window)]
            for event in unstated:
                coming.setdefault(event.edit, (event, []))[1].append(kind)
            if not unstated and kind in changes and kind.events[-1].edit.source in ("note", "free text"):
                found = [precedent.learned[kind.key]]
                self.add(Applied(**self.about(kind.events[-1]), **_basis(found, found)))
        credited = {kind: change.rows < origin for kind, change in changes.items()}
        texts = {kind.key: kind.events[-1].text for kind in list(changes)[:_MOST_COMPARED]}
        for event, kinds in coming.values():
            own = []
            for kind in filter(changes.__contains__, kinds):
                mine = np.isin(changes[kind].rows, event.indices) & ~credited[kind]
                credited[kind] |= mine
                own.append(changes[kind].only(mine))
            found = [precedent.learned[kind.key] for kind in kinds if kind.key in precedent.learned]
            near = [] if found else get_close_matches(event.edit.kind, texts, 1, 0.75)
            own_kinds = (kind.key for kind in kinds if not kind.key.startswith(ANY_HOLIDAY))
            basis = _basis(found, [precedent.learned[key] for key in own_kinds if key in precedent.learned])
            self.add(Applied(**self.about(event), **basis, near=texts[near[0]] if near else ""), *own)


def _comes(event: Event, window: Window) -> bool:
    if event.rows[-1] < window.origin:
        return False
    return bool(((event.indices >= window.origin) & (event.indices < window.origin + window.horizon)).any())


def _basis(found: Sequence[MeasuredKind], own: Sequence[MeasuredKind]) -> dict[str, Any]:
    """`own` leaves out what all holidays have in common. One that has nothing else borrows that."""
    if not found:
        return {"basis": "unexplained", "effect": None}
    clear, counted = [learned for learned in found if learned.sizes.any()], (own or found)[-1]
    return {
        "basis": "unclear" if not clear else "precedent" if own else "borrowed",
        "effect": max((kind.effect for kind in clear), key=lambda effect: effect.form == "share", default=None),
        "precedents": counted.dates or (counted.shared.dates if counted.shared else 0),
        "shared_by": counted.shared.series if counted.shared else 0,
    }


def _measured(kind: Kind, learned: MeasuredKind) -> Change:
    """A stated effect stands in for the measured one on its own rows."""
    change = Change(learned.effect.form, kind.rows, learned.sizes, np.ones(len(kind.rows)), learned.doubt)
    stated = [event.indices for event in kind.events if event.effect]
    return change.only(~np.isin(kind.rows, np.concatenate(stated))) if stated else change


def _history(window: Window, precedent: Precedent, measured: Sequence[Change]) -> Array:
    stated = [event for event in window.events if event.effect and event.rows and event.rows[0] < window.origin]
    changes = [*(change for change in measured if (change.rows < window.origin).any()), *map(Change.of, stated)]
    if not changes:
        return window.values
    values, passing = taken_out(changes, window.values), precedent.passing.copy()
    for change in measured:
        passing[change.rows[change.rows < window.origin]] = True
    unknown = np.isnan(window.values)
    values = smoothed(values, np.isnan(values) & ~unknown, passing & ~unknown, precedent.baseline)
    for change in (change for change in changes if change.form in ("floor", "ceiling")):
        rows = change.rows[change.rows < window.origin]  # what a bound held back was at least that far out
        further = np.fmin if change.form == "floor" else np.fmax
        held = rows[np.isnan(taken_out([change], window.values)[rows]) & ~unknown[rows]]
        values[held] = further(values[held], window.values[held])
    return window.values if np.isnan(values).all() else values
