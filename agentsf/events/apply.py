"""Applies edits: takes their effects out of a window's past, and puts them on the forecast made from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from agentsf.core.arrays import Array, Integers, Mask
from agentsf.core.edits import Applied, Effect, Event, Form
from agentsf.core.method import Forecast
from agentsf.core.options.prediction import PredictionOptions
from agentsf.core.quantiles import LEVELS, MEAN_WEIGHTS, MEDIAN, covering, normal_scores
from agentsf.core.series import Window
from agentsf.events.calendar.occasions import WORKING_DAYS
from agentsf.events.counterfactual import Baseline
from agentsf.screening.doubts import with_doubts
from agentsf.screening.limits import Limits, limits_shown

Authority = Literal["past", "review", "user"]  # rising

_SCORES = normal_scores(LEVELS)[:, None]
_ORDER = {"like": 0, "share": 1, "amount": 2, "floor": 3, "ceiling": 4, "value": 5, "ignore": 6}
_HIDDEN = 0.25  # what is left of a row that an event all but removed says little of what it would have been


@dataclass(frozen=True, eq=False)
class Change:
    """An effect, with its size on each of some rows. Where it covers part of a row, the size is a whole row's."""

    form: Form
    rows: Integers
    sizes: Array
    covers: Array  # how much of each row the event takes up
    doubt: float = 0.0  # the standard deviation of its size
    by: Authority = "past"

    @classmethod
    def of(cls, event: Event) -> "Change":
        """As the event states it. A number is for one row, or for the whole event if that is shorter."""
        effect, (first, last) = event.effect, event.span
        assert effect
        sizes, covers = np.full(len(event.rows), effect.size), np.array(event.covers or np.ones(len(event.rows)))
        if effect.final is not None:
            sizes += (effect.final - effect.size) * ((event.indices - first) / (last - first) if last > first else 1)
        if effect.form == "amount" and event.edit.on:
            sizes /= covers
        elif effect.form != "share":
            sizes /= min(event.length, 1)
        return cls(effect.form, event.indices, sizes, covers, by="user")

    @property
    def turn(self) -> tuple[int, int]:
        """What the user stated is applied last, so that nothing overrules it."""
        return get_args(Authority).index(self.by), _ORDER[self.form]

    def only(self, which: Mask, shift: int = 0) -> "Change":
        return replace(self, rows=self.rows[which] - shift, sizes=self.sizes[which], covers=self.covers[which])

    def on(self, values: Array) -> Array:
        """`values` (..., row) after the change."""
        match self.form:
            case "share":
                return values * (1 + self.sizes * self.covers)
            case "amount":
                return values + self.sizes * self.covers
            case "value":
                held = np.broadcast_to(self.sizes, values.shape)
            case "floor":
                held = np.maximum(values, self.sizes)
            case "ceiling":
                held = np.minimum(values, self.sizes)
            case _:
                return values
        return np.where(self.covers == 1, 0, values) * (1 - self.covers) + held * self.covers


