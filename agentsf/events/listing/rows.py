"""A listing's rows on a calendar, and those of them that one series or window may see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import scipy  # its parts load on first use

from agentsf.core.arrays import Array, Integers
from agentsf.core.calendar import DAY, HOUR, Grid, Steps, cycle_of
from agentsf.core.edits import ALWAYS, Edit, Event, Form, Sorting
from agentsf.core.series import Series, Window
from agentsf.core.storage import digest
from agentsf.core.wording import amount
from agentsf.data.periods import covered
from agentsf.events.apply import Change, taken_out
from agentsf.events.listing.regression import Regression, regress
from agentsf.events.listing.sorting import Kinds

FEWEST_TEXTS = 20  # among a file's past rows, for it to be a listing. Fewer are notes, each of which is heeded.
_MOST_ROWS = 10_000  # that teach, counted back from the origin
_HALF_LIFE, _SHORTEST_HALF_LIFE = 365 * DAY, 100  # in ticks, and in rows
_NEARBY, _MOST_OF_A_JUMP = 28, 0.4
_HOURS_AROUND = (0, 1, 2, 3, 4, -1, -2, -3)


def listed_among(edits: Sequence[Edit]) -> list[Edit]:
    """Those that are in a listing, or will be once enough of their file's rows are past."""
    texts: dict[str, set[str]] = {}
    open_ones = [edit for edit in edits if edit.file and not (edit.effect or edit.on or edit.stop is None)]
    for edit in open_ones:
        texts.setdefault(edit.file, set()).add(edit.text)
    return [edit for edit in open_ones if len(texts[edit.file]) >= FEWEST_TEXTS]


