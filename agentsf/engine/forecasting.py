"""Forecasts the rows after the end of the user's data."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from agentsf.combine.verdict import totals_verdict
from agentsf.core.attention import Attention
from agentsf.core.method import Findings, Forecast, History, UsageEstimate
from agentsf.core.quantiles import at_levels, interval_levels
from agentsf.core.series import Panel, Window
from agentsf.core.wording import listing
from agentsf.engine.entries import Entry, method_of, method_span
from agentsf.engine.estimate import announce_estimate, estimate_of
from agentsf.engine.history import whole_history
from agentsf.engine.predicting import calibrated, fit, predict
from agentsf.engine.workers import Workers
from agentsf.graphs.resources import Resources
from agentsf.screening.attention import announce
from agentsf.screening.limits import Limits, limits_of


@dataclass(frozen=True, eq=False, kw_only=True)
class PanelForecast:
    """A forecast of every series of a panel."""

    panel: Panel
    entry: Entry
    windows: Sequence[Window]
    forecasts: Sequence[Forecast]
    attention: Sequence[Attention]
    learned: Findings  # by the method

    @cached_property
    def limits(self) -> list[Limits]:
        return [limits_of(window, self.entry.settings.prediction) for window in self.windows]

    @cached_property
    def findings(self) -> Findings:
        totals = totals_verdict(self.windows, self.forecasts, self.limits)
        return Findings([*self.learned.lines, *totals.lines], {**self.learned.details, **totals.details})

    @cached_property
    def frame(self) -> pd.DataFrame:
        horizon, options = self.windows[0].horizon, self.entry.settings.prediction
        future = [window.future_times for window in self.windows]
        point = np.stack([forecast.mean for forecast in self.forecasts])
        levels = sorted(set(options.level))
        quantiles = np.array([forecast.quantiles for forecast in self.forecasts])
        bounds = at_levels(quantiles, [edge for level in levels for edge in interval_levels(level)])
        bounds = np.array([limits.applied(own) for limits, own in zip(self.limits, bounds, strict=True)])
        frame = _ids(self.panel).iloc[np.repeat(np.arange(len(point)), horizon)].reset_index(drop=True)
        frame["ds"], frame["forecast"] = future[0].append(future[1:]), point.ravel()
        for place, level in enumerate(levels):
            # A skewed series' mean can lie outside a narrow interval, which would read as an error.
            frame[f"forecast-lo-{level:g}"] = np.minimum(bounds[:, 2 * place], point).ravel()
            frame[f"forecast-hi-{level:g}"] = np.maximum(bounds[:, 2 * place + 1], point).ravel()
        if any(forecast.fallback for forecast in self.forecasts):
            frame["fallback"] = np.repeat([forecast.fallback for forecast in self.forecasts], horizon)
        return frame

    @cached_property
    def remarks(self) -> list[str]:
        """The limits that were applied, and the series that got a simpler forecast."""
        by_reason = defaultdict(list)
        for window, forecast in zip(self.windows, self.forecasts, strict=True):
            by_reason[forecast.fallback].append(window.id)
        lines = [f"Simpler forecast for {listing(ids)}: {why}." for why, ids in by_reason.items() if why]
        for limited, what, option in (
            (lambda limits: limits.low == 0, "Never negative, so kept at 0 or above", "--floor"),
            (lambda limits: limits.running, "It has never fallen, so taken as a running total", "--floor"),
            (lambda limits: limits.high == 100, "A percentage, so kept at 100 or below", "--ceiling"),
        ):
            ids = [window.id for window, limits in zip(self.windows, self.limits, strict=True) if limited(limits)]
            if ids and getattr(self.entry.settings.prediction, option[2:]) == "auto":
                lines.append(f"{what}: {listing(ids)}. {option} none lifts that.")
        return lines


@dataclass(frozen=True, eq=False)
class _Batch:
    """Some of the series to forecast. Each batch is fitted on the whole history, so splitting changes no number."""

    entry: Entry
    history: History
    windows: Sequence[Window]


def forecast_panel(panel: Panel, horizon: int, entry: Entry, workers: Workers) -> PanelForecast:
    history, resources = whole_history(panel, horizon, entry.settings), workers.resources
    attention = announce(panel, history.series)
    size = math.ceil(len(history.series) / workers.count)
    batches = [_Batch(entry, history, history.series[at : at + size]) for at in range(0, len(history.series), size)]
    estimates = [estimate_of(panel.name, entry, _estimate_usage(batch, resources), resources) for batch in batches]
    announce_estimate(estimates, resources)
    results = workers.map(_forecast, batches, estimates)
    return PanelForecast(
        panel=panel,
        entry=entry,
        windows=history.series,
        forecasts=[forecast for forecasts, _ in results for forecast in forecasts],
        attention=attention,
        learned=_joined([findings for _, findings in results]),
    )


def _joined(batches: Sequence[Findings]) -> Findings:
    """The batches share one fit, so they differ only in what they say of their own series."""
    if len(batches) == 1:
        return batches[0]
    lines = list(dict.fromkeys(line for batch in batches for line in batch.lines))
    events = [row for batch in batches for row in batch.details.get("events", ())]
    return Findings(lines, {**batches[0].details, **({"events": events} if events else {})})


def _estimate_usage(batch: _Batch, shared: Resources) -> UsageEstimate:
    return (
        method_of(batch.entry, shared).estimate_usage(batch.history, batch.windows)
        if batch.entry.llm
        else UsageEstimate()
    )


def _forecast(batch: _Batch, shared: Resources) -> tuple[list[Forecast], Findings]:
    entry, history = batch.entry, batch.history
    with method_span(entry, history.name, [history.horizon]) as current:
        method = method_of(entry, shared)
        fit(method, history)
        forecasts = predict(method, batch.windows, entry.settings.prediction, calibrated(method, history))
        current.outputs = [findings := method.findings()]
    return forecasts, findings


def _ids(panel: Panel) -> pd.DataFrame:
    """One id column comes back as `unique_id`, just as it was read. Several are kept beside it."""
    columns = panel.id_columns
    if columns is not None and columns.shape[1] == 1 and columns.iloc[:, 0].is_unique:
        return columns.set_axis(["unique_id"], axis=1)
    ids = pd.DataFrame({"unique_id": [series.id for series in panel.series]})
    if columns is None:
        return ids
    return ids.join(columns.reset_index(drop=True), rsuffix="_column")