@dataclass(frozen=True, eq=False)
class Adjusted:
    """The window for the tools to forecast, and the changes to put back. Their rows are steps of the forecast."""

    window: Window
    screened: Window  # before the events were taken out: its doubts and limits are those of the forecast
    options: PredictionOptions
    changes: Sequence[tuple[Change, int]] = ()  # each with its place in `records`
    records: Sequence[Applied] = ()

    def steps_changed(self, *, stated: bool = False) -> Mask:
        """But for a listing's rows, which may change them all."""
        steps = np.zeros(self.window.horizon, bool)
        for change, place in self.changes:
            steps[change.rows] |= change.by == "user" or not (stated or self.records[place].kinds)
        return steps

    def reviewed(self, edits: Sequence[Applied]) -> "Adjusted":
        """With a reviewer's edits too, on the steps for which the user has stated nothing."""
        added = []
        for place, applied in enumerate(edits, start=len(self.records)):
            assert applied.effect
            own = applied.steps[~self.steps_changed(stated=True)[applied.steps]]
            sizes = np.full(len(own), applied.effect.size)
            added.append((Change(applied.effect.form, own, sizes, np.ones(len(own)), by="review"), place))
        records = [replace(applied, steps=change.rows) for applied, (change, _) in zip(edits, added, strict=True)]
        return replace(self, changes=[*added, *self.changes], records=[*self.records, *records])

    def put_back(self, forecast: Forecast) -> Forecast:
        """It gains a record of what each edit did, and its `parts` gain the forecast without them.

        Screening's doubts and the limits that the past shows come first, so the result needs neither again.
        """
        if not self.changes:
            return replace(forecast, edits=self.records) if self.records else forecast
        if forecast.quantiles is not None:
            forecast = with_doubts(self.screened, replace(forecast, quantiles=np.sort(forecast.quantiles, axis=0)))
        mean, limits = self._limits.applied(forecast.mean), self._limits.on_steps(len(forecast.mean))
        quantiles = None if forecast.quantiles is None else self._limits.applied(forecast.quantiles)
        doubtful = np.zeros(len(mean), bool) if forecast.doubtful is None else forecast.doubtful.copy()
        parts, bases, added = {**forecast.parts, "baseline": mean.copy()}, dict[int, Array](), dict[int, Array]()
        for change, place in sorted(self.changes, key=lambda pair: pair[0].turn):
            steps, before = change.rows, mean.copy()
            limits[:, steps] = _limits_after(change, limits[:, steps], self._limits.firm)
            mean[steps] = change.on(mean[steps])
            if quantiles is not None:
                moved = _quantiles_after(change, quantiles[:, steps], before[steps])
                if change.form in ("floor", "ceiling"):  # it also cuts off the days that would have passed it
                    cut = before[steps] + MEAN_WEIGHTS @ (moved - quantiles[:, steps])
                    mean[steps] = np.clip(cut, np.minimum(moved[0], mean[steps]), np.maximum(moved[-1], mean[steps]))
                if self.records[place].basis == "borrowed":  # it may do nothing, or twice as much
                    moved, doubtful[steps] = covering(covering(moved, quantiles[:, steps]), change.on(moved)), True
                quantiles[:, steps] = np.clip(moved, *limits[:, steps])
            mean[steps] = np.clip(mean[steps], *limits[:, steps])
            bases.setdefault(place, before)
            added[place] = added.get(place, 0) + mean - before
        edits = [
            _as_done(record, bases[place], added[place]) if place in added else record
            for place, record in enumerate(self.records)
        ]
        made = replace(forecast, mean=mean, quantiles=quantiles, parts=parts, edits=edits)
        return replace(made, limits=limits, doubtful=doubtful)

    @cached_property
    def _limits(self) -> Limits:
        return limits_shown(self.screened, self.options)


def _as_done(record: Applied, before: Array, added: Array) -> Applied:
    """A measured effect gets the size that it came to on these steps, which need not be its average in the past."""
    before, added, effect = before[record.steps], added[record.steps], record.effect
    if effect and record.basis in ("precedent", "borrowed"):
        if effect.form != "share" or (before <= 0).all():
            effect = Effect("amount", added.mean())
        elif record.edit == WORKING_DAYS:  # its ups and downs cancel, so it is told by the largest
            effect = Effect("share", max(added[before > 0] / before[before > 0], key=abs))
        else:
            effect = Effect("share", added.sum() / np.abs(before).sum())
    return replace(record, changes=added, effect=effect)


def _quantiles_after(change: Change, quantiles: Array, mean: Array) -> Array:
    moved = change.on(quantiles)
    if not change.doubt:
        return moved
    doubt = change.doubt * (np.abs(mean) if change.form == "share" else 1)
    return moved[MEDIAN] + np.sign(_SCORES) * np.hypot(moved - moved[MEDIAN], _SCORES * doubt)


def _limits_after(change: Change, limits: Array, firm: tuple[float, float]) -> Array:
    """The lowest and highest that each step can be. What the user states moves those that the past has shown."""
    if change.form in ("floor", "ceiling", "value"):
        return change.on(limits)
    at_zero, at_one = change.on(np.array([[0.0], [1.0]]))
    if change.by == "user":
        closed = (at_zero == 0) & (at_one == 0)
        return np.clip(change.on(np.where(closed, 0, limits)), *firm)
    return np.where(at_zero == at_one, np.clip(at_zero, *limits), limits)


def taken_out(changes: Sequence[Change], values: Array) -> Array:
    """The past as it would have been without the changes. It is NaN where they hid it, as a closure does."""
    values = values.copy()
    for change in sorted(changes, key=lambda change: change.turn)[::-1]:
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
