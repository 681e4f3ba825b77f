"""What an event did to the other series of a file, as far as that was known by a given date."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any
from zlib import crc32

from agentsf.core.edits import Edit
from agentsf.core.series import Series, Window, numeric
from agentsf.events.kinds import keys_of
from agentsf.events.listing.history import without_listed
from agentsf.events.measure import MeasuredKind, Precedent
from agentsf.events.shrinkage import Shared, shared_across

_MOST_SERIES = 20  # more would add little, as series share the noise of a date


class Pool:
    """The series whose events others may learn from."""

    def __init__(self, series: Sequence[Series] = ()) -> None:
        # For each calendar and kind, the series that have it, each with the time when it first showed.
        self._having: dict[tuple[str, str], list[tuple[Any, Series]]] = defaultdict(list)
        self._learned: dict[tuple[str, int], dict[str, MeasuredKind]] = {}
        self._shared: dict[tuple[str, str, Any], tuple[Shared | None, list[str]]] = {}
        for member in (
            sorted(series, key=lambda member: (crc32(member.id.encode()), member.id)) if len(series) > 1 else ()
        ):
            for key, row in _first_seen(member).items():
                self._having[member.calendar.label, key].append((member.times[row], member))

    def for_window(self, window: Window) -> Callable[[str], Shared | None]:
        now = window.times[-1]

        def shared(key: str) -> Shared | None:
            where = (window.calendar.label, key, now)
            if where not in self._shared:
                self._shared[where] = self._pooled(*where)
            found, ids = self._shared[where]
            return None if ids == [window.id] else found

        return shared

    def _pooled(self, calendar: str, key: str, now: Any) -> tuple[Shared | None, list[str]]:
        seen, silent = {}, 0
        for member in (member for since, member in self._having.get((calendar, key), ()) if since <= now):
            learned = self._learned_by(member, now).get(key)
            if learned and learned.occurrences:
                seen[member.id] = learned.occurrences
            else:  # when as many could not measure it, as on a first row, the others seldom can
                silent += 1
            if _MOST_SERIES in (len(seen), silent):
                break
        return (shared_across(list(seen.values())) if seen else None), list(seen)

    def _learned_by(self, series: Series, now: Any) -> dict[str, MeasuredKind]:
        """From the series as it stood then: a baseline looks both ways, so it is made afresh for each date."""
        origin = series.rows_until(now)
        if (series.id, origin) not in self._learned:
            window = without_listed(series.window(origin, 0))
            self._learned[series.id, origin] = Precedent(window).learned
        return self._learned[series.id, origin]


def _first_seen(series: Series) -> dict[str, int]:
    """For each kind, the first row by whose end it had both happened and been known."""
    rows: dict[str, int] = {}
    for event in series.events:
        if event.rows:
            row = max(event.rows[0], event.known_from - 1)
            for key in keys_of(event, series.grid.spacing):
                rows[key] = min(rows.get(key, row), row)
    for name, column in numeric(series.known).items():
        if (on := column == 1).any():
            rows[Edit(name, 0, None).kind] = int(on.argmax())
    return {key: row for key, row in rows.items() if row < len(series)}
