"""Recalls, for each coming event of a listing that changes a forecast, the past events that are most like it."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from agentsf.core.calendar import cycle_of
from agentsf.core.edits import Edit
from agentsf.core.method import Forecast
from agentsf.core.series import Panel, Window
from agentsf.events.counterfactual import Baseline
from agentsf.events.findings import PastEvent
from agentsf.events.listing.history import without_listed
from agentsf.events.listing.rows import listed_of
from agentsf.events.notes_file import written_time
from agentsf.memory.bank import MemoryBank
from agentsf.memory.listed import ListedEvents

_RECALLED, _MOST_PAST, _MOST_SERIES = 3, 200, 20


def alike_events(panel: Panel, windows: Sequence[Window], forecasts: Sequence[Forecast]) -> dict[Edit, list[PastEvent]]:
    """Each is told by the series that it changes most."""
    changes = [
        (float(np.abs(applied.changes).sum()), window, applied.edit)
        for window, forecast in zip(windows, forecasts, strict=True)
        for applied in forecast.edits
        if applied.kinds and applied.edit.file
    ]
    told_by = {edit: window for _, window, edit in sorted(changes, key=lambda change: change[0])}
    coming, alike = defaultdict(list), dict[Edit, list[PastEvent]]()
    for edit, window in told_by.items():
        coming[window].append(edit)
    with closing(MemoryBank(f"{panel.name} {panel.target}")) as bank:
        for window, edits in list(coming.items())[-_MOST_SERIES:]:
            shares = _measured(window)
            memory = ListedEvents(list(shares), panel.sorting)
            until = max((edit.start for edit in shares), default=0)
            recalled = bank.recall(memory, memory.records, memory.vectors(edits), until=until, count=_RECALLED)
            for edit, found in zip(edits, recalled, strict=True):
                past = (memory.past[place] for place, _ in found)
                alike[edit] = [
                    PastEvent(own.text, written_time(own.start, window.grid), window.id, shares[own]) for own in past
                ]
    return alike


def _measured(window: Window) -> dict[Edit, float]:
    """The latest past events that are of a kind with an effect, and how far the series was off on their rows."""
    listed, plain = listed_of(window), without_listed(window).values
    assert listed
    usual = Baseline(plain, np.ones(len(plain), bool), cycle_of(window.calendar, len(plain))).expected
    known, listing, members = np.isfinite(usual + window.values), listed.listing, listed.counting().members
    members = members[listing.stop[members] <= listed.start + window.origin]
    members = members[np.argsort(listing.first[members], kind="stable")][-_MOST_PAST:]
    rows = listing.spread(members, 0, listed.start, window.origin)
    off, sizes = np.where(known, [window.values - usual, np.abs(usual)], 0) @ rows
    return {
        listing.edits[member]: round(float(own / size), 3)
        for member, own, size in zip(members, off, sizes, strict=True)
        if size
    }
