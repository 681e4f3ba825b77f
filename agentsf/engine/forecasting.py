"""Forecasts the rows after the end of the user's data."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from agentsf.combine.findings import totals_finding
from agentsf.core.attention import Attention
from agentsf.core.errors import IncompleteRun
from agentsf.core.findings import Fallback, Finding, LimitApplied, MedianRows, merge, traced
from agentsf.core.method import Forecast, History, UsageEstimate
from agentsf.core.quantiles import at_levels, interval_levels
from agentsf.core.series import Panel, Window
from agentsf.engine.edits import edited_history
from agentsf.engine.entries import Entry, llm_findings, method_of, method_span
from agentsf.engine.estimate import announce_estimate, estimate_of
from agentsf.engine.predicting import calibrated, fit, predict
from agentsf.engine.workers import Workers
from agentsf.events.findings import edit_effects
from agentsf.events.notes_file import as_notes, grid_of, notes_table
from agentsf.events.placing import after_the_end
from agentsf.graphs.methods import spec_of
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
    learned: Sequence[Finding]  # by the method
    incomplete: str = ""  # what a cap or an outage of the LLM left undone

    @cached_property
    def limits(self) -> list[Limits]:
        options = self.entry.settings.prediction
        return [limits_of(window, options, made) for window, made in zip(self.windows, self.forecasts, strict=True)]

    @cached_property
    def findings(self) -> list[Finding]:
        totals = totals_finding(self.windows, self.forecasts, self.limits)
        edits = merge([edit_effects(self.windows, self.forecasts)])
        medians = [MedianRows()] if self.entry.settings.prediction.point == "median" else []
        return [*self._fallbacks(), *self._limits_applied(), *self.learned, *edits, totals, *medians]

    @property
    def llm_changed_numbers(self) -> bool:
        if spec_of(self.entry.method).llm == "always":
            return not all(forecast.fallback for forecast in self.forecasts)
        return any(finding.llm_changed_numbers for finding in self.findings)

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

    @property
    def notes(self) -> pd.DataFrame:
        """A notes file that gives this forecast with no LLM."""
        edits = [edit for edit in self.panel.edits if edit.source in ("note", "free text")]
        known = after_the_end(self.windows)
        for window, forecast in zip(self.windows, self.forecasts, strict=True):
            reviewed = (applied for applied in forecast.edits if applied.basis == "review")
            edits += [edit for applied in reviewed for edit in as_notes(window, applied, known)]
        return notes_table(edits, grid_of(self.panel), self.entry.settings.reading.decimal)

    def raise_if_incomplete(self) -> None:
        if self.incomplete:
            raise IncompleteRun(self.incomplete)

    def _fallbacks(self) -> list[Fallback]:
        by_reason = defaultdict(list)
        for window, forecast in zip(self.windows, self.forecasts, strict=True):
            by_reason[forecast.fallback].append(window.id)
        return [Fallback(why, ids) for why, ids in by_reason.items() if why]

    def _limits_applied(self) -> list[LimitApplied]:
        """Those that were guessed, and not those that the user set."""
        options = self.entry.settings.prediction
        pairs = [(window.id, limits) for window, limits in zip(self.windows, self.limits, strict=True)]
        floored, capped = (pairs if option == "auto" else [] for option in (options.floor, options.ceiling))
        found = [
            LimitApplied("never negative", [id for id, limits in floored if limits.low == 0]),
            LimitApplied("running total", [id for id, limits in floored if limits.running]),
            LimitApplied("percentage", [id for id, limits in capped if limits.high == 100]),
        ]
        return [limit for limit in found if limit.series]


@dataclass(frozen=True, eq=False)
class _Batch:
    """Some of the series to forecast. Each batch is fitted on the whole history, so splitting changes no number."""

    entry: Entry
    history: History
    windows: Sequence[Window]


def forecast_panel(panel: Panel, horizon: int, entry: Entry, workers: Workers) -> PanelForecast:
    resources = workers.resources
    edited, history = edited_history(panel, horizon, entry, resources)
    panel = edited.panel
    attention = announce(panel, history.series, edited.attention)
    size = math.ceil(len(history.series) / workers.count)
    batches = [_Batch(entry, history, history.series[at : at + size]) for at in range(0, len(history.series), size)]
    estimates = [estimate_of(panel.name, entry, _estimate_usage(batch, resources), resources) for batch in batches]
    announce_estimate(estimates, resources)
    results = workers.map(_forecast, batches, estimates)
    stopped = workers.usage.stopped
    incomplete = stopped and f"The LLM did not finish, so the forecast was made without the rest of its work. {stopped}"
    return PanelForecast(
        panel=panel,
        entry=entry,
        windows=history.series,
        forecasts=[forecast for forecasts, _ in results for forecast in forecasts],
        attention=[Attention("", "llm-stopped", incomplete, math.inf), *attention] if incomplete else attention,
        learned=merge([*(finding for _, findings in results for finding in findings), *edited.findings]),
        incomplete=incomplete,
    )


def _estimate_usage(batch: _Batch, shared: Resources) -> UsageEstimate:
    return (
        method_of(batch.entry, shared).estimate_usage(batch.history, batch.windows)
        if batch.entry.llm
        else UsageEstimate()
    )


def _forecast(batch: _Batch, shared: Resources) -> tuple[list[Forecast], list[Finding]]:
    entry, history = batch.entry, batch.history
    with method_span(entry, history.name, [history.horizon]) as current:
        method = method_of(entry, shared)
        fit(method, history)
        forecasts = predict(method, batch.windows, entry.settings.prediction, calibrated(method, history))
        findings = [*method.findings(), *llm_findings(entry, shared)]
        current.outputs = traced(findings)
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
