"""Decides which absent rows are zeros. Each is judged by what the file held up to its own date."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agentsf.core.arrays import Array, Integers, Mask
from agentsf.core.attention import Attention
from agentsf.core.calendar import Grid
from agentsf.core.series import Series
from agentsf.core.wording import counted, listing
from agentsf.data.grouping import each_or_all
from agentsf.data.iso import time_text
from agentsf.data.launch import rows_to_confirm
from agentsf.data.rows import NEAR_ZERO, Rows
from agentsf.data.spans import SeriesSpan

_LATELY = 8  # a count near zero among this many makes zero plausible
_CLIMB = 3  # unless the series has since risen this many times in a row
_SMALL_LUMP = 5  # so does a count this low at any time, in a series that is absent more often than not
_UNLIKELY = 7  # sales that a silent stretch should have had: none has a chance under 1 in 1,000
_SELDOM_ABSENT, _MANY_ABSENT = 0.05, 0.25
_NEVER = np.iinfo(np.int64).max


@dataclass(eq=False)
class _Dates:
    """The dates of one calendar on which some series has a value."""

    rows: Rows
    spans: list[SeriesSpan]

    @cached_property
    def ends(self) -> tuple[int, int]:
        return min(span.first for span in self.spans), max(span.last for span in self.spans)

    @cached_property
    def _reach(self) -> tuple[Integers, Array]:
        """Each date, and for how many rows after it the whole file could plausibly have had nothing."""
        slots, values = map(np.concatenate, zip(*(_valued(self.rows, span) for span in self.spans), strict=True))
        dates, places = np.unique(slots, return_inverse=True)
        mean = np.maximum(np.cumsum(np.bincount(places, values)) / np.arange(1, len(dates) + 1), 1)
        rate = mean - 1 / mean  # of a Poisson count, from its mean without the zeros
        longest = np.maximum.accumulate(np.diff(dates, prepend=dates[0] - 1) - 1)
        return dates, np.maximum(_UNLIKELY / np.maximum(rate, 1e-9), 3 * longest)

    def recorded(self, slots: Integers) -> Mask:
        """False in a hole in the whole file, which says nothing of any series."""
        dates, reach = self._reach
        before = np.searchsorted(dates, slots, side="right") - 1
        return slots - dates[before] <= reach[before]


class Gaps:
    """`mode` is --gaps. In a `wide` table, an empty cell is the only way to leave a row out."""

    def __init__(self, rows: Rows, spans: Sequence[SeriesSpan], mode: str, *, wide: bool) -> None:
        self._rows, self._spans, self._mode, self._wide = rows, spans, mode, wide
        self.are_zeros = rows.transactions or mode == "zero"  # whether the file leaves its zeros out
        by_calendar = defaultdict(list)
        for span in spans:
            by_calendar[rows.calendars[span.group]].append(span)
        self._dates = {calendar: _Dates(rows, some) for calendar, some in by_calendar.items()}

    def widen(self) -> None:
        """Stretch each span over the zeros between it and the file's first and last dates."""
        if self._mode == "unknown" or self._rows.transactions:
            return
        for dates in self._dates.values():
            first, last = dates.ends
            if all((span.first, span.last) == dates.ends for span in dates.spans):
                continue
            omitting = _NEVER
            for span in dates.spans:
                if span.first + 1 < omitting:
                    omitting = min(omitting, self._first_zero(span))
            for span in dates.spans:
                if span.last < last and not self._has_ended(span, last) and self._are_zeros(span, np.array([last]))[0]:
                    span.last = last
                # A late start is no sign of zeros, unless the file was already leaving them out.
                if first < span.first and (omitting < span.first or self._mode == "zero"):
                    self._lead(span, first)

    def fill(self, series: Sequence[Series]) -> list[Attention]:
        """Write the zeros into the series of the spans, and say what was done."""
        zeroed, doubted = [], []
        for member, span in zip(series, self._spans, strict=True) if self._mode != "unknown" else ():
            absent = np.flatnonzero(np.isnan(member.values))
            if not len(absent):
                continue
            zeros = self._are_zeros(span, absent + span.first)
            member.values[absent[zeros]] = 0
            if zeros.any():
                zeroed.append((member, absent[zeros]))
            if (~zeros).sum() >= _MANY_ABSENT * len(member) and self._holds_counts(member) and not _are_regular(member):
                doubted.append((member, absent[~zeros]))
        self.are_zeros |= bool(zeroed)
        if self._mode == "zero":
            return []
        return [
            *_lines(
                zeroed,
                "read as 0, since these are low counts and the file had shown no 0. If records are missing instead, "
                "use --gaps unknown.",
            ),
            *_lines(doubted, "read as unknown. If no row means 0, the forecast is too high: use --gaps zero."),
        ]

    def _has_ended(self, span: SeriesSpan, last: int) -> bool:
        """A series that hardly ever lacked a row, and never for nearly as long, has ended where its rows end."""
        slots = _valued(self._rows, span)[0]
        gaps = np.diff(slots) - 1
        absent = (gaps.sum() + 1) / (slots[-1] - slots[0] + 3)  # by Laplace's rule, so a few rows show nothing
        return self._mode == "auto" and absent < _SELDOM_ABSENT and last - span.last > 3 * gaps.max()

    def _lead(self, span: SeriesSpan, first: int) -> None:
        slots, values = _valued(self._rows, span)
        if span.first_origin or not self._are_zeros(span, slots[:1] - 1)[0]:
            return
        sales = slots[values != 0]
        span.first_origin = rows_to_confirm(span.first - first, sales, span.last) if len(sales) else 0
        if not span.first_origin:
            span.first, span.first_origin = first, span.first - first + 1

    def _first_zero(self, span: SeriesSpan) -> int:
        slots = _valued(self._rows, span)[0]
        starts = slots[np.diff(slots, append=self._dates[self._calendar(span)].ends[1] + 1) > 1] + 1
        return int(starts[self._are_zeros(span, starts)].min(initial=_NEVER)) if len(starts) else _NEVER

    def _are_zeros(self, span: SeriesSpan, absent: Integers) -> Mask:
        """For rising slots in which the series has no value. Those before its first go by that value."""
        if self._mode == "zero":
            return np.ones(len(absent), bool)
        calendar = self._calendar(span)
        zeros = calendar.ticks_at(absent) < self._counts_until[span.target]
        if not zeros.any():
            return zeros
        slots, values = _valued(self._rows, span)
        before = np.maximum(np.searchsorted(slots, absent) - 1, 0)
        seen = np.arange(len(slots))
        lately = seen - np.maximum.accumulate(np.where(values <= NEAR_ZERO, seen, -_LATELY)) < _LATELY
        lumpy = (np.minimum.accumulate(values) <= _SMALL_LUMP) & (2 * seen < slots - slots[0])
        climbed = seen - np.maximum.accumulate(np.where(np.diff(values, prepend=np.inf) > 0, 0, seen))
        zeros &= ((lately & (climbed < _CLIMB)) | lumpy)[before]
        written = self._rows.slots[slice(*self._rows.bounds[span.group : span.group + 2])]
        if len(written) > len(slots) and not self._wide:  # a row with an empty cell says that the value is unknown
            zeros &= ~np.isin(absent, written)
        return zeros & self._dates[calendar].recorded(absent) if zeros.any() else zeros

    @cached_property
    def _counts_until(self) -> dict[str, int]:
        """For each target, when the file first shows a zero, or that target a value that is no count."""
        targets = self._rows.targets
        zero = self._first_tick(np.logical_or.reduce([cells == 0 for cells in targets.values()]))
        return {name: min(zero, self._first_tick((cells < 0) | (cells % 1 > 0))) for name, cells in targets.items()}

    def _first_tick(self, marked: Mask) -> int:
        rows, entries = self._rows, np.flatnonzero(marked)
        edges = np.searchsorted(entries, rows.bounds)
        firsts: dict[Grid, list[int]] = defaultdict(list)
        for group in np.flatnonzero(np.diff(edges)):
            firsts[rows.calendars[group]].append(rows.slots[entries[edges[group]]])
        return min(
            (int(member.ticks_at(np.array([min(slots)]))[0]) for member, slots in firsts.items()), default=_NEVER
        )

    def _calendar(self, span: SeriesSpan) -> Grid:
        return self._rows.calendars[span.group]

    @staticmethod
    def _holds_counts(series: Series) -> bool:
        return series.was_never_negative and not (series.values % 1 > 0).any()


