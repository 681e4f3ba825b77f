"""Past windows with their outcomes, for methods that test themselves before they forecast."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.series import Series, Window


@dataclass(frozen=True, eq=False)
class PastWindow:
    window: Window
    finished: Window  # the same series, cut where the window's last step ends

    @classmethod
    def cut(cls, series: Series, origin: int, horizon: int) -> "PastWindow":
        return cls(series.window(origin, horizon), series.window(origin + horizon, horizon))

    @property
    def truth(self) -> Array:
        return self.finished.recorded[self.window.origin :]

    @property
    def has_a_fault(self) -> bool:
        """Whether its outcome holds a value that screening set aside, which would drown every other error."""
        faults = (anomaly for anomaly in self.finished.anomalies if anomaly.kind in ("outlier", "typo"))
        return any(anomaly.rows[0] >= self.window.origin for anomaly in faults)


def split_past(
    series: Sequence[Series], horizon: int, counts: Sequence[int], *, rows_before: int, steady: bool = False
) -> list[list[PastWindow]]:
    """The latest windows, in parts of at most `counts`, oldest part first. No two targets overlap.

    A part takes each window from another origin where it can, and otherwise from other series. `steady` windows
    lie on fixed dates, not counted back from the end, so nearly all stay the same when the series have grown.
    """
    places = [divmod(_next_slot(one), horizon) if steady else (0, 0) for one in series]
    ends = {one: len(one) - beyond for one, (_, beyond) in zip(series, places, strict=True)}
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
            usable = [one for one in series if _has_outcome(one, ends[one] - back * horizon, horizon, rows_before)]
            wanted = min(len(usable), math.ceil((count - len(part)) / left))
            for index in sorted(
                np.random.default_rng(abs(last_fold - back)).choice(len(usable), wanted, replace=False)
            ):
                part.append(PastWindow.cut(usable[index], ends[usable[index]] - back * horizon, horizon))
        parts.insert(0, part[::-1])
    return parts


def recent_past(series: Sequence[Series], horizon: int, *, share: float) -> list[PastWindow]:
    """Enough windows to judge intervals by, from the last `share` of the series."""
    before = int(np.median([len(one) for one in series]) * (1 - share))
    [past] = split_past(series, horizon, [min(24 * len(series), 100)], rows_before=max(before, 1))
    return past


def _next_slot(series: Series) -> int:
    """The calendar's number for the row after the last."""
    return int(series.grid.floor(series.grid.ticks(series.times[-1:]))[0]) + 1


def _has_outcome(series: Series, origin: int, horizon: int, rows_before: int) -> bool:
    return origin >= rows_before and not np.isnan(series.values[origin : origin + horizon]).all()
