"""What a backtest and a forecast's totals show."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from agentsf.combine.backtest import scaled_error
from agentsf.core.findings import Backtest, NoBacktest, Total, Totals
from agentsf.core.method import Forecast
from agentsf.core.past import PastWindow
from agentsf.core.quantiles import at_levels
from agentsf.core.series import Window
from agentsf.screening.limits import Limits

_FEWEST_WINDOWS = 3


def backtest_finding(
    past: Sequence[PastWindow], forecasts: Sequence[Forecast], rivals: Sequence[Forecast]
) -> Backtest | NoBacktest:
    """`rivals` are seasonal naive's forecasts of the same windows."""
    errors = np.array(
        [
            [scaled_error(one, forecast.mean) for forecast in pair]
            for one, *pair in zip(past, forecasts, rivals, strict=True)
            if not one.has_a_fault
        ]
    ).reshape(-1, 2)
    own, theirs = errors[~np.isnan(errors).any(axis=1)].T
    if len(own) < _FEWEST_WINDOWS or not theirs.any():
        return NoBacktest("history" if len(past) < _FEWEST_WINDOWS else "change")
    return Backtest(len(own), float(own.mean()), float(theirs.mean()), _coverage(past, forecasts))


def totals_finding(windows: Sequence[Window], forecasts: Sequence[Forecast], limits: Sequence[Limits]) -> Totals:
    """Each series' expected total against the same period a year before."""
    totals = map(_total, windows, forecasts, limits)
    return Totals(sorted(totals, key=lambda t: (t.year_before is None, -abs(t.total - (t.year_before or 0)))))


def _coverage(past: Sequence[PastWindow], forecasts: Sequence[Forecast]) -> float:
    truth = np.array([one.truth for one in past])
    low, high = at_levels(np.array([one.quantiles for one in forecasts]), [0.1, 0.9]).swapaxes(0, 1)
    return float(((low <= truth) & (truth <= high))[~np.isnan(truth)].mean())


def _total(window: Window, forecast: Forecast, limits: Limits) -> Total:
    """The total of a running total is its increase."""
    assert forecast.expected is not None
    total = float(forecast.expected[-1] - limits.low if limits.running else forecast.expected.sum())
    events: dict[str, float] = {}
    for applied in (applied for applied in forecast.edits if applied.changes.any()):
        events[applied.edit.text] = events.get(applied.edit.text, 0) + float(applied.changes.sum())
    baseline = total - sum(events.values())
    return Total(window.id, total, limits.running, _year_before(window, limits.running), baseline, events)


def _year_before(window: Window, running: bool) -> float | None:
    """None unless every row of that period is known. Below monthly, a year is 52 weeks, so that weekdays match."""
    times = window.times
    if not isinstance(times, pd.DatetimeIndex):
        return None
    first = window.future_times[0]
    step = first - times[-1]
    # Month ends and starts differ by a day or so from year to year.
    start = first - (pd.Timedelta(days=368) if step >= pd.Timedelta(days=28) else pd.Timedelta(weeks=52))
    row = times.searchsorted(start)
    period = (np.diff(window.values, prepend=np.nan) if running else window.values)[row : row + window.horizon]
    whole = times[0] < start + step and len(period) == window.horizon and not np.isnan(period).any()
    return float(period.sum()) if whole else None
