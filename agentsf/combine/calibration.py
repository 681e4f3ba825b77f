"""Widens or narrows intervals by how often they held the truth on earlier windows."""

from dataclasses import replace

import numpy as np

from agentsf.backtest.record import Record
from agentsf.combine.counts import ROUNDS_TO_ZERO, holds_counts
from agentsf.core.arrays import Array
from agentsf.core.method import Forecast
from agentsf.core.past import PastWindow
from agentsf.core.quantiles import LEVELS, MEDIAN
from agentsf.core.series import Window

_FACTORS = np.geomspace(0.4, 4, 47)
_USUAL_FACTOR = 1.05
_FIRMNESS = 8.0  # the usual factor counts for as much as this many past windows
_BORROWED_FACTORS, _BORROWED_FIRMNESS = np.geomspace(0.02, 4, 107), 2.0
_INNER = slice(1, MEDIAN - 4)  # the intervals from 50% to 90%, which have misses enough to count
_NOMINAL = 1 - 2 * LEVELS[_INNER]


class Calibration:
    def __init__(self, record: Record[Forecast], *, borrowed: bool = False) -> None:
        """`borrowed` intervals are another method's, so they may be far off, and a few windows outweigh them."""
        self._factors, self._firmness = (_BORROWED_FACTORS, _BORROWED_FIRMNESS) if borrowed else (_FACTORS, _FIRMNESS)
        self._record, shares = record, [_covered(past, made.quantiles, self._factors) for past, made in record]
        self._covered = np.nancumsum(shares, axis=0)
        self._counted = np.cumsum([not np.isnan(share).any() for share in shares])

    def factor(self, window: Window) -> float:
        count = self._record.ended_by(window)
        if not count or not self._counted[count - 1]:
            return _USUAL_FACTOR
        coverage = self._covered[count - 1] / self._counted[count - 1]
        needed = np.mean(
            [np.interp(wanted, row, np.log(self._factors)) for wanted, row in zip(_NOMINAL, coverage, strict=True)]
        )
        worth = self._record.worth(count) * self._counted[count - 1] / count
        return float(np.exp((worth * needed + self._firmness * np.log(_USUAL_FACTOR)) / (worth + self._firmness)))

    def applied(self, window: Window, forecast: Forecast) -> Forecast:
        if forecast.quantiles is None:
            return forecast
        return replace(forecast, quantiles=self.stretched(window, forecast.quantiles))

    def stretched(self, window: Window, quantiles: Array) -> Array:
        median = quantiles[MEDIAN]
        return median + self.factor(window) * (quantiles - median)


def _covered(past: PastWindow, quantiles: Array | None, factors: Array) -> Array:
    """(interval, factor): the share of steps that each interval would have held. NaN if it had no width."""
    if quantiles is None or not (quantiles[-1] > quantiles[0]).any():
        return np.full((len(_NOMINAL), len(factors)), np.nan)
    known = ~np.isnan(past.truth)
    truth, quantiles = past.truth[known], quantiles[:, known]
    median, lower, upper = quantiles[MEDIAN], quantiles[_INNER, None], quantiles[::-1][_INNER, None]
    above = truth > median + factors[:, None] * (upper - median)
    below = truth < median + factors[:, None] * (lower - median)
    if holds_counts(past.window):
        # No count falls below a bound of zero, which is no sign that the interval is too wide.
        below = np.where(lower < ROUNDS_TO_ZERO, LEVELS[_INNER, None, None], below)
    return 1 - above.mean(axis=-1) - below.mean(axis=-1)
