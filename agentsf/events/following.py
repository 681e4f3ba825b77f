"""A new series, with little history or none, takes the shape of another."""

from dataclasses import replace

import numpy as np

from agentsf.core.calendar import cycle_of
from agentsf.core.edits import Event
from agentsf.core.series import Window
from agentsf.events.apply import Change

_DOUBT = 0.25  # of a new series' level, before any value of its own has shown it
_CYCLES = 4  # of the latest rows, on which the two levels are compared


def following(window: Window, followed: Window, event: Event) -> tuple[Window, list[Change]]:
    """A window with the other series' past at this one's level, and the changes that hold it at 0 off its dates."""
    assert event.effect
    beyond = len(window) - window.rows_until(followed.times[-1])  # if the other one has ended
    lag = int(np.diff(window.grid.floor(window.grid.ticks(followed.times[-1:].append(window.times[-1:]))))[0])
    theirs = np.append(followed.values, np.full(lag, np.nan))
    own = np.where(np.arange(len(window)) >= event.span[0], window.values, np.nan)[-len(theirs) :]
    recent = min(len(own), _CYCLES * max(cycle_of(followed.calendar, len(followed)), 4))
    pairs = np.stack([own[-recent:], theirs[-recent:]])
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    seen = own[~np.isnan(own)][-recent:]
    if event.effect.size or not len(seen):
        scale = event.effect.size or 1.0
    else:
        mine, other = pairs.mean(axis=1) if pairs.size else (seen.mean(), followed.filled[-recent:].mean())
        scale = mine / other if other else 1.0
    values = scale * theirs
    if beyond:
        values[-beyond:] = own[-beyond:]
    times = followed.times.append(followed.calendar.after(followed.times[-1], lag)) if lag else followed.times
    known = {} if lag else followed.known
    shown = replace(followed, id=window.id, values=values, times=times, past={}, known=known, events=(), anomalies=())

    rows = window.origin + np.arange(window.horizon)
    covers = np.zeros(window.origin + window.horizon + len(event.rows))
    ahead = event.indices < len(covers)
    covers[event.indices[ahead]] = Change.of(event).covers[ahead]
    nothing, doubt = np.zeros(len(rows)), _DOUBT / np.sqrt(1 + len(seen))
    off = Change("value", rows, nothing, 1 - covers[rows], by="user")
    return shown, [Change("share", rows, nothing, nothing, doubt), off.only(off.covers > 0)]
