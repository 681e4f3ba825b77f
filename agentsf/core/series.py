"""A series, a window cut from it, and a set of series. `Series.window` is the one window cutter."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agentsf.core.arrays import Array, carry_forward
from agentsf.core.attention import Attention
from agentsf.core.calendar import Calendar, Grid, Steps
from agentsf.core.edits import Edit, Event, Sorting

# Numbers are float64 with NaN for unknown; text is a str array with "" for unknown.
Covariates = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class OtherReading:
    """A course that a series may take, other than the one that a method forecasts. Arrays are by step."""

    scale: float
    shift: Array | float
    chance: Array | float  # the outer share of the quantiles that reach as far as it does
    weight: Array | float = 0.0  # its share in the mean

    def of(self, forecast: Array) -> Array:
        return self.scale * forecast + self.shift


@dataclass(frozen=True)
class Anomaly:
    """Rows of a window that screening took for something other than the series' usual course."""

    kind: Literal[
        "outlier", "typo", "unfinished", "stock-out", "stopped", "pause", "settled", "disruption", "closed",
        "out-of-range", "never-varied", "unseen-label",
    ]  # fmt: skip
    rows: range
    recorded: tuple[float, ...]  # what the file has there
    usual: float  # what would have been expected on the last of them
    column: str = ""  # the known column that it is in, if not the target
    readings: Sequence[OtherReading] = field(default=(), compare=False)  # those that the past cannot rule out


class ListedRows(Protocol):
    """The rows of a listing that concern a series. They are no events, since most of them do not matter to it."""

    def seen_from(self, window: Window) -> Window:
        """The window with those that were known by its origin."""

    def explains(self, row: int, size: float) -> bool:
        """Whether those that matter account for much of a past row's jump, whose logarithm is `size`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Series:
    """One value for each row of a calendar, oldest first. NaN is unknown."""

    id: str
    values: Array
    times: pd.Index
    calendar: Calendar = field(default_factory=Steps)
    past: Covariates = field(default_factory=dict)  # each as long as `values`
    known: Covariates = field(default_factory=dict)  # known in advance, so they may run past `values`
    events: Sequence[Event] = ()
    listed: ListedRows | None = None
    like: Series | None = None  # the series that a note says it follows
    first_origin: int = 0  # it took this many rows to settle where it starts, so no scored window may have fewer
    is_percentage: bool = False  # its cells are written with %
    screen: Callable[[Window], Window] | None = None  # applied to every window that is cut from it
    anomalies: Sequence[Anomaly] = ()  # what the screen found, if this is a window

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def filled(self) -> Array:
        """The values with gaps carried forward, for methods that need a number in every row."""
        return _first(carry_forward(self.values), len(self))

    @property
    def grid(self) -> Grid:
        """The calendar, which for every series that is read numbers its rows."""
        assert isinstance(self.calendar, Grid)
        return self.calendar

    @property
    def recorded(self) -> Array:
        """The values as they were read, before screening."""
        values = self.values.copy() if self.anomalies else self.values
        for anomaly in self.anomalies:
            if not anomaly.column:
                values[anomaly.rows] = anomaly.recorded
        return values

    @property
    def was_never_negative(self) -> bool:
        return not (self.values < 0).any()

    def rows_until(self, moment: Any) -> int:
        """How many rows are dated at or before `moment`."""
        return int(self.times.searchsorted(moment, side="right"))

    def window(self, origin: int, horizon: int) -> Window:
        """What was known when row `origin` and the `horizon - 1` after it were still to come."""
        events, like = [event for event in self.events if event.known_from <= origin], None
        if self.like and origin and any(event.effect and event.effect.like for event in events):
            like = self.like.window(self.like.rows_until(self.times[origin - 1]), horizon)
        window = Window(
            id=self.id,
            values=_first(self.recorded, origin),
            times=self.times[:origin],
            calendar=self.calendar,
            past={name: _first(column, origin) for name, column in self.past.items()},
            known={name: _first(column, origin + horizon) for name, column in self.known.items()},
            events=events,
            like=like or None,
            is_percentage=self.is_percentage,
            screen=self.screen,
            horizon=horizon,
        )
        window = self.listed.seen_from(window) if self.listed else window
        return self.screen(window) if self.screen else window


@dataclass(frozen=True, eq=False, kw_only=True)
class Window(Series):
    """A request for the next `horizon` rows. It holds only the past, and what was known in advance."""

    horizon: int
    like: Window | None = None

    @property
    def origin(self) -> int:
        """The first row to forecast, counted from the series' start."""
        return len(self.values)

    @cached_property
    def future_times(self) -> pd.Index:
        return self.calendar.after(self.times[-1], self.horizon)


@dataclass(frozen=True, eq=False, kw_only=True)
class Panel:
    """The series of one file or dataset."""

    name: str
    series: Sequence[Series]
    target: str = "y"
    description: str = ""
    id_columns: pd.DataFrame | None = None  # a row for each series, as read, if several columns make the id
    attributes: pd.DataFrame | None = None  # by series id: other columns that are constant within a series
    repairs: Sequence[str] = ()  # what the reader changed or noticed, a line each
    attention: Sequence[Attention] = ()  # what the reader found that a person should look at
    edits: Sequence[Edit] = ()  # which its series hold as events
    sorting: Sorting = field(default_factory=Sorting)  # of those that are a listing's rows
    calendars: Mapping[str, frozenset[Edit]] = field(default_factory=dict)  # each one's holidays, if they differ
    date_order: str | None = None  # of day and month, where its dates showed it
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the names of its `id` and `target` columns
    omits_zeros: bool = False  # whether a date with no row was read as 0


def _first(column: NDArray[Any], rows: int) -> NDArray[Any]:
    """A view that a method cannot write through."""
    view = column[:rows]
    view.flags.writeable = False
    return view


def numeric(covariates: Covariates) -> dict[str, Array]:
    return {name: column for name, column in covariates.items() if np.issubdtype(column.dtype, np.floating)}
