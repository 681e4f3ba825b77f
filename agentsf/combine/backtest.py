"""The past windows on which the hybrid tests itself, and which of them a forecast may learn from."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

import numpy as np

from agentsf.core.method import CHRONOS_ROWS, History
from agentsf.core.metrics import seasonal_errors
from agentsf.core.past import PastWindow, split_past
from agentsf.core.series import Window

_MOST_WINDOWS = 300
_MOST_ROWS_READ = 100_000
_WINDOWS_PER_SERIES = 32
_ORIGINS_FOR_AN_LLM = 24  # to practise on, to check on and to be tested on
_FEWEST_ROWS = 8
_STEADY_ROWS, _STEADY_HORIZONS = 400, 20


def backtest_windows(history: History) -> list[PastWindow]:
    """A sample of the latest finished windows, in the order in which they ended."""
    series = [one for one in history.series if len(one) > _FEWEST_ROWS]
    if not series:
        return []
    rows, horizon = int(np.median([len(one) for one in series])), history.horizon
    # A window with little behind it says little about a forecast from the whole history.
    room = min(rows // 3, rows - _ORIGINS_FOR_AN_LLM * horizon)
    rows_before = max(_FEWEST_ROWS, min(history.context, rows // 2), room)
    # Each known column costs the tools as much as one more window.
    columns = 1 + max(len(one.known) for one in series)
    affordable = min(_MOST_WINDOWS, _WINDOWS_PER_SERIES * len(series), _MOST_ROWS_READ // min(rows, CHRONOS_ROWS))
    count = max(_ORIGINS_FOR_AN_LLM, affordable // columns)
    in_one_order = sorted(series, key=lambda one: one.id)
    # Steady windows let Chronos-2 reuse its answers, but leave out the latest rows, which a short series would miss.
    steady = rows > max(_STEADY_ROWS, _STEADY_HORIZONS * horizon)
    [past] = split_past(in_one_order, horizon, [count], rows_before=rows_before, steady=steady)
    usable = (one for one in past if np.count_nonzero(~np.isnan(one.window.values)) >= _FEWEST_ROWS)
    return sorted(usable, key=lambda one: (last_seen(one.finished), one.window.id))


def last_seen(window: Window) -> Any:
    return window.times[-1]


class Timeline:
    """Past windows in the order in which they ended. A forecast may learn from those that ended by its origin."""

    def __init__(self, past: Sequence[PastWindow]) -> None:
        self._ends = [last_seen(one.finished) for one in past]
        self._origins = np.cumsum([place == 0 or end != self._ends[place - 1] for place, end in enumerate(self._ends)])

    def ended_by(self, window: Window) -> int:
        return bisect_right(self._ends, last_seen(window))

    def worth(self, count: int) -> float:
        """How many independent windows the first `count` are worth: series at one origin partly err together."""
        return float(np.sqrt(count * self._origins[count - 1])) if count else 0.0


def error_unit(window: Window) -> float:
    """What makes errors on different series comparable: seasonal naive's so far. NaN if that is nothing."""
    season = window.calendar.season if len(window) >= 2 * window.calendar.season else 1
    return float(np.sqrt(seasonal_errors(window.values, season, [len(window)])[1][0]))


def scaled_error(past: PastWindow, forecast: np.ndarray) -> float:
    """The root mean squared error, in `error_unit`s."""
    return float(np.sqrt(np.nanmean((forecast - past.truth) ** 2))) / error_unit(past.window)
