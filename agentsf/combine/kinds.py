"""Sorts a window's events into kinds, each a mask over its past and future rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from agentsf.core.arrays import Integers, is_flag, is_occasional
from agentsf.core.calendar import cycle_of
from agentsf.core.events import Event
from agentsf.core.series import Series, Window, numeric

ANY_HOLIDAY = "any public holiday"


@dataclass(frozen=True, eq=False)
class Kind:
    key: str
    text: str
    rows: Integers  # rising
    source: str = "note"  # or "holiday", "column" or "free text"
    stated: Sequence[Event] = field(default_factory=tuple)

    @cached_property
    def runs(self) -> tuple[Integers, Integers]:
        """For each row, the number of its occurrence and its place in it."""
        starts = np.append(True, self.rows[1:] > self.rows[:-1] + 1)
        occurrence = np.cumsum(starts) - 1
        return occurrence, self.rows - self.rows[starts][occurrence]


def may_have_events(series: Series) -> bool:
    return bool(series.events) or any(is_flag(column[:50]) for column in numeric(series.known).values())


def kinds_of(window: Window, groups: Mapping[str, str] | None = None) -> list[Kind]:
    """The commonest first. `groups` gives some kinds another's key, so that they count as one."""
    total = window.origin + window.horizon
    events: dict[str, list[Event]] = defaultdict(list)
    for event in window.events:
        if event.rows and event.rows[0] < total:
            if event.source == "holiday":
                events[ANY_HOLIDAY].append(event)
            events[groups.get(event.kind, event.kind) if groups else event.kind].append(event)
    kinds = [
        Kind(
            key=key,
            text=key if key == ANY_HOLIDAY else alike[-1].text,
            rows=np.unique(np.concatenate([np.arange(one.rows.start, min(one.rows.stop, total)) for one in alike])),
            source=alike[-1].source,
            stated=[event for event in alike if event.effect],
        )
        for key, alike in events.items()
    ]
    cycle = cycle_of(window.calendar, window.origin)
    for name, column in numeric(window.known).items():
        if is_flag(column) and is_occasional(column[: window.origin] == 1, cycle):
            kinds.append(Kind(f"column {name}", name, np.flatnonzero(column == 1), "column"))
    return sorted(kinds, key=lambda kind: (-kind.runs[0][-1], kind.key))