class Listing:
    """The listed rows of all files, by the slots of one calendar."""

    def __init__(self, edits: Sequence[Edit], calendar: Grid, sorting: Sorting) -> None:
        self.edits, self._sorting, dated = edits, sorting, not isinstance(calendar, Steps)
        starts, stops, known = np.array([(edit.start, edit.stop, edit.known) for edit in edits], np.int64).T
        if dated and calendar.spacing >= DAY:  # an evening that runs past midnight is one day's event
            brief = stops - starts < DAY
            starts = np.where(brief, starts // DAY * DAY, starts)
            stops = np.where(brief, starts + DAY, stops)
        touched = covered(calendar, starts, stops, np.array([edit.names_a_row for edit in edits]))
        self.first, self.stop, self._ends = touched.first, touched.stop, touched.ends
        hourly = dated and calendar.spacing < DAY
        if hourly:  # 19:30 is in the row of 19:00
            self.first = np.minimum(self.first, self.stop - 1)
        moments = np.where(known == ALWAYS, starts, known)
        self.known = np.where(known == ALWAYS, ALWAYS // 2, covered(calendar, moments - 1, moments).stop)
        numbers: dict[tuple[str, str], int] = {}
        self.text = np.array([numbers.setdefault((edit.text, edit.category), len(numbers)) for edit in edits])
        self.texts, self.file = list(numbers), np.unique([edit.file for edit in edits], return_inverse=True)[1]
        # An effect lies on the event's own rows (0), or on a span before (-1) or after them (1).
        self.timings = _HOURS_AROUND if hourly else (0, 1)
        self._span = max(HOUR // calendar.spacing, 1) if hourly else 1
        self.lead = -min(self.timings) * self._span
        self.half_life = max(_HALF_LIFE / calendar.spacing, _SHORTEST_HALF_LIFE) if dated else 365.0
        self.regressions: dict[str, Regression] = {}

    @cached_property
    def kinds(self) -> Kinds:
        return Kinds(self.texts, self._sorting)

    def spread(self, members: Integers, timing: int, start: int, rows: int) -> "scipy.sparse.csr_array":
        """(row, member): how much each takes up of the `rows` slots from `start`."""
        first, stop, ends = self.first[members], self.stop[members], self._ends[members]
        if timing:
            since = stop + (timing - 1) * self._span if timing > 0 else first + timing * self._span
            first, stop, ends = since, since + self._span * (stop > first), ends[:, [1, 1]]
        low, high = np.clip(first - start, 0, rows), np.clip(stop - start, 0, rows)
        owners = np.repeat(np.arange(len(members)), lengths := high - low)
        places = np.arange(len(owners)) + np.repeat(high - np.cumsum(lengths), lengths)
        covers = np.where(places + start == stop[owners] - 1, ends[owners, 1], 1)
        covers = np.where(places + start == first[owners], ends[owners, 0], covers)
        return scipy.sparse.csr_array((covers, (places, owners)), (rows, len(members)))


@dataclass(frozen=True)
class KindEffect:
    """What one kind of row does to one series."""

    kind: int
    name: str
    timing: int
    is_share: bool
    size: float

    def __str__(self) -> str:
        size = f"{self.size:+z.0%}" if self.is_share else amount(self.size, "+")
        return size + ("" if not self.timing else " after it" if self.timing > 0 else " before it")


@dataclass(frozen=True, eq=False)
class Listed:
    """The `members` of a listing that concern one series, which has `length` rows from the slot `start`."""

    listing: Listing
    members: Integers
    start: int
    length: int
    as_events: Callable[[Sequence[Edit]], Sequence[Event]]
    window: Window | None = None  # before it was screened

    def seen_from(self, window: Window) -> Window:
        listing, origin = self.listing, window.origin
        # A backtest sees a row once it was known. The real forecast sees all.
        seen = np.minimum(listing.known - self.start, self.length) <= origin
        past, is_listed = seen & (listing.first < self.start + origin), np.zeros(len(seen), bool)
        for file in range(listing.file.max() + 1):
            own = listing.file == file
            is_listed[own] = np.count_nonzero(np.bincount(listing.text[past & own])) >= FEWEST_TEXTS
        members = self.members[seen[self.members]]
        if len(notes := members[~is_listed[members]]):
            window = replace(window, events=[*window.events, *self.as_events([listing.edits[at] for at in notes])])
        members = members[is_listed[members]]
        return replace(window, listed=replace(self, members=members, window=window)) if len(members) else window

    def explains(self, row: int, size: float) -> bool:
        assert self.window
        share, added = self.totals(self.effects, row + 1)[:, row]
        usual = np.abs(self.window.filled[max(row - _NEARBY, 0) : row + 1]).mean() or 1
        moved = np.log(max(1 + share + added / usual, 1e-9))
        return bool(moved / (np.clip(size, -2, 10) or 1) >= _MOST_OF_A_JUMP)

    @cached_property
    def effects(self) -> list[KindEffect]:
        names, timings, found = self.listing.kinds.names, self.listing.timings, self.regression
        places = (divmod(term.column, len(names)) for term in found.terms)
        return [
            KindEffect(kind, names[kind], timings[timing], term.is_share, size)
            for (timing, kind), term, size in zip(places, found.terms, found.sizes, strict=True)
        ]

    @cached_property
    def regression(self) -> Regression:
        """From the window's own past."""
        assert self.window
        listing, skipped = self.listing, max(len(self.window) - _MOST_ROWS, 0)
        values, start = teaching_values(self.window)[skipped:], self.start + skipped
        members = self.members[listing.first[self.members] < start + len(values)]
        key = digest(start, values, members)
        if key not in listing.regressions:
            kinds, cycle = listing.kinds.members[listing.text[members]], cycle_of(self.window.calendar, len(values))
            columns = scipy.sparse.hstack(
                [listing.spread(members, when, start, len(values)) @ kinds for when in listing.timings]
            )
            named = np.tile(listing.kinds.named, len(listing.timings))
            listing.regressions[key] = regress(values, cycle, scipy.sparse.csc_array(columns), named, listing.half_life)
        return listing.regressions[key]

    def edits_between(self, first: int | None, stop: int) -> list[Edit]:
        """Those on the rows from `first`, or from any time, up to `stop`."""
        listing = self.listing
        on = listing.first[self.members] < self.start + stop
        on &= first is None or listing.stop[self.members] > self.start + first
        return [listing.edits[member] for member in self.members[on]]

    def counting(self) -> "Listed":
        """Only the members that are of a kind with an effect."""
        on = sum((self.belonging(effect) for effect in self.effects), np.zeros(len(self.members))) > 0
        return replace(self, members=self.members[on])

    def reaching(self, stop: int) -> Integers:
        """The members whose effect may begin before the row `stop`."""
        return self.members[self.listing.first[self.members] - self.listing.lead < self.start + stop]

    def belonging(self, effect: KindEffect) -> Array:
        """How far each member is of that kind."""
        return self.listing.kinds.members[:, [effect.kind]].toarray()[self.listing.text[self.members], 0]

    def totals(self, effects: Sequence[KindEffect], rows: int) -> Array:
        """The share and the amount that the members add to each row."""
        totals = np.zeros((2, rows))
        for effect in effects:
            spread = self.listing.spread(self.members, effect.timing, self.start, rows)
            totals[int(not effect.is_share)] += effect.size * (spread @ self.belonging(effect))
        return totals

    def changes(self, effects: Sequence[KindEffect], rows: int) -> list[Change]:
        forms: tuple[Form, Form] = ("share", "amount")
        return [
            Change(form, on, np.maximum(sizes[on], -1) if form == "share" else sizes[on], np.ones(len(on)))
            for form, sizes in zip(forms, self.totals(effects, rows), strict=True)
            if len(on := np.flatnonzero(sizes))
        ]


def listed_of(series: Series) -> Listed | None:
    return cast("Listed | None", series.listed)


def teaching_values(window: Window) -> Array:
    """The values without stated effects, and without the rows of holidays and notes, which are measured next."""
    past = [event for event in window.events if event.rows and event.rows[0] < window.origin]
    values = taken_out([Change.of(event) for event in past if event.effect], window.values)
    for event in past:
        if not event.effect and len(event.rows) < window.origin / 4 and window.grid.spacing < 7 * DAY:
            values[event.indices[event.indices < window.origin]] = np.nan
    return values
