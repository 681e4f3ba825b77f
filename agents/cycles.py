"""What a window's earlier cycles did over the steps that are to be forecast. The context is often too short to show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.calendar import cycle_of
from agentsf.core.series import Window

_MOST_CYCLES = 28  # in the average
_FEWEST_CYCLES = 2
_WEAKEST = 0.03  # the share of the changes that a cycle must explain to be worth showing


@dataclass(frozen=True, eq=False)
class Cycles:
    """Each stretch that it gives starts one step early, at the point that matches the window's last row."""

    window: Window

    @cached_property
    def length(self) -> int:
        """Rows in a cycle, or 1 if the series shows none."""
        season = self.window.calendar.season
        return season if len(self._values) > _FEWEST_CYCLES * season and self._strength(season) >= _WEAKEST else 1

    @property
    def count(self) -> int:
        return min((len(self._values) - 1) // self.length, _MOST_CYCLES)

    @property
    def week(self) -> int:
        """Cycles in a week, where a cycle is a day and the past holds a few weeks. Otherwise 1."""
        return cycle_of(self.window.calendar, len(self._values)) // self.length if self.length > 1 else 1

    def earlier(self, back: int) -> Array:
        """The cycle `back` before this one. It is repeated if the horizon is longer than that."""
        start, rows = len(self._values) - back * self.length, back * self.length
        return self._values[np.r_[start - 1, start + np.arange(self.window.horizon) % rows]]

    @cached_property
    def average(self) -> Array:
        """Past its end it starts again from where it ended, so that a trend carries on."""
        starts = len(self._values) - self.length * np.arange(1, self.count + 1)
        one = self._values[starts[:, None] + np.arange(-1, self.length)].mean(axis=0)
        turns, phases = np.divmod(np.arange(self.window.horizon + 1), self.length)
        return one[phases] + turns * (one[-1] - one[0])

    @property
    def mean(self) -> Array:
        return self._values.mean(keepdims=True)

    def autocorrelation(self) -> dict[int, float]:
        """By lag, up to the horizon: how much of a departure from the average cycle was still there."""
        gaps, horizon = self._values - _by_phase(self._values, self.length), self.window.horizon
        lags = [lag for lag in sorted({1, -(-horizon // 4), -(-horizon // 2), horizon}) if 4 * lag <= len(gaps)]
        spreads = {lag: float(np.sqrt((gaps[lag:] @ gaps[lag:]) * (gaps[:-lag] @ gaps[:-lag]))) for lag in lags}
        return {lag: float(gaps[lag:] @ gaps[:-lag]) / spread for lag, spread in spreads.items() if spread}

    @cached_property
    def _values(self) -> Array:
        return self.window.filled[-rows_read(self.window) :]

    def _strength(self, season: int) -> float:
        """The adjusted share of variance that the phase explains. Changes are used, since a level may wander."""
        lag = max(1, season // 4)
        changes = self._values[lag:] - self._values[:-lag]
        if not changes.var():
            return 0.0
        unexplained = (changes - _by_phase(changes, season)).var() / changes.var()
        return float(1 - unexplained * (len(changes) - 1) / (len(changes) - season))


def rows_read(window: Window) -> int:
    return (_MOST_CYCLES + 1) * max(window.calendar.season, window.horizon)


def _by_phase(values: Array, length: int) -> Array:
    """For each row, the mean of the rows at its point of the cycle."""
    phases = np.arange(len(values)) % length
    return (np.bincount(phases, values) / np.bincount(phases))[phases]
