"""Chooses the past windows on which a method tests itself."""

import math
from collections.abc import Sequence

import numpy as np

from agentsf.backtest.record import last_seen
from agentsf.core.method import CHRONOS_ROWS, History
from agentsf.core.past import PastWindow
from agentsf.core.series import Series

_MOST_WINDOWS = 300
_MOST_ROWS_READ = 100_000
WINDOWS_PER_SERIES = 16  # twice as many were no better on the wide benchmark
_ORIGINS_FOR_AN_LLM = 24  # to practise on, to check on and to be tested on
_FEWEST_ROWS = 8
_STEADY_ROWS, _STEADY_HORIZONS = 400, 20


def backtest_windows(history: History, per_series: int = WINDOWS_PER_SERIES) -> list[PastWindow]:
    """The hybrid's: a sample of the latest finished windows, in the order in which they ended."""
    series = [whole for whole in history.series if len(whole) > _FEWEST_ROWS]
    if not series:
        return []
    rows, horizon = int(np.median([len(whole) for whole in series])), history.horizon
    # A window with little behind it says little about a forecast from the whole history.
    room = min(rows // 3, rows - _ORIGINS_FOR_AN_LLM * horizon)
    rows_before = max(_FEWEST_ROWS, min(history.context, rows // 2), room)
    # Each known column costs the tools as much as one more window.
    columns = 1 + max(len(whole.known) for whole in series)
    affordable = min(_MOST_WINDOWS, per_series * len(series), _MOST_ROWS_READ // min(rows, CHRONOS_ROWS))
    count = max(_ORIGINS_FOR_AN_LLM, affordable // columns)
    in_one_order = sorted(series, key=lambda whole: whole.id)
    # Steady windows let Chronos-2 reuse its answers, but leave out the latest rows, which a short series would miss.
    steady = rows > max(_STEADY_ROWS, _STEADY_HORIZONS * horizon)
    [past] = split_past(in_one_order, horizon, [count], rows_before=rows_before, steady=steady)
    usable = (outcome for outcome in past if np.count_nonzero(~np.isnan(outcome.window.values)) >= _FEWEST_ROWS)
    return sorted(usable, key=lambda outcome: (last_seen(outcome.finished), outcome.window.id))


def split_past(
    series: Sequence[Series], horizon: int, counts: Sequence[int], *, rows_before: int, steady: bool = False
) -> list[list[PastWindow]]:
    """The latest windows, in parts of at most `counts`, oldest part first. No two targets overlap.

    A part takes each window from another origin where it can, and otherwise from other series. `steady` windows
    lie on fixed dates, not counted back from the end, so nearly all stay the same when the series have grown.
    """
    places = [divmod(_next_slot(whole), horizon) if steady else (0, 0) for whole in series]
    ends = {whole: len(whole) - beyond for whole, (_, beyond) in zip(series, places, strict=True)}
    last_fold = max((fold for fold, _ in places), default=0)
    folds = max(((end - rows_before) // horizon for end in ends.values()), default=0)
    parts: list[list[PastWindow]] = []
    back = 0
    for position in reversed(range(len(counts))):
        count = counts[position]
        part: list[PastWindow] = []
        share = max(1, (folds - back) * count // max(1, sum(counts[: position + 1])))
        for left in range(min(share, folds - back), 0, -1):
            if len(part) == count:
                break
            back += 1
            usable = [
                whole for whole in series if _has_outcome(whole, ends[whole] - back * horizon, horizon, rows_before)
            ]
            wanted = min(len(usable), math.ceil((count - len(part)) / left))
            for index in sorted(
                np.random.default_rng(abs(last_fold - back)).choice(len(usable), wanted, replace=False)
            ):
                part.append(PastWindow.cut(usable[index], ends[usable[index]] - back * horizon, horizon))
        parts.insert(0, part[::-1])
    return parts


def recent_past(series: Sequence[Series], horizon: int, *, share: float) -> list[PastWindow]:
    """Enough windows to judge intervals by, from the last `share` of the series."""
    before = int(np.median([len(whole) for whole in series]) * (1 - share))
    [past] = split_past(series, horizon, [min(24 * len(series), 100)], rows_before=max(before, 1))
    return past


def _next_slot(series: Series) -> int:
    """The calendar's number for the row after the last."""
    return int(series.grid.floor(series.grid.ticks(series.times[-1:]))[0]) + 1


def _has_outcome(series: Series, origin: int, horizon: int, rows_before: int) -> bool:
    return origin >= rows_before and not np.isnan(series.values[origin : origin + horizon]).all()
