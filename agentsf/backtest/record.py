"""The record of a backtest. Weights, intervals, totals and verdicts are all read from one."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.metrics import seasonal_errors
from agentsf.core.past import PastWindow
from agentsf.core.series import Window

Said = TypeVar("Said")
Other = TypeVar("Other")


class Record(Generic[Said]):
    """Past windows in the order in which they ended, each with what was said of it, such as its forecast.

    A forecast may learn only from those that had ended by its origin.
    """

    def __init__(self, entries: Iterable[tuple[PastWindow, Said]] = ()) -> None:
        self._entries = sorted(entries, key=lambda entry: last_seen(entry[0].finished))
        self._ends = [last_seen(past.finished) for past, _ in self._entries]
        self._origins = np.cumsum([place == 0 or end != self._ends[place - 1] for place, end in enumerate(self._ends)])

    def __iter__(self) -> Iterator[tuple[PastWindow, Said]]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def map(self, change: Callable[[Window, Said], Other]) -> "Record[Other]":
        return Record((past, change(past.window, said)) for past, said in self)

    def ended_by(self, window: Window) -> int:
        return bisect_right(self._ends, last_seen(window))

    def worth(self, count: int) -> float:
        """How many independent windows the first `count` are worth: series at one origin partly err together."""
        return float(np.sqrt(count * self._origins[count - 1])) if count else 0.0


def last_seen(window: Window) -> Any:
    return window.times[-1]


def error_unit(window: Window) -> float:
    """What makes errors on different series comparable: seasonal naive's so far. NaN if that is nothing."""
    season = window.calendar.season if len(window) >= 2 * window.calendar.season else 1
    return float(np.sqrt(seasonal_errors(window.values, season, [len(window)])[1][0]))


def scaled_error(past: PastWindow, forecast: Array) -> float:
    """The root mean squared error, in `error_unit`s."""
    return float(np.sqrt(np.nanmean((forecast - past.truth) ** 2))) / error_unit(past.window)
