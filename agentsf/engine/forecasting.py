"""Forecasts the rows after the end of the user's data."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, takewhile

import numpy as np
import pandas as pd

from agentsf.combine.verdict import TOTALS_HEADING, ranked_totals
from agentsf.core.method import Demand, Findings, Forecast, History
from agentsf.core.quantiles import at_levels, interval_levels
from agentsf.core.series import Panel, Window
from agentsf.core.wording import listing
from agentsf.engine.entries import Entry, method_of, method_span
from agentsf.engine.estimate import announce_estimate, need_of
from agentsf.engine.history import whole_history
from agentsf.engine.predicting import calibrated, fit, predict
from agentsf.engine.workers import Workers
from agentsf.graphs.resources import Resources


@dataclass(frozen=True, eq=False, kw_only=True)
class Outlook:
    """A forecast of every series of a panel."""

    panel: Panel
    entry: Entry
    windows: Sequence[Window]
    forecasts: Sequence[Forecast]
    findings: Findings

    @cached_property
    def frame(self) -> pd.DataFrame:
        horizon, options = self.windows[0].horizon, self.entry.settings.prediction
        future = [window.future_times for window in self.windows]
        point = np.stack([forecast.mean for forecast in self.forecasts])
        quantiles = np.array([forecast.quantiles for forecast in self.forecasts])
        floor = np.array([[0 if options.floors(window) else -np.inf] for window in self.windows])

        frame = _ids(self.panel).iloc[np.repeat(np.arange(len(point)), horizon)].reset_index(drop=True)
        frame["ds"], frame["forecast"] = future[0].append(future[1:]), point.ravel()
        for level in sorted(set(options.level)):
            low, high = at_levels(quantiles, interval_levels(level)).swapaxes(0, 1)
            # A skewed series' mean can lie outside a narrow interval, which would read as an error.
            frame[f"forecast-lo-{level:g}"] = np.clip(low, floor, point).ravel()
            frame[f"forecast-hi-{level:g}"] = np.maximum(high, point).ravel()
        if any(forecast.fallback for forecast in self.forecasts):
            frame["fallback"] = np.repeat([forecast.fallback for forecast in self.forecasts], horizon)
        return frame

    @cached_property
    def remarks(self) -> list[str]:
        """The floor, and the series that got a simpler forecast."""
        by_reason = defaultdict(list)
        for window, forecast in zip(self.windows, self.forecasts, strict=True):
            by_reason[forecast.fallback].append(window.id)
        lines = [f"Simpler forecast for {listing(ids)}: {why}." for why, ids in by_reason.items() if why]
        floored = [w.id for w in self.windows if self.entry.settings.prediction.floors(w)]
        if floored:
            lines.append(f"Never negative, so kept at 0 or above: {listing(floored)}. --floor none lifts that.")
        return lines


@dataclass(frozen=True, eq=False)
class _Batch:
    """Each batch is fitted on the whole history, so that splitting the series changes no number."""

    entry: Entry
    history: History
    windows: Sequence[Window]


def forecast_panel(panel: Panel, horizon: int, entry: Entry, workers: Workers) -> Outlook:
    history, resources = whole_history(panel, horizon, entry.settings), workers.resources
    size = math.ceil(len(history.series) / workers.count)
    batches = [_Batch(entry, history, history.series[at : at + size]) for at in range(0, len(history.series), size)]
    needs = [need_of(panel.name, entry, _demand(batch, resources), resources) for batch in batches]
    announce_estimate(needs, resources)
    results = workers.map(_forecast, batches, needs)
    return Outlook(
        panel=panel,
        entry=entry,
        windows=history.series,
        forecasts=[forecast for forecasts, _ in results for forecast in forecasts],
        findings=_joined([findings for _, findings in results]),
    )


def _joined(batches: Sequence[Findings]) -> Findings:
    """The batches share one fit, so they differ only in what they say of their own series."""
    if len(batches) == 1:
        return batches[0]
    before_totals = (takewhile(lambda line: not line.startswith(TOTALS_HEADING), one.lines) for one in batches)
    lines, details = list(dict.fromkeys(chain(*before_totals))), dict(batches[0].details)
    rows, events = ([row for one in batches for row in one.details.get(key, ())] for key in ("totals", "events"))
    if not rows:
        return Findings(lines, details)
    totals = ranked_totals(rows)
    return Findings([*lines, *totals.lines], {**details, **totals.details, "events": events})


def _demand(batch: _Batch, shared: Resources) -> Demand:
    return method_of(batch.entry, shared).demand(batch.history, batch.windows) if batch.entry.llm else Demand()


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
