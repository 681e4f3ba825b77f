"""The hybrid's verdict on its numbers: in plain words for people, and as details for the report."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from agentsf.combine.backtest import scaled_error
from agentsf.combine.events import EVENT_PART
from agentsf.core.method import Findings, Forecast
from agentsf.core.options.prediction import PredictionOptions
from agentsf.core.past import PastWindow
from agentsf.core.quantiles import at_levels
from agentsf.core.series import Window

_FEWEST_WINDOWS = 3
_TOTALS_SHOWN = 5
TOTALS_HEADING = "Expected total over the forecast"


def backtest_verdict(past: Sequence[PastWindow], forecasts: Sequence[Forecast], rivals: Sequence[Forecast]) -> Findings:
    """`rivals` are seasonal naive's forecasts of the same windows."""
    errors = np.array(
        [
            [scaled_error(one, forecast.mean) for forecast in pair]
            for one, *pair in zip(past, forecasts, rivals, strict=True)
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


def totals_verdict(windows: Sequence[Window], forecasts: Sequence[Forecast], options: PredictionOptions) -> Findings:
    """Each series' expected total against the same period a year before."""
    return ranked_totals(
        [_total(window, forecast, options.floors(window)) for window, forecast in zip(windows, forecasts, strict=True)]
    )


def ranked_totals(totals: Iterable[Mapping[str, Any]]) -> Findings:
    """The largest change comes first."""
    totals = sorted(
        totals, key=lambda one: (one["year_before"] is None, -abs(one["total"] - (one["year_before"] or 0)))
    )
    lines = [f"- {_in_words(one)}" for one in totals[:_TOTALS_SHOWN]]
    if len(totals) > _TOTALS_SHOWN:
        lines.append(f"- and {len(totals) - _TOTALS_SHOWN:,} more, listed in the report.")
    order = ", largest change first" if len(totals) > 1 and totals[0]["year_before"] is not None else ""
    return Findings([f"{TOTALS_HEADING}{order}:", *lines], {"totals": totals})


def _coverage(past: Sequence[PastWindow], forecasts: Sequence[Forecast]) -> float:
    truth = np.array([one.truth for one in past])
    low, high = at_levels(np.array([one.quantiles for one in forecasts]), [0.1, 0.9]).swapaxes(0, 1)
    return float(((low <= truth) & (truth <= high))[~np.isnan(truth)].mean())


def _total(window: Window, forecast: Forecast, floored: bool) -> dict[str, Any]:
    floor = 0 if floored else -np.inf
    total = float(np.maximum(forecast.mean, floor).sum())
    events = {
        name.removeprefix(EVENT_PART): float(part.sum())
        for name, part in forecast.parts.items()
        if name.startswith(EVENT_PART)
    }
    baseline = total - sum(events.values())
    return {
        "series": window.id,
        "total": total,
        "year_before": _year_before(window),
        "baseline": baseline,
        "events": events,
    }


def _year_before(window: Window) -> float | None:
    """None unless every row of that period is known. Below monthly, a year is 52 weeks, so that weekdays match."""
    times = window.times
    if not isinstance(times, pd.DatetimeIndex):
        return None
    first = window.future_times[0]
    step = first - times[-1]
    # Month ends and starts differ by a day or so from year to year.
    start = first - (pd.Timedelta(days=368) if step >= pd.Timedelta(days=28) else pd.Timedelta(weeks=52))
    row = times.searchsorted(start)
    period = window.values[row : row + window.horizon]
    whole = times[0] < start + step and len(period) == window.horizon and not np.isnan(period).any()
    return float(period.sum()) if whole else None


def _in_words(one: Mapping[str, Any]) -> str:
    words, before = f"{one['series']}: {_amount(one['total'])}", one["year_before"]
    if before is not None:
        words += f", against {_amount(before)} a year before"
        words += f" ({one['total'] / before - 1:+z.0%})" if before > 0 else ""
    if one["events"]:
        effects = ", ".join(f"{text} {_amount(size, '+')}" for text, size in one["events"].items())
        words += f"; baseline {_amount(one['baseline'])}, {effects}"
    return words


def _amount(value: float, sign: str = "") -> str:
    return f"{value:{sign}z,.0f}" if abs(value) >= 100 else f"{value:{sign}z.3g}"
