"""What each note did to the forecast, and on what basis."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from agentsf.combine.events import Change
from agentsf.combine.kinds import Kind
from agentsf.combine.precedent import Learned
from agentsf.core.events import Effect
from agentsf.core.findings import Finding
from agentsf.core.series import Window
from agentsf.data.iso import iso_times


@dataclass(frozen=True)
class Outcome:
    text: str
    source: str  # note, holiday, column or free text
    basis: str  # stated, precedent, reading, likeness, unclear, unexplained or undated
    effect: Effect | None = None
    steps: tuple[int, ...] = ()  # of the forecast
    past_dates: int = 0
    shared_by: int = 0
    like: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class SeriesOutcomes:
    """What the events did to one window."""

    origin: int
    times: pd.Index  # of the forecast's steps
    outcomes: Sequence[Outcome]
    changed_by_llm: bool


@dataclass(frozen=True)
class EventEffect:
    """One kind of event on one basis, over all the series that have it."""

    note: str
    source: str
    basis: str
    dates: Sequence[str]  # in the forecast
    series: Sequence[str]
    by_series: Mapping[str, Effect]  # of those that it changed
    past_dates: int
    shared_by: int
    like: Sequence[str]


@dataclass(frozen=True)
class EventEffects(Finding):
    """Every note and holiday, as of each series' latest window."""

    kind = "events"
    outcomes: Mapping[str, SeriesOutcomes]
    has_llm: bool

    @cached_property
    def events(self) -> list[EventEffect]:
        """Those in the forecast come first."""
        groups: dict[tuple[str, str, Effect | None], list[tuple[str, Outcome]]] = defaultdict(list)
        for id in sorted(self.outcomes):
            for outcome in self.outcomes[id].outcomes:
                stated = outcome.effect if outcome.basis == "stated" else None
                groups[outcome.text, outcome.basis, stated].append((id, outcome))
        events = [self._over_series(group) for group in groups.values()]
        if any(event.source == "free text" and event.basis != "undated" for event in events):
            events = [event for event in events if event.basis != "undated"]  # it named other series
        return sorted(events, key=lambda event: (not event.dates and event.basis != "undated", not event.by_series))

    def merged(self, other: Self) -> Self:
        both = sorted([*self.outcomes.items(), *other.outcomes.items()], key=lambda item: item[1].origin)
        return replace(self, outcomes=dict(both))

    def data(self) -> dict[str, Any]:
        return {"events": self.events}

    @property
    def is_empty(self) -> bool:
        return not self.outcomes

    @property
    def llm_changed_numbers(self) -> bool:
        return any(series.changed_by_llm for series in self.outcomes.values())

    def _over_series(self, group: Sequence[tuple[str, Outcome]]) -> EventEffect:
        widest_id, widest = max(group, key=lambda pair: len(pair[1].steps))
        steps = sorted({step for id, outcome in group if id == widest_id for step in outcome.steps})
        return EventEffect(
            note=widest.text,
            source=widest.source,
            basis=widest.basis,
            dates=iso_times(self.outcomes[widest_id].times[steps]) if steps else [],
            series=list(dict.fromkeys(id for id, _ in group)),
            by_series={id: outcome.effect for id, outcome in group if outcome.effect},
            past_dates=max(outcome.past_dates for _, outcome in group),
            shared_by=widest.shared_by,
            like=widest.like,
        )


@dataclass(frozen=True)
class ReadingCheck(Finding):
    """How many test notes the LLM read rightly. `right` is None if it was not asked."""

    kind = "reading_check"
    right: int | None = None
    notes: int = 0
    needed: int = 0

    @property
    def is_empty(self) -> bool:
        return self.right is None


def outcomes_of(
    window: Window,
    kinds: Sequence[Kind],
    learned: Mapping[str, Learned],
    changes: Mapping[str, Sequence[Change]],
    likened: Mapping[str, Sequence[str]],
) -> SeriesOutcomes:
    def steps(rows: np.ndarray) -> tuple[int, ...]:
        return tuple((rows[rows >= window.origin] - window.origin).tolist())

    found = []
    for kind in kinds:
        past = learned.get(kind.key)
        dates = max(past.dates, past.shared.dates if past.shared and not past.dates else 0) if past else 0
        shared_by = past.shared.series if past and past.shared else 0
        left = set(steps(kind.rows))
        for change in changes[kind.key]:
            like = tuple(likened.get(kind.key, ())) if change.basis == "reading" else ()
            effect = (
                past.effect if past and change.basis == "precedent" else Effect(change.form, float(change.sizes[0]))
            )
            basis: str = "likeness" if like else change.basis
            found.append(Outcome(kind.text, kind.source, basis, effect, steps(change.rows), dates, shared_by, like))
            left -= set(found[-1].steps)
        if left or not changes[kind.key]:
            basis = "unclear" if past else "unexplained"
            found.append(Outcome(kind.text, kind.source, basis, None, tuple(sorted(left)), dates))
    free = [event for event in window.events if event.source == "free text"]
    if not any(kind.source == "free text" for kind in kinds):
        found += [Outcome(event.text, "free text", "undated") for event in free]
    every_change = [change for some in changes.values() for change in some]
    return SeriesOutcomes(window.origin, window.future_times, found, _changed_by_llm(window, every_change))


def _changed_by_llm(window: Window, changes: Sequence[Change]) -> bool:
    """Whether the LLM gave the size or the dates of a change to the forecast."""
    dated = [row for event in window.events if event.source == "free text" for row in event.rows]
    for change in changes:
        if change.basis == "reading" or dated:
            own = change.rows >= window.origin if change.basis == "reading" else np.isin(change.rows, dated)
            if (own & ((change.sizes != 0) | (change.form == "value"))).any():
                return True
    return False
