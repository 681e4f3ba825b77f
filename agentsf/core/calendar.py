"""How a series' dates continue."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd

from agentsf.core.arrays import Integers

# Lengths of time in ticks. A tick is a microsecond, which reaches any year that people write.
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
MONTH = 146_097 * DAY // 4_800  # on average
MONDAY = 4 * DAY  # the first after tick 0
_NANOSECOND_RANGE = np.iinfo(np.int64).max // 1_000 - DAY


class Calendar(Protocol):
    @property
    def label(self) -> str:
        """The interval in plain words, such as "hourly"."""

    @property
    def season(self) -> int:
        """Rows in the main seasonal cycle, or 1 if there is none."""

    def after(self, last: Any, rows: int) -> pd.Index:
        """The times of the `rows` rows that follow the time `last`."""


def to_ticks(times: pd.Index, *, elapsed: bool = False) -> Integers:
    """Times as the wall clock shows them, or in UTC if `elapsed`. Step numbers are their own ticks."""
    if not isinstance(times, pd.DatetimeIndex):
        return times.to_numpy(np.int64)
    shown = times if elapsed or times.tz is None else times.tz_localize(None)
    return shown.values.astype("M8[us]").view(np.int64)


def from_ticks(ticks: Integers, zone: tzinfo | None = None, *, elapsed: bool = False) -> pd.DatetimeIndex:
    moments = ticks.view("M8[us]")
    usual = np.abs(ticks).max(initial=0) < _NANOSECOND_RANGE
    times = pd.DatetimeIndex(moments.astype("M8[ns]") if usual else moments)
    if zone is None:
        return times
    if elapsed:
        return times.tz_localize("UTC").tz_convert(zone)
    return times.tz_localize(zone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")


class Grid(ABC):
    """A calendar that numbers its rows, so that a file's times can be put in their slots."""

    label: str
    season: int
    zone: tzinfo | None = None
    elapsed: bool = False  # whether rows are evenly spaced in UTC, and so shift when the clocks change

    @property
    @abstractmethod
    def spacing(self) -> int:
        """Ticks between neighbouring rows, where they are closest."""

    @abstractmethod
    def ticks_at(self, slots: Integers) -> Integers: ...

    @abstractmethod
    def floor(self, ticks: Integers) -> Integers:
        """The last slot at or before each tick."""

    def ticks(self, times: pd.Index) -> Integers:
        return to_ticks(times, elapsed=self.elapsed)

    def at(self, slots: Integers) -> pd.Index:
        return from_ticks(self.ticks_at(slots), self.zone, elapsed=self.elapsed)

    def after(self, last: Any, rows: int) -> pd.Index:
        moment = pd.Timestamp(last) if self.elapsed else pd.Timestamp(last).tz_localize(None)
        tick = np.array([moment.to_datetime64()], "M8[us]").view(np.int64)
        return self.at(self.floor(tick) + np.arange(1, rows + 1))


@dataclass(frozen=True)
class Steps(Grid):
    """Plain step numbers."""

    stride: int = 1
    label: str = "numbered steps"
    season: int = 1
    phase: int = 0

    @property
    def spacing(self) -> int:
        return self.stride

    def ticks_at(self, slots: Integers) -> Integers:
        return slots * self.stride + self.phase

    def floor(self, ticks: Integers) -> Integers:
        return (ticks - self.phase) // self.stride

    def at(self, slots: Integers) -> pd.Index:
        return pd.Index(self.ticks_at(slots))

    def after(self, last: Any, rows: int) -> pd.Index:
        return pd.RangeIndex(last + self.stride, last + self.stride * (rows + 1), self.stride)


@dataclass(frozen=True, kw_only=True)
class Cycle(Grid):
    """Rows at fixed offsets in a period of fixed length: hourly, fortnightly, a week of opening hours."""

    period: int
    offsets: tuple[int, ...]  # rising, and less than the period
    label: str
    season: int
    zone: tzinfo | None = None
    elapsed: bool = False

    @cached_property
    def spacing(self) -> int:
        return int(np.diff([*self.offsets, self.offsets[0] + self.period]).min())

    def ticks_at(self, slots: Integers) -> Integers:
        periods, places = np.divmod(slots, len(self.offsets))
        return periods * self.period + np.array(self.offsets)[places]

    def floor(self, ticks: Integers) -> Integers:
        periods, rest = np.divmod(ticks, self.period)
        return periods * len(self.offsets) + np.searchsorted(self.offsets, rest, side="right") - 1


@dataclass(frozen=True, kw_only=True)
class Monthly(Grid):
    """Rows on certain days of every `months`-th month, rolled on or back to an allowed weekday."""

    months: int = 1
    phase: int = 0  # 0 includes January 1970
    days: tuple[int, ...] = (1,)  # a day that the month lacks means its last
    weekdays: str = "1111111"
    roll: Literal["forward", "backward"] = "forward"
    clock: int = 0
    label: str
    season: int
    zone: tzinfo | None = None

    @property
    def spacing(self) -> int:
        return self.months * MONTH // len(self.days)

    def ticks_at(self, slots: Integers) -> Integers:
        periods, places = np.divmod(slots, len(self.days))
        month = (periods * self.months + self.phase).astype("M8[M]")
        day = month.astype("M8[D]") + (np.array(self.days)[places] - 1)
        day = np.minimum(day, (month + 1).astype("M8[D]") - 1)
        return np.busday_offset(day, 0, self.roll, self.weekdays).view(np.int64) * DAY + self.clock

    def floor(self, ticks: Integers) -> Integers:
        if not len(ticks):
            return ticks
        first, last = (np.array([ticks.min(), ticks.max()]) // MONTH - self.phase) // self.months
        slots = np.arange((first - 2) * len(self.days), (last + 3) * len(self.days))
        return slots[np.searchsorted(self.ticks_at(slots), ticks, side="right") - 1]


def cycle_of(calendar: Calendar, rows: int) -> int:
    """Rows between two that are alike: a week where there are several, so that a Monday meets Mondays."""
    if isinstance(calendar, Cycle) and calendar.spacing < DAY and WEEK % calendar.period == 0:
        week = WEEK // calendar.period * len(calendar.offsets)
        if rows >= 3 * week:
            return week
    return calendar.season if rows >= 2 * calendar.season else 1


def rows_in_a_year(calendar: Calendar) -> int:
    """In whole weeks, so that weekdays match. It is 0 unless the rows last from a day to a quarter."""
    if isinstance(calendar, Monthly):
        return calendar.season * (calendar.season >= 4)
    if isinstance(calendar, Steps) or not isinstance(calendar, Grid) or calendar.spacing < DAY:
        return 0
    return 52 if calendar.season == 52 else 52 * calendar.season * (calendar.season in (5, 6, 7))
