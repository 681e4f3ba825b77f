"""Learns what each kind of event did to one window's past."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_high
from zlib import crc32

import numpy as np

from agentsf.core.arrays import Array, Integers, Mask
from agentsf.core.calendar import DAY, MONDAY, WEEK, cycle_of, to_ticks
from agentsf.core.edits import Effect
from agentsf.core.series import Window
from agentsf.events.apply import Change, taken_out
from agentsf.events.calendar.holidays import weekend_of
from agentsf.events.counterfactual import Baseline
from agentsf.events.kinds import ANY_REST, Kind, kinds_of
from agentsf.events.shrinkage import Shared, each_its_own, estimate, shape, shrunk

_STANDS_OUT = 2.5  # standard errors, under which no effect would count

Occurrences = tuple[Sequence[Hashable], Array, Array]  # their dates, shares of the baseline, and variances


@dataclass(frozen=True)
class MeasuredKind:
    """The measured effect of one kind of event."""

    effect: Effect  # on average over the event's rows
    sizes: Array  # in that form, for each of the kind's rows
    doubt: float  # the standard deviation of the next occurrence's size
    dates: int  # past occurrences in this series
    shared: Shared | None = None
    occurrences: Occurrences | None = None


class Precedent:
    """What each kind of event did to one window's past. `shared` gives what other series saw of it by then."""

    def __init__(self, window: Window, shared: Callable[[str], Shared | None] = lambda _: None) -> None:
        self._window, self.kinds = window, kinds_of(window)
        origin, cycle = window.origin, cycle_of(window.calendar, window.origin)
        # A stated effect that no other event learns from comes out first, so that the rest are measured without it.
        teaching = {event.edit for kind in self.kinds for event in kind.events}
        stated = [event for event in window.events if event.effect and event.rows and event.rows[0] < origin]
        self._values = taken_out([Change.of(event) for event in stated if event.edit not in teaching], window.values)
        self.passing = np.zeros(origin, bool)  # the rows of short stated changes that are over
        for event in stated:
            if event.effect and event.effect.form in ("share", "amount") and event.rows[-1] < origin - 1:
                self.passing[event.indices] |= len(event.rows) <= 2 * cycle

        layers = np.bincount(
            np.concatenate([np.zeros(0, np.int64), *(kind.rows for kind in self.kinds)]),
            minlength=origin + window.horizon,
        )
        clean = layers[:origin] == 0
        if clean.mean() < 0.5:  # a diary with a note on most days would leave nothing to compare with
            clean[:] = True
            for kind in self.kinds:
                if len(kind.rows) > 1:
                    clean[kind.rows[kind.rows < origin]] = False
        self._clean, self._cycle = clean & ~self.passing, cycle
        self.learned: dict[str, MeasuredKind] = {}
        # Until ordinary days have followed a holiday, its dip cannot be told from a fall in the level.
        self._settled = int(np.append(0, np.flatnonzero(clean))[-min(max(cycle // 3, 1), clean.sum() + 1)])
        # The baseline with every effect found so far. Events that overlap are each measured against the rest.
        self._factor, self._amount = np.ones(len(layers)), np.zeros(len(layers))
        self._clear: list[Kind] = []
        lone = [kind for kind in self.kinds if kind.is_one_off and kind.rows[-1] < origin and not shared(kind.key)]
        skipped = set(lone)
        tried = [kind for kind in self.kinds if kind not in skipped]
        for kind in tried:
            self._learn(kind, shared(kind.key), layers[kind.rows] == 1)
        for kind in self._standing_out(lone):
            self._learn(kind, None, layers[kind.rows] == 1)
            tried.append(kind)
        for kind in tried:
            alone = layers[kind.rows] == 1
            if not alone.all() and (
                alone.any() or (self._factor[kind.rows] != 1).any() or self._amount[kind.rows].any()
            ):
                self._learn(kind, shared(kind.key), None)

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline(self._values, self._clean, self._cycle)

    def _standing_out(self, kinds: Sequence[Kind]) -> Iterator[Kind]:
        """Of past one-off notes, which may be thousands, those on rows that are far from what is expected."""
        if not (kinds and self.baseline.usable):
            return
        rows, starts = np.concatenate([kind.rows for kind in kinds]), np.cumsum([0, *(len(k.rows) for k in kinds[:-1])])

        def misses(rows: Integers) -> Array:
            expected = self.baseline.expected[rows] * self._factor[rows] + self._amount[rows]
            return np.nan_to_num(self._values[rows] - expected)

        limits = _STANDS_OUT * np.sqrt(np.add.reduceat(np.nan_to_num(self.baseline.variance[rows]), starts))
        for place in np.flatnonzero(np.abs(np.add.reduceat(misses(rows), starts)) > limits).tolist():
            if abs(misses(kinds[place].rows).sum()) > limits[place]:  # unless a note before it has explained that
                yield kinds[place]

    def _learn(self, kind: Kind, shared: Shared | None, alone: Mask | None) -> None:
        """It is measured on the rows that it has `alone`, if any of those are past."""
        only = alone if alone is not None and alone[kind.rows < self._window.origin].any() else None
        if self.learned.pop(kind.key, None) and kind in self._clear:
            self._clear.remove(kind)
            self._factor[kind.rows], self._amount[kind.rows] = 1, 0
            redone = np.zeros(len(self._factor), bool)
            redone[kind.rows] = True
            for other in self._clear:
                self._add(other, redone[other.rows])
        shared = shared if self.baseline.positive else None
        measure = self._measure_resting if kind.is_resting else self._measure
        learned = measure(kind, shared, only) if self.baseline.usable else None
        if learned is None and shared and not kind.is_resting:
            sizes = np.full(len(kind.rows), shared.size)
            learned = MeasuredKind(Effect("share", shared.size), sizes, shared.spread**0.5, 0, shared)
        if learned:
            self.learned[kind.key] = learned
            if learned.sizes.any():
                self._clear.append(kind)
                self._add(kind, slice(None))

    def _add(self, kind: Kind, which: Mask | slice) -> None:
        learned = self.learned[kind.key]
        if learned.effect.form == "share":
            self._factor[kind.rows[which]] *= 1 + learned.sizes[which]
        else:
            self._amount[kind.rows[which]] += learned.sizes[which]

    @cached_property
    def _toward_sunday(self) -> Array:
        """For each row, past or to come, the share by which the same time on the day of rest differs from it."""
        window, cycle = self._window, self.baseline.cycle
        days = to_ticks(window.times.append(window.future_times))
        shares = np.zeros(len(days))
        if not self.baseline.positive or cycle < 6 or days[min(cycle, len(days) - 1)] - days[0] != WEEK:
            return shares
        usual = np.append(self.baseline.expected, np.resize(self.baseline.expected[-cycle:], window.horizon))
        weekdays = (days - MONDAY) // DAY % 7
        sundays = days + (self._day_of_rest(weekdays, usual) - weekdays) * DAY
        sundays = np.where(sundays < days[0], sundays + WEEK, sundays)
        sundays = np.where(sundays > days[-1], sundays - WEEK, sundays)
        rows = np.minimum(np.searchsorted(days, sundays), len(days) - 1)
        resting = np.where(days[rows] == sundays, usual[rows], 0)  # data with no Sundays is shut on them
        small = 0.02 * self.baseline.level
        return np.nan_to_num((resting + small) / (usual + small) - 1)

    def _day_of_rest(self, weekdays: Integers, usual: Array) -> int:
        """Sunday, or where that is a working day, the day of the weekend that is least like one."""
        region = next((event.edit.place for event in self._window.events if event.edit.source == "holiday"), "")
        if 6 in (weekend := weekend_of(region)):
            return 6
        totals = np.bincount(weekdays, np.nan_to_num(usual), 7)
        return max(sorted(weekend), key=lambda day: abs(totals[day] - np.median(totals)))

    def _measure_resting(self, kind: Kind, shared: Shared | None, _: Mask | None) -> MeasuredKind | None:
        """It follows the weekday and the hour: a holiday on a Monday changes much, and one on a Sunday little."""
        baseline, past = self.baseline, kind.rows < self._settled
        rows, occurrence = kind.rows[past], kind.runs[0][past]
        expected = baseline.expected[rows] * self._factor[rows]
        misses, variances = self._values[rows] - expected, baseline.variance[rows]
        gaps = np.where(np.isnan(misses), 0, expected * self._toward_sunday[rows])
        weights = np.bincount(occurrence, np.nan_to_num(gaps**2 / variances))
        if not (telling := weights > 1).any():
            return None
        sizes = np.bincount(occurrence, np.nan_to_num(misses * gaps / variances))[telling] / weights[telling]
        noises = baseline.inflation(max(baseline.cycle // 7, 1)) / weights[telling]
        dates = self._window.times.values[rows[kind.runs[1][past] == 0][telling]].tolist()
        own = estimate(sizes, noises)
        weight = np.full(len(kind.rows), shrunk(own, shared))
        if kind.key == ANY_REST:  # a holiday on which this series works as usual takes nothing from the others
            names = np.zeros(len(self._factor), np.int64)
            for event in kind.events:
                names[event.indices[event.indices < len(names)]] = crc32(event.edit.kind.encode())
            seen = names[rows[kind.runs[1][past] == 0][telling]]
            weight = each_its_own(weight[0], names[kind.rows], seen, sizes, noises)
        shares = np.maximum(weight * self._toward_sunday[kind.rows], -1)
        doubt = (own.variance + own.scatter) ** 0.5 * np.abs(shares).mean()
        return MeasuredKind(
            Effect("share", float(shares.mean())), shares, doubt, own.count, shared, (dates, sizes, noises)
        )

    def _measure(self, kind: Kind, shared: Shared | None, only: Mask | None) -> MeasuredKind | None:
        baseline, window = self.baseline, self._window
        end = self._settled if kind.events[0].edit.is_calendar else window.origin
        chosen = np.flatnonzero((kind.rows < end) & (True if only is None else only))
        rows = kind.rows[chosen]
        expected = baseline.expected[rows] * self._factor[rows]
        misses = self._values[rows] - expected - self._amount[rows]
        informative = ~np.isnan(misses) & (self._factor[rows] > 0.05)  # a shut shop shows no promotion
        if not informative.any():
            return None
        chosen, rows = chosen[informative], rows[informative]
        expected, misses = expected[informative], misses[informative]
        variances = baseline.variance[rows] * np.maximum(self._factor[rows], 1)
        if baseline.positive:  # or four sales of a rarely sold item would pass for proof
            variances *= max(1 + misses.sum() / (expected + 0.1 * baseline.level).sum(), 1)
        starts, occurrence = np.unique(kind.runs[0][chosen], return_index=True, return_inverse=True)[1:]
        lengths = np.bincount(occurrence)
        noises = np.bincount(occurrence, variances) * baseline.inflation(median_high(lengths.tolist()))

        def per(scales: Array) -> tuple[Array, Array]:
            totals = np.bincount(occurrence, scales)
            return np.bincount(occurrence, misses) / totals, noises / totals**2

        is_share, scales, occurrences = baseline.positive, np.ones(len(rows)), None
        if is_share:
            scales = np.maximum(expected, 0.02 * baseline.level)
            occurrences = (window.times.values[rows[starts] - kind.runs[1][chosen][starts]].tolist(), *per(scales))
            if _is_an_amount(misses, scales, variances):
                is_share, scales, shared = False, np.ones(len(rows)), None
        own = estimate(*per(scales))
        size = shrunk(own, shared)
        if is_share and size < -0.5 and not self._values[rows].any():
            return MeasuredKind(
                Effect("share", -1.0), np.full(len(kind.rows), -1.0), 0.0, own.count, shared, occurrences
            )
        size = 0.0 if is_share and abs(size) < 0.01 else size
        departures = shape(kind.runs[1][chosen], misses - own.size * scales, scales, variances)
        sizes = size + np.append(departures, 0)[np.minimum(kind.runs[1], len(departures))]
        doubt = (own.variance + own.scatter) ** 0.5 * (min(abs(size / own.size), 1) if own.size else 0)
        effect = Effect("share" if is_share else "amount", size)
        return MeasuredKind(effect, np.maximum(sizes, -1) if is_share else sizes, doubt, own.count, shared, occurrences)


def _is_an_amount(misses: Array, expected: Array, variances: Array) -> bool:
    """Whether the event clearly adds the same on a quiet day as on a busy one."""
    as_share = ((misses - misses.sum() / expected.sum() * expected) ** 2 / variances).sum()
    as_amount = ((misses - (misses / variances).sum() / (1 / variances).sum()) ** 2 / variances).sum()
    return bool(len(misses) >= 4 and as_share - as_amount > 4 * max(as_amount / (len(misses) - 1), 1))
