"""Takes the effects of events out of a window's past, and puts them on the forecast made from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from agentsf.combine.kinds import Kind
from agentsf.combine.precedent import Learned, Precedent
from agentsf.core.arrays import Array, Integers, Mask
from agentsf.core.events import Effect, Event, Form
from agentsf.core.method import Forecast
from agentsf.core.quantiles import LEVELS, MEDIAN, normal_scores
from agentsf.core.series import Window

Basis = Literal["stated", "precedent", "reading"]
EVENT_PART = "event: "  # starts the name of a forecast's part that is an effect
_SCORES = normal_scores(LEVELS)[:, None]
_ORDER = {"share": 0, "amount": 1, "value": 2}


@dataclass(frozen=True)
class Change:
    """What one kind of event does to some rows."""

    text: str
    basis: Basis
    form: Form
    rows: Integers
    sizes: Array
    covers: Array  # how much of each row the event takes up
    doubt: float = 0.0

    def on(self, values: Array, which: Mask) -> Array:
        """`values` (..., row) after the change, for the rows `which` of its own."""
        sizes, covers = self.sizes[which], self.covers[which]
        if self.form == "share":
            return values * (1 + sizes * covers)
        return values + sizes if self.form == "amount" else values * (1 - covers) + sizes * covers


@dataclass(frozen=True)
class Adjusted:
    """`window` is the one to forecast. It is the original if no event counts."""

    window: Window
    changes: Sequence[Change] = ()

    def put_back(self, forecast: Forecast) -> Forecast:
        """`parts` gains the baseline, and what each event adds to it."""
        origin = self.window.origin
        changes = [change for change in self.changes if change.rows[-1] >= origin]
        if not changes:
            return forecast
        mean = forecast.mean.copy()
        quantiles = None if forecast.quantiles is None else forecast.quantiles.copy()
        parts = {**forecast.parts, "baseline": forecast.mean}
        for change in changes:
            ahead = change.rows >= origin
            steps, before = change.rows[ahead] - origin, mean.copy()
            mean[steps] = change.on(mean[steps], ahead)
            name = EVENT_PART + change.text
            parts[name] = parts.get(name, 0) + mean - before
            if quantiles is not None:
                quantiles[:, steps] = _quantiles_after(change, ahead, quantiles[:, steps], before[steps])
        return replace(forecast, mean=mean, quantiles=quantiles, parts=parts)


def _quantiles_after(change: Change, which: Mask, quantiles: Array, mean: Array) -> Array:
    moved = change.on(quantiles, which)
    if change.basis == "reading":  # it has no track record, so every interval spans the forecast without it too
        low, high = np.minimum(moved, quantiles), np.maximum(moved, quantiles)
        low[:MEDIAN], high[MEDIAN + 1 :] = np.minimum(low[:MEDIAN], mean), np.maximum(high[MEDIAN + 1 :], mean)
        return np.concatenate([low[:MEDIAN], moved[MEDIAN : MEDIAN + 1], high[MEDIAN + 1 :]])
    doubt = change.doubt * (np.abs(mean) if change.form == "share" else 1)
    return moved[MEDIAN] + np.sign(_SCORES) * np.hypot(moved - moved[MEDIAN], _SCORES * doubt)


def given(event: Event, effect: Effect, basis: Basis, total: int) -> Change:
    """An effect that was stated or read, on the event's rows before row `total`."""
    rows = np.arange(event.rows.start, min(event.rows.stop, total))
    covers = np.where(rows == event.rows[0], event.ends[0], np.where(rows == event.rows[-1], event.ends[1], 1.0))
    return Change(event.text, basis, effect.form, rows, np.full(len(rows), effect.size), covers)


def changes_of(kind: Kind, learned: Learned | None, total: int) -> list[Change]:
    """A stated effect stands in for the learned one on its own rows."""
    changes = [given(event, event.effect, "stated", total) for event in kind.stated if event.effect]
    if learned and learned.sizes.any():
        left = ~np.isin(kind.rows, np.concatenate([change.rows for change in changes])) if changes else slice(None)
        rows = kind.rows[left]
        if len(rows):
            form, sizes = learned.effect.form, learned.sizes[left]
            changes.append(Change(kind.text, "precedent", form, rows, sizes, np.ones(len(rows)), learned.doubt))
    return changes


def adjusted(window: Window, precedent: Precedent, changes: Sequence[Change], columns: Sequence[str] = ()) -> Adjusted:
    """`columns` are known flags whose work the changes now do."""
    if not changes:
        return Adjusted(window)
    changes = sorted(changes, key=lambda change: _ORDER[change.form])
    known = {name: column for name, column in window.known.items() if name not in columns}
    return Adjusted(replace(window, values=_without(changes, window.values, precedent), known=known), changes)


def _without(changes: Sequence[Change], values: Array, precedent: Precedent) -> Array:
    """The past as it would have been. Where an event hid it, such as a closure, the baseline stands in."""
    slope, shift = np.ones(len(values)), np.zeros(len(values))
    for change in changes:
        past = change.rows < len(values)
        rows = change.rows[past]
        at_one = change.on(slope[rows] + shift[rows], past)
        shift[rows] = change.on(shift[rows], past)
        slope[rows] = at_one - shift[rows]
    rows = np.flatnonzero(((slope != 1) | (shift != 0)) & ~np.isnan(values))
    baseline, cleaned = precedent.baseline, values.copy()
    hidden = slope[rows] < 0.25
    cleaned[rows] = np.where(hidden, np.nan, (values[rows] - shift[rows]) / np.where(hidden, 1, slope[rows]))
    if baseline.usable:
        rows = rows[~np.isnan(baseline.expected[rows])]
        misses = np.nan_to_num(cleaned[rows] - baseline.expected[rows])
        # No two promotions are alike, and what the mean effect leaves over should not pass for noise.
        loud = (misses**2).sum() / max(baseline.variance[rows].sum(), 1e-300)
        cleaned[rows] = baseline.expected[rows] + misses / max(loud, 1)
    if np.isnan(cleaned).all():
        return values
    return np.maximum(cleaned, 0) if baseline.positive else cleaned
