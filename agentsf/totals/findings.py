"""What a forecast's totals show."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agentsf.core.findings import Finding
from agentsf.core.method import Forecast
from agentsf.core.quantiles import interval_levels
from agentsf.core.series import Window
from agentsf.totals.blocks import Block
from agentsf.totals.groups import Group
from agentsf.totals.over_time import Adder


@dataclass(frozen=True)
class Total:
    """One series' or group's expected total over the forecast, with its interval."""

    series: str
    total: float
    low: float
    high: float
    year_before: float | None
    baseline: float
    events: Mapping[str, float]


@dataclass(frozen=True)
class Totals(Finding):
    """Every series' total, with the largest change from a year before first, and every group's, with `total` first."""

    kind = "totals"
    totals: Sequence[Total]
    groups: Sequence[Total]
    level: float  # of the intervals, in percent


@dataclass(frozen=True)
class BlockSums(Finding):
    """How --sum-over cut the horizon."""

    kind = "sum_over"
    sum_over: int | str
    partial_rows: int  # of the table, whose block the horizon only partly covers
    windows: int  # of the method's own past, on which the intervals were sized


def totals_finding(adder: Adder, groups: Sequence[Group], level: float) -> Totals:
    """Each expected total against the same period a year before."""
    count, horizon = adder.spreads.mean.shape
    means, (lows, highs) = adder.totals(list(range(count)), Block(0, horizon, horizon), interval_levels(level))
    figures = np.array([means, np.minimum(lows, means), np.maximum(highs, means)]).T.tolist()
    members = adder.forecasts[: count - len(groups)]
    events = [_events([member]) for member in members] + [
        _events([members[at] for at in group.members]) for group in groups
    ]
    year_before = _years_before(adder.windows)
    totals = [
        Total(window.id, mean, low, high, before, mean - sum(by.values()), by)
        for window, (mean, low, high), by, before in zip(adder.windows, figures, events, year_before, strict=True)
    ]
    by_change = sorted(
        totals[: len(members)], key=lambda t: (t.year_before is None, -abs(t.total - (t.year_before or 0)))
    )
    return Totals(by_change, totals[len(members) :], level)


def _events(forecasts: Sequence[Forecast]) -> dict[str, float]:
    events: dict[str, float] = {}
    for applied in (applied for forecast in forecasts for applied in forecast.edits if applied.changes.any()):
        events[applied.edit.text] = events.get(applied.edit.text, 0) + float(applied.changes.sum())
    return events


def _years_before(windows: Sequence[Window]) -> Iterator[float | None]:
    """Each one's total over the same period a year before, or None unless every row of it is known."""
    starts: dict[tuple[object, ...], int | None] = {}  # most series share their dates
    for window in windows:
        dates = (window.calendar, window.times.values[-1], len(window))
        if dates not in starts:
            starts[dates] = _row_a_year_before(window)
        period = window.values[:0] if starts[dates] is None else window.values[starts[dates] :][: window.horizon]
        total = float(period.sum())
        yield total if len(period) == window.horizon and not math.isnan(total) else None


def _row_a_year_before(window: Window) -> int | None:
    """Below monthly, a year is 52 weeks, so that weekdays match."""
    times = window.times
    if not isinstance(times, pd.DatetimeIndex):
        return None
    first = window.future_times[0]
    step = first - times[-1]
    # Month ends and starts differ by a day or so from year to year.
    start = first - (pd.Timedelta(days=368) if step >= pd.Timedelta(days=28) else pd.Timedelta(weeks=52))
    return int(times.searchsorted(start)) if times[0] < start + step else None
