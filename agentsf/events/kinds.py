"""Sorts a window's events into kinds, each with all its past and future rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agentsf.core.arrays import Integers, is_flag, is_occasional
from agentsf.core.calendar import DAY, WEEK, cycle_of
from agentsf.core.edits import Edit, Event
from agentsf.core.series import Series, Window, numeric
from agentsf.events.calendar.occasions import WORKING_DAYS

ANY_HOLIDAY = "any public holiday"
_RESTING = "\0resting"  # ends the key of a kind that is measured as how far it makes a day like a Sunday
ANY_REST = ANY_HOLIDAY + _RESTING


@dataclass(frozen=True, eq=False)
class Kind:
    """Events that are measured together."""

    key: str
    events: Sequence[Event]
    rows: Integers  # rising

    @property
    def is_resting(self) -> bool:
        return self.key.endswith(_RESTING)

    @cached_property
    def runs(self) -> tuple[Integers, Integers]:
        """For each row, the number of its occurrence and its place in it."""
        starts = np.append(True, self.rows[1:] > self.rows[:-1] + 1)
        occurrence = np.cumsum(starts) - 1
        return occurrence, self.rows - self.rows[starts][occurrence]

    @property
    def is_one_off(self) -> bool:
        return len(self.events) == 1 and isinstance(self.events[0].rows, range)


def may_have_events(series: Series) -> bool:
    return bool(series.events) or any(is_flag(column[:50]) for column in numeric(series.known).values())


def keys_of(event: Event, spacing: int) -> tuple[str, ...]:
    """The kinds that it belongs to. Each holiday is measured on top of what all have in common."""
    edit = event.edit
    if not edit.is_calendar:
        return (edit.kind,)
    if spacing >= WEEK or edit == WORKING_DAYS:  # they count among the period's working days instead
        return ()
    own = (edit.kind + _RESTING, edit.kind) if spacing < DAY else (edit.kind,)
    return (ANY_REST, ANY_HOLIDAY, *own) if edit.source == "holiday" else own


def kinds_of(window: Window) -> list[Kind]:
    """Those with an effect still to be measured, the commonest first."""
    total = window.origin + window.horizon
    events: dict[str, list[Event]] = defaultdict(list)
    for event in (*window.events, *flag_events(window)):
        if event.rows and event.rows[0] < total and not event.settles:
            for key in keys_of(event, window.grid.spacing):
                events[key].append(event)
    kinds = []
    for key, alike in events.items():
        if len(alike) > 1 or not alike[0].effect:
            rows = (
                alike[0].indices if len(alike) == 1 else np.unique(np.concatenate([event.indices for event in alike]))
            )
            if not all(event.effect for event in alike):
                kinds.append(Kind(key, alike, rows if rows[-1] < total else rows[rows < total]))
    return sorted(kinds, key=lambda kind: (0 if kind.is_one_off else -kind.runs[0][-1], not kind.is_resting, kind.key))


def flag_events(window: Window) -> list[Event]:
    """A known 0/1 column that is on now and then is an event."""
    cycle = cycle_of(window.calendar, window.origin)
    return [
        Event(Edit(name, 0, None, source="column"), tuple(np.flatnonzero(column == 1).tolist()))
        for name, column in numeric(window.known).items()
        if is_flag(column) and is_occasional(column[: window.origin] == 1, cycle)
    ]
