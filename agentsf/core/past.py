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
    series: Sequence[Series], horizon: int, counts: Sequence[int], *, rows_before: int
) -> list[list[PastWindow]]:
    """The latest windows, in parts of at most `counts`, oldest part first. No two targets overlap.

    A part takes each window from another origin where it can, and otherwise from other series.
    """
    folds = max(((len(one) - rows_before) // horizon for one in series), default=0)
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
            usable = [one for one in series if _has_outcome(one, back * horizon, horizon, rows_before)]
            wanted = min(len(usable), math.ceil((count - len(part)) / left))
            for index in sorted(np.random.default_rng(back).choice(len(usable), wanted, replace=False)):
                part.append(PastWindow.cut(usable[index], len(usable[index]) - back * horizon, horizon))
        parts.insert(0, part[::-1])
    return parts


def recent_past(series: Sequence[Series], horizon: int, *, share: float) -> list[PastWindow]:
    """Enough windows to judge intervals by, from the last `share` of the series."""
    before = int(np.median([len(one) for one in series]) * (1 - share))
    [past] = split_past(series, horizon, [min(24 * len(series), 100)], rows_before=max(before, 1))
    return past


def _has_outcome(series: Series, rows_back: int, horizon: int, rows_before: int) -> bool:
    origin = len(series) - rows_back
    return origin >= rows_before and not np.isnan(series.values[origin : origin + horizon]).all()
