"""The encoder of occasions: days or weeks, which are alike if they share a name, a date or a distance from Easter."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from zlib import crc32

import numpy as np
import pandas as pd
from dateutil.easter import easter

from agentsf.core.arrays import Array, Integers
from agentsf.core.calendar import DAY, WEEK, cycle_of, to_ticks
from agentsf.core.series import Window
from agentsf.core.storage import digest
from agentsf.events.counterfactual import Baseline
from agentsf.events.kinds import ANY_HOLIDAY
from agentsf.memory.bank import DatedRecord

_YEARS = 4
_UNUSUAL = 2.5  # in typical misses, for a day with no name to be remembered
_NAMES, _DATES, _EASTER_DAYS = 512, 12 * 31, range(-9, 9)  # the lengths of a vector's parts
_PLACES = 4  # that each name takes, so that no two names take the same ones


@dataclass(frozen=True, eq=False)
class Occasion:
    """One past day or week: its rows, its names, and what was usual on it."""

    rows: Integers
    usual: Array
    happened: Array
    names: Sequence[str]

    @property
    def share(self) -> float:
        known = ~np.isnan(self.happened + self.usual)
        return float((self.happened - self.usual)[known].sum() / (np.abs(self.usual[known]).sum() or np.inf))


class Occasions:
    """A window's `past` days that have a name or were unusual, by their numbers, and a vector for each day to come."""

    space = ("occasions", _NAMES)

    def __init__(self, window: Window) -> None:
        times = pd.DatetimeIndex(window.times.append(window.future_times)).tz_localize(None)
        origin, self._spacing = window.origin, window.grid.spacing
        start = int(times.searchsorted(times[origin] - pd.DateOffset(years=_YEARS, days=14)))
        days, numbers = np.unique(times[start:].normalize(), return_inverse=True)
        self._days, self._names = pd.DatetimeIndex(days), [list[str]() for _ in days]
        for event in window.events:
            if self._spacing < WEEK and len(event.rows) * self._spacing < 32 * DAY:
                rows = event.indices[(event.indices >= start) & (event.indices < len(times))]
                for day in np.unique(numbers[rows - start]):
                    self._names[day] += [event.text, ANY_HOLIDAY] if event.edit.source == "holiday" else [event.text]
        self.coming = self.encode(np.unique(numbers[origin - start :]).tolist())[0]
        # Every month is like the same month of each year, which the latest rows show.
        self.past = self._past(window, start, numbers[: origin - start]) if self._spacing <= WEEK else {}
        ticks = to_ticks(window.times)
        self.records = [
            DatedRecord(digest(str(days[day]), self._spacing, past.names), int(ticks[past.rows[-1]]), day)
            for day, past in self.past.items()
        ]

    def encode(self, places: Sequence[int]) -> tuple[Array, list[list[str]]]:
        """What was usual on a day changes with the rows around it, so only its names are kept."""
        vectors = np.array([_vector(self._days[day], self._names[day], self._spacing) for day in places])
        return vectors, [self._names[day] for day in places]

    def _past(self, window: Window, start: int, numbers: Integers) -> dict[int, Occasion]:
        values, names = np.where(window.recorded == window.values, window.values, np.nan)[start:], self._names
        baseline = Baseline(
            values, np.array([not names[day] for day in numbers]), cycle_of(window.calendar, len(values))
        )
        if not baseline.usable:
            return {}
        misses = np.bincount(numbers, np.nan_to_num(np.abs(baseline.scores)))
        unusual, edges = misses > _UNUSUAL * np.median(misses), np.searchsorted(numbers, np.arange(len(misses) + 1))
        return {
            day: Occasion(start + rows, baseline.expected[rows], values[rows], names[day])
            for day in range(len(misses))
            if (names[day] or unusual[day]) and misses[day] and len(rows := np.arange(edges[day], edges[day + 1]))
        }


def _vector(day: pd.Timestamp, names: Sequence[str], spacing: int) -> Array:
    """Its dot product with another counts what the two days share. Being near in the year counts for less."""
    vector, reach = np.zeros(_NAMES + _DATES + len(_EASTER_DAYS)), 0 if spacing < WEEK else 4
    for name in set(names):
        vector[_places_of(name)] += _PLACES**-0.5
    near = (31 * (day.month - 1) + day.day - 1 + np.arange(-reach, reach + 1)) % _DATES
    vector[_NAMES + near] = 1 / np.sqrt(reach or 1)
    if (after := (day.date() - easter(day.year)).days) in _EASTER_DAYS:
        vector[_NAMES + _DATES + _EASTER_DAYS.index(after)] = 1
    return vector


@cache
def _places_of(name: str) -> Integers:
    """They are stored, and NumPy never changes this generator."""
    return np.random.RandomState(crc32(name.encode())).choice(_NAMES, _PLACES, replace=False)