def _valued(rows: Rows, span: SeriesSpan) -> tuple[Integers, Array]:
    cells = rows.targets[span.target][span.entries]
    return rows.slots[span.entries][~np.isnan(cells)], cells[~np.isnan(cells)]


def _are_regular(series: Series) -> bool:
    """Whether nearly every gap is as long as the one before, as when values were once recorded less often."""
    steps = np.diff(np.flatnonzero(~np.isnan(series.values)))
    alike = np.abs(np.diff(steps)) <= 0.12 * steps[1:]
    return bool((steps[1:] > 1).sum() >= 10 and alike[steps[1:] > 1].mean() > 0.9)


def _lines(found: Sequence[tuple[Series, Integers]], done: str) -> list[Attention]:
    lines = []
    for some in each_or_all(found):
        (one, rows), total = some[0], sum(len(rows) for _, rows in some)
        names, first = listing(series.id for series, _ in some), time_text(one.times, rows[0])
        where = f"first: {first}" + (f" in {one.id}" if len(some) > 1 else "")
        message = f"{names}: {counted(total, 'absent row')} ({where}) {'was' if total == 1 else 'were'} {done}"
        brief = f"{names} ({counted(total, 'row')})"
        share = total / sum(len(series) for series, _ in some)
        lines.append(Attention(one.id if len(some) == 1 else "", "absent-days", message, share, brief))
    return lines
