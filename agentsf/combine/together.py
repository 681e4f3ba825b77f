"""Short series that end on one date, shown to the model side by side, so that each learns from the others."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

from agentsf.core.calendar import Calendar
from agentsf.core.method import Forecast, History, Method
from agentsf.core.series import Window

_MOST_ROWS = 512  # a longer series gained nothing from the others
_MOST_MEMBERS = 16

_Origin = tuple[Calendar, Any, int]


@runtime_checkable
class CrossLearner(Protocol):
    def predict_groups(self, groups: Sequence[Sequence[Window]]) -> list[list[Forecast]]:
        """A forecast for each member. A group's members end on one date, so none holds another's future."""


class Together(Method):
    """`prepared` makes of a series what the tools are shown."""

    learns_in_fit = False

    def __init__(self, tool: Method, prepared: Callable[[Window], Window]) -> None:
        self._tool, self._prepared = tool, prepared

    def fit(self, history: History) -> None:
        self._tool.fit(history)
        short = [series for series in history.series if self.rows_needed <= len(series) <= _MOST_ROWS]
        ends = Counter(map(_origin, short))
        self._series = {series.id: series for series in short if ends[_origin(series)] > 1}

    def suits(self, window: Window) -> bool:
        return isinstance(self._tool, CrossLearner) and window.id in self._series and not window.known

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        assert isinstance(self._tool, CrossLearner)
        members: dict[_Origin, dict[str, Window]] = defaultdict(dict)
        # The history's own series count even if they were not asked for, so that splitting a job changes nothing.
        for window in (*self._latest, *windows):
            members[_origin(window)][window.id] = window
        groups = {origin: _groups(members[origin]) for origin in set(map(_origin, windows))}
        own = [
            tuple(window if other.id == window.id else other for other in groups[_origin(window)][window.id])
            for window in windows
        ]
        distinct = list(dict.fromkeys(own))
        made = dict(zip(distinct, self._tool.predict_groups(distinct), strict=True))
        return [made[group][group.index(window)] for window, group in zip(windows, own, strict=True)]

    @cached_property
    def _latest(self) -> list[Window]:
        return list(filter(self.suits, map(self._prepared, self._series.values())))


def _origin(window: Window) -> _Origin:
    return window.calendar, window.times[-1], window.horizon


def _groups(members: dict[str, Window]) -> dict[str, list[Window]]:
    """Each series' group. They are of even sizes, and go by name, so the order of a file's rows does not count."""
    names, count = sorted(members), math.ceil(len(members) / _MOST_MEMBERS)
    parts = (names[len(names) * part // count : len(names) * (part + 1) // count] for part in range(count))
    return {name: [members[other] for other in part] for part in parts for name in part}
