"""A series' past as it would have been without the listed events that matter to it."""

from dataclasses import replace

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.calendar import cycle_of
from agentsf.core.past import PastWindow
from agentsf.core.series import Window
from agentsf.events.apply import smoothed, taken_out
from agentsf.events.counterfactual import Baseline
from agentsf.events.listing.rows import listed_of


def without_listed(window: Window) -> Window:
    """It is the same window if none matters."""
    if not ((listed := listed_of(window)) and listed.effects):
        return window
    changes = listed.changes(listed.effects, window.origin)
    values, known = taken_out(changes, window.values), ~np.isnan(window.values)
    passing, noted = np.zeros((2, window.origin), bool)
    for change in changes:
        passing[change.rows] = True
    for event in window.events:
        noted[event.indices[event.indices < window.origin]] |= len(event.rows) < window.origin / 4
    hidden = np.isnan(values) & known
    passing &= known & ~noted & (passing.mean() < 0.6)  # else too few rows are left to say what is usual
    baseline = Baseline(window.values, ~(passing | noted | hidden), cycle_of(window.calendar, window.origin))
    values = smoothed(values, hidden, passing, baseline)
    return replace(window, values=np.maximum(values, 0) if window.was_never_negative else values, listed=None)


def truth_without_listed(past: PastWindow) -> Array:
    """With the effects that its origin knew, on every listed row, whether or not that had been announced by then."""
    before, after = listed_of(past.window), listed_of(past.finished)
    if not (before and after and before.effects):
        return past.truth
    return taken_out(after.changes(before.effects, past.finished.origin), past.finished.recorded)[past.window.origin :]
