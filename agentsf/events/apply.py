"""Applies edits: takes their effects out of a window's past, and puts them on the forecast made from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from agentsf.core.arrays import Array, Integers, Mask
from agentsf.core.edits import Applied, Event, Form
from agentsf.core.method import Forecast
from agentsf.core.quantiles import LEVELS, MEAN_WEIGHTS, MEDIAN, normal_scores
from agentsf.core.series import Window
from agentsf.events.counterfactual import Baseline

_SCORES = normal_scores(LEVELS)[:, None]
_ORDER = {"like": 0, "share": 1, "amount": 2, "floor": 3, "ceiling": 4, "value": 5, "ignore": 6}
_HIDDEN = 0.25  # what is left of a row that an event all but removed says little of what it would have been


@dataclass(frozen=True, eq=False)
class Change:
    """An effect, with its size on each of some rows."""

    form: Form
    rows: Integers
    sizes: Array
    covers: Array  # how much of each row the event takes up
    doubt: float = 0.0  # the standard deviation of its size
    stated: bool = False

    @classmethod
    def of(cls, event: Event) -> "Change":
        """As the event states it."""
        effect, (first, last) = event.effect, event.span
        assert effect
        sizes = np.full(len(event.rows), effect.size)
        if effect.final is not None:
            sizes += (effect.final - effect.size) * ((event.indices - first) / (last - first) if last > first else 1)
        return cls(effect.form, event.indices, sizes, np.array(event.covers or np.ones(len(sizes))), stated=True)

    def only(self, which: Mask, shift: int = 0) -> "Change":
        return replace(self, rows=self.rows[which] - shift, sizes=self.sizes[which], covers=self.covers[which])

    def on(self, values: Array) -> Array:
        """`values` (..., row) after the change."""
        match self.form:
            case "share":
                return values * (1 + self.sizes * self.covers)
            case "amount":
                return values + self.sizes
            case "value":
                return values * (1 - self.covers) + self.sizes * self.covers
            case "floor":
                return np.maximum(values, self.sizes)
            case "ceiling":
                return np.minimum(values, self.sizes)
        return values


@dataclass(frozen=True, eq=False)
class Adjusted:
    """The window for the tools to forecast, and the changes to put back. Their rows are steps of the forecast."""

    window: Window
    changes: Sequence[tuple[Change, int]] = ()  # each with its place in `records`
    records: Sequence[Applied] = ()
    floor: float = -np.inf

    def steps_changed(self, *, stated: bool = False) -> Mask:
        steps = np.zeros(self.window.horizon, bool)
        for change, _ in self.changes:
            steps[change.rows] |= change.stated or not stated
        return steps

    def reviewed(self, edits: Sequence[Applied]) -> "Adjusted":
        """With a reviewer's edits too. They come first, as they would if they were stated in a notes file."""
        added = []
        for place, applied in enumerate(edits, start=len(self.records)):
            assert applied.effect
            own = applied.steps[~self.steps_changed(stated=True)[applied.steps]]
            added.append((Change("share", own, np.full(len(own), applied.effect.size), np.ones(len(own))), place))
        records = [replace(applied, steps=change.rows) for applied, (change, _) in zip(edits, added, strict=True)]
        return replace(self, changes=[*added, *self.changes], records=[*self.records, *records])

    def put_back(self, forecast: Forecast) -> Forecast:
        """It gains a record of what each edit did, and its `parts` gain the forecast without them."""
        if not self.changes:
            return replace(forecast, edits=self.records) if self.records else forecast
        mean = np.maximum(forecast.mean, self.floor)
        quantiles = None if forecast.quantiles is None else np.maximum(forecast.quantiles, self.floor)
        parts, added = {**forecast.parts, "baseline": mean.copy()}, dict[int, Array]()
        limits = np.repeat([[-np.inf], [np.inf]], len(mean), axis=1)
        for change, record in sorted(self.changes, key=lambda pair: _ORDER[pair[0].form]):
            steps, before = change.rows, mean.copy()
            mean[steps] = change.on(mean[steps])
            if quantiles is not None:
                moved = _quantiles_after(change, quantiles[:, steps], before[steps])
                if change.form in ("floor", "ceiling"):  # it also cuts off the days that would have passed it
                    mean[steps] = change.on(before[steps] + MEAN_WEIGHTS @ (moved - quantiles[:, steps]))
                    mean[steps] = np.clip(mean[steps], moved[0], moved[-1])
                quantiles[:, steps] = np.maximum(moved, self.floor)
            mean[steps] = np.maximum(mean[steps], self.floor)
            limits[:, steps] = _limits_after(change, limits[:, steps])
            added[record] = added.get(record, 0) + mean - before
        edits = [
            replace(record, changes=added[place][record.steps]) if place in added else record
            for place, record in enumerate(self.records)
        ]
        return replace(forecast, mean=mean, quantiles=quantiles, parts=parts, edits=edits, limits=limits)


def _quantiles_after(change: Change, quantiles: Array, mean: Array) -> Array:
    moved = change.on(quantiles)
    if not change.doubt:
        return moved
    doubt = change.doubt * (np.abs(mean) if change.form == "share" else 1)
    return moved[MEDIAN] + np.sign(_SCORES) * np.hypot(moved - moved[MEDIAN], _SCORES * doubt)


def _limits_after(change: Change, limits: Array) -> Array:
    """The lowest and highest that each step can be, for whatever later widens the intervals."""
    if change.form in ("floor", "ceiling"):
        return change.on(limits)
    at_zero, at_one = change.on(np.array([[0.0], [1.0]]))
    return np.where(at_zero == at_one, at_zero, limits)


def taken_out(changes: Sequence[Change], values: Array) -> Array:
    """The past as it would have been without the changes. It is NaN where they hid it, as a closure does."""
    values = values.copy()
    for change in sorted(changes, key=lambda change: -_ORDER[change.form]):
        change = change.only(change.rows < len(values))
        seen, sizes = values[change.rows], change.sizes
        shift = change.on(np.zeros(len(seen)))
        slope = change.on(np.ones(len(seen))) - shift
        match change.form:
            case "ignore":
                values[change.rows] = np.nan
            case "floor" | "ceiling":
                values[change.rows] = np.where(seen <= sizes if change.form == "floor" else seen >= sizes, np.nan, seen)
            case _:
                values[change.rows] = (seen - shift) / np.where(slope < _HIDDEN, np.nan, slope)
                if change.form == "value":  # a value that differs from the record corrects it
                    corrects = (sizes != 0) & (change.covers == 1) & ~np.isclose(seen, sizes)
                    values[change.rows[corrects]] = sizes[corrects]
    return values


def smoothed(values: Array, hidden: Mask, passing: Mask, baseline: Baseline) -> Array:
    """The baseline stands in on `hidden` rows. On the rows of `passing` events, it calms what their effects leave."""
    values = values.copy()
    if baseline.usable:
        rows = np.flatnonzero((hidden | passing) & ~np.isnan(baseline.expected))
        misses = np.nan_to_num(values[rows] - baseline.expected[rows])
        # No two promotions are alike, and what the mean effect leaves over should not pass for noise.
        loud = (misses**2).sum() / max(baseline.variance[rows].sum(), 1e-300)
        values[rows] = baseline.expected[rows] + misses / max(loud, 1)
    for row in np.flatnonzero(hidden & np.isnan(values)).tolist():  # too far from any like row
        values[row] = values[row - baseline.cycle] if row >= baseline.cycle else np.nan
    return np.maximum(values, 0) if baseline.positive else values
