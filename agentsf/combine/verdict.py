"""The hybrid's verdict on its numbers: in plain words for people, and as details for the report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from agentsf.combine.backtest import scaled_error
from agentsf.combine.events import EVENT_PART
from agentsf.core.method import Findings, Forecast
from agentsf.core.past import PastWindow
from agentsf.core.quantiles import at_levels
from agentsf.core.series import Window
from agentsf.core.wording import amount
from agentsf.screening.limits import Limits

_FEWEST_WINDOWS = 3
_TOTALS_SHOWN = 5


def backtest_verdict(past: Sequence[PastWindow], forecasts: Sequence[Forecast], rivals: Sequence[Forecast]) -> Findings:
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
        why = "Too little history for a backtest" if len(past) < _FEWEST_WINDOWS else "Too little change to backtest"
        return Findings([f"{why}, so the tools' weights and the intervals are untested."], {"backtest": None})
    ratio, coverage = own.mean() / theirs.mean(), _coverage(past, forecasts)
    line = (
        f"On {len(own):,} past windows the error was {abs(1 - ratio):.0%} {'lower' if ratio < 1 else 'higher'} "
        f"than seasonal naive's, and the 80% interval held {coverage:.0%} of the values."
    )
    details = {"windows": len(own), "error": own.mean(), "seasonal_naive_error": theirs.mean(), "coverage": coverage}
    return Findings([line], {"backtest": details})


def weights_verdict(weights: Sequence[Mapping[str, float]]) -> Findings:
    """Each tool's weight, averaged over the forecasts."""
    if not weights:
        return Findings()
    average = pd.DataFrame(weights).fillna(0).mean().sort_values(ascending=False, kind="stable")
    shown = ", ".join(f"{name} {weight:.0%}" for name, weight in average.items())
    return Findings([f"Weights: {shown}."], {"weights": average.to_dict()})


def totals_verdict(windows: Sequence[Window], forecasts: Sequence[Forecast], limits: Sequence[Limits]) -> Findings:
    """Each series' expected total against the same period a year before. The largest change comes first."""
    totals = sorted(
        map(_total, windows, forecasts, limits),
        key=lambda one: (one["year_before"] is None, -abs(one["total"] - (one["year_before"] or 0))),
    )
    lines = [f"- {_in_words(one)}" for one in totals[:_TOTALS_SHOWN]]
    if len(totals) > _TOTALS_SHOWN:
        lines.append(f"- and {len(totals) - _TOTALS_SHOWN:,} more, listed in the report.")
    order = ", largest change first" if len(totals) > 1 and totals[0]["year_before"] is not None else ""
    return Findings([f"Expected total over the forecast{order}:", *lines], {"totals": totals})


def _coverage(past: Sequence[PastWindow], forecasts: Sequence[Forecast]) -> float:
    truth = np.array([one.truth for one in past])
    low, high = at_levels(np.array([one.quantiles for one in forecasts]), [0.1, 0.9]).swapaxes(0, 1)
    return float(((low <= truth) & (truth <= high))[~np.isnan(truth)].mean())


def _total(window: Window, forecast: Forecast, limits: Limits) -> dict[str, Any]:
    """The total of a running total is its increase."""
    assert forecast.expected is not None
    total = float(forecast.expected[-1] - limits.low if limits.running else forecast.expected.sum())
    events = {
        name.removeprefix(EVENT_PART): float(part.sum())
        for name, part in forecast.parts.items()
        if name.startswith(EVENT_PART)
    }
    baseline = total - sum(events.values())
    return {
        "series": window.id,
        "total": total,
        "is_increase": limits.running,
        "year_before": _year_before(window, limits.running),
        "baseline": baseline,
        "events": events,
    }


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


def _in_words(one: Mapping[str, Any]) -> str:
    words, before = (
        f"{one['series']}: {'an increase of ' * one['is_increase']}{amount(one['total'])}",
        one["year_before"],
    )
    if before is not None:
        words += f", against {amount(before)} a year before"
        words += f" ({one['total'] / before - 1:+z.0%})" if before > 0 else ""
    if one["events"]:
        effects = ", ".join(f"{text} {amount(size, '+')}" for text, size in one["events"].items())
        words += f"; baseline {amount(one['baseline'])}, {effects}"
    return words
