"""How each series' errors move together, shown by a simple forecast that stands in for the method's.

A method's own backtest holds a few series at each origin. The stand-in is cheap enough to run on all of them at all.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentsf.core.arrays import Array, Mask
from agentsf.core.calendar import Calendar, cycle_of
from agentsf.core.series import Window
from agentsf.events.listing.history import without_listed

_MOST_ORIGINS, _FEWEST_ORIGINS, _MOST_ERRORS = 48, 6, 2_000_000
_SERIES_COMPARED, _SERIES_AT_ONCE = 200, 500
_FEWEST_ROWS = 2
_MOST_NOTED = 0.35  # of the rows; a note on more of them is a state, not an event


@dataclass(frozen=True, eq=False)
class PastErrors:
    """The truth less the stand-in's forecast, at origins that lie equally far back from each series' end."""

    errors: Array  # (series, origin, step), 0 where unknown
    worth: Array  # (series,): how many windows that do not overlap they amount to


@dataclass(frozen=True)
class _StandIn:
    """The mean shape of the last `cycles`, at the level of the last `level_cycles`."""

    cycle: int
    cycles: int
    level_cycles: int
    drifts: bool = False

    @property
    def rows(self) -> int:
        return self.cycle * self.cycles

    def forecast(self, past: Array, horizon: int) -> Array:
        recent = past[:, -self.rows :].reshape(len(past), self.cycles, self.cycle)
        levels, steps = recent.mean(axis=2), np.arange(horizon)
        shift = levels[:, -self.level_cycles :].mean(axis=1) - levels.mean(axis=1)
        made = (recent.mean(axis=1) + shift[:, None])[:, steps % self.cycle]
        if self.drifts:
            made += np.outer((levels[:, -1] - levels[:, 0]) / (self.cycles - 1), steps // self.cycle + 1)
        return made


def past_errors(windows: Sequence[Window], means: Array) -> PastErrors:
    """`means` are the method's (series, step) forecasts. The stand-in is the simple forecast nearest to them."""
    horizon, rows = means.shape[1], int(np.median([len(window) for window in windows]))
    count = int(np.clip(_MOST_ERRORS // means.size, _FEWEST_ORIGINS, _MOST_ORIGINS))
    reach = max(2 * rows // 3 - horizon, 0)
    stride = int(np.clip(reach // count, 1, horizon))
    backs = horizon + np.arange(0, reach + 1, stride)[:count]
    by_calendar: dict[Calendar, list[int]] = defaultdict(list)
    for place, window in enumerate(windows):
        by_calendar[window.calendar].append(place)

    errors, worth = np.zeros((len(windows), len(backs), horizon)), np.zeros(len(windows))
    for calendar, places in by_calendar.items():
        sample = places[:: len(places) // _SERIES_COMPARED + 1]
        stand_in = _nearest([windows[place] for place in sample], means[sample], calendar, rows)
        for first in range(0, len(places), _SERIES_AT_ONCE):
            some = places[first : first + _SERIES_AT_ONCE]
            values, known = _latest([windows[place] for place in some], stand_in.rows + int(backs[-1]))
            lengths = np.array([len(windows[place]) for place in some])
            for number, back in enumerate(backs):
                ahead = slice(-back, horizon - back or None)
                counts = known[:, ahead] & (lengths - back >= max(_FEWEST_ROWS, stand_in.cycle))[:, None]
                errors[some, number] = (values[:, ahead] - stand_in.forecast(values[:, :-back], horizon)) * counts
                worth[some] += counts.mean(axis=1) * stride / horizon
    return PastErrors(errors, worth)


def _nearest(windows: Sequence[Window], means: Array, calendar: Calendar, rows: int) -> _StandIn:
    choices = [_StandIn(1, count, count) for count in (1, 4, 16, 64)] + [_StandIn(1, 16, 1, drifts=True)]
    for cycle in sorted({calendar.season, cycle_of(calendar, rows)} - {1}):
        choices += [_StandIn(cycle, *counts) for counts in ((1, 1), (2, 2), (4, 1), (4, 2), (4, 4), (8, 2), (8, 8))]
        choices.append(_StandIn(cycle, 4, 1, drifts=True))
    choices = [choice for choice in choices if choice.rows <= max(rows // 2, 1)]
    values, _ = _latest(windows, max(choice.rows for choice in choices))
    apart = np.array([np.abs(choice.forecast(values, means.shape[1]) - means).mean(axis=1) for choice in choices])
    return choices[int((apart / (apart.mean(axis=0) + 1e-300)).mean(axis=1).argmin())]


def _latest(windows: Sequence[Window], rows: int) -> tuple[Array, Mask]:
    """The last rows of each, filled, and which were known. A shorter series is led by its first value."""
    values, known = np.empty((len(windows), rows)), np.zeros((len(windows), rows), bool)
    for place, window in enumerate(map(without_listed, windows)):
        own = window.filled[-rows:]
        values[place, : rows - len(own)], values[place, -len(own) :] = own[0], own
        known[place, -len(own) :] = window.values[-rows:] == own
        for row in _explained(window, rows):  # the method foresees these, and the stand-in would miss them
            values[place, row], known[place, row] = values[place, max(row - window.calendar.season, -rows)], False
    return values, known


def _explained(window: Window, rows: int) -> list[int]:
    """Which of the last `rows` have a note, counted from the end."""
    end = len(window)
    notes = (event for event in window.events if not event.edit.is_calendar and len(event.rows) <= _MOST_NOTED * end)
    noted = sorted({row - end for note in notes for row in note.rows if end - rows <= row < end})
    return noted if len(noted) <= _MOST_NOTED * rows else []
