"""Forecasts the rows after the end of the user's data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agentsf.backtest.record import Record
from agentsf.backtest.windows import recent_past
from agentsf.core.arrays import Array
from agentsf.core.findings import Finding, merge, traced
from agentsf.core.method import Forecast, History, Method, UsageEstimate, ask
from agentsf.core.method_table import OWN
from agentsf.core.series import Panel, Window
from agentsf.engine.edits import edited_history
from agentsf.engine.entries import Entry, llm_findings, method_of, method_span, method_without_llm
from agentsf.engine.estimate import announce_estimate, estimate_of
from agentsf.engine.moves import Moves, moves_of
from agentsf.engine.panel_forecast import PanelForecast
from agentsf.engine.predicting import (
    answers_of,
    calibrated,
    finish_all,
    fit,
    long_enough,
    misses_of,
    record_of,
    usable,
)
from agentsf.engine.reconciling import Reconciler, unless_reviewed
from agentsf.engine.replaying import Replaying
from agentsf.engine.workers import Workers
from agentsf.explain.columns import column_parts
from agentsf.graphs.methods import spec_of
from agentsf.graphs.resources import Resources
from agentsf.runs.trace import span
from agentsf.screening.attention import log_attention, log_repairs
from agentsf.totals.blocks import blocks_of
from agentsf.totals.groups import Group, groups_to_forecast
from agentsf.totals.over_time import Miss
from agentsf.totals.reconciliation import Reconciliation, reconciled


@dataclass(frozen=True, eq=False)
class _Batch:
    """Some of the series to forecast. Each batch is fitted on the whole history, so splitting changes no number."""

    entry: Entry
    history: History
    windows: Sequence[Window]
    groups: Sequence[Group]  # only the first batch forecasts them
    without_llm: bool = False


class _Made(NamedTuple):
    """What comes back for a batch."""

    forecasts: list[Forecast]
    findings: list[Finding]
    misses: list[Miss]
    moves: Moves | None
    reconciliation: Reconciliation | None
    of_groups: list[Forecast]
    columns: list[dict[str, Array]]


class PanelJob:
    """One panel's forecast, checked and with its edits in place. One `in_between` two says nothing and asks no LLM."""

    def __init__(
        self, panel: Panel, horizon: int, entry: Entry, shared: Resources, *, in_between: bool = False
    ) -> None:
        self._edited, self.history = edited, history = edited_history(panel, horizon, entry, shared)
        self.panel, self._entry, self._shared, self._in_between = edited.panel, entry, shared, in_between
        self._groups = groups_to_forecast(self.panel, history.series, entry.settings.output.totals)
        if sum_over := entry.settings.output.sum_over:
            blocks_of(history.series, sum_over)  # refuses a block that does not fit, before any slow work

    def run(self, workers: Workers) -> PanelForecast:
        panel, entry, series, speaks = self.panel, self._entry, self.history.series, not self._in_between
        # The attention list leads the output, and is ranked by the forecast. With none in sight, nothing waits.
        waits = bool(self._edited.attention or panel.attention or any(window.anomalies for window in series))
        if speaks and not waits:
            log_repairs(panel)
        size = math.ceil(len(series) / workers.count)
        batches = [
            _Batch(entry, self.history, series[at : at + size], () if at else self._groups, self._in_between)
            for at in range(0, len(series), size)
        ]
        shared = self._shared
        estimates = [estimate_of(panel.name, entry, _estimate_usage(batch, shared), shared) for batch in batches]
        announce_estimate(estimates, shared)
        result = self._gathered(workers.map(_forecast, batches, estimates), workers.usage.stopped)
        if speaks:
            log_attention([item for item in result.attention if item.kind != "llm-stopped"])  # that ends the output
        if speaks and waits:
            log_repairs(panel)
        return result

    def finish(self, method: Method, answers: Sequence[Forecast]) -> PanelForecast:
        """In place of `run`, for a method that has been fitted and asked by its own graph."""
        batch = _Batch(self._entry, self.history, self.history.series, self._groups)
        return self._gathered([_finished(batch, method, answers, self._shared)], self._shared.usage.stopped)

    def _gathered(self, results: Sequence[_Made], stopped: str) -> PanelForecast:
        first, windows = results[0], self.history.series
        forecasts = [forecast for made in results for forecast in made.forecasts]
        learned = merge([*(finding for made in results for finding in made.findings), *self._edited.findings])
        if first.reconciliation:
            learned.append(test := unless_reviewed(first.reconciliation, forecasts))
            if test.used:
                forecasts = reconciled(
                    windows, forecasts, first.of_groups, self._groups, self._entry.settings.prediction
                )
        moves = {key: move for made in results for key, move in (made.moves or {}).items()}
        unfinished = f"The LLM did not finish, so the forecast was made without the rest of its work. {stopped}"
        return PanelForecast(
            panel=self.panel,
            entry=self._entry,
            windows=windows,
            flagged=self._edited.attention,
            moves=None if any(made.moves is None for made in results) else moves,
            incomplete=stopped and unfinished,
            forecasts=forecasts,
            learned=learned,
            misses=first.misses,
            column_parts=[own for made in results for own in made.columns],
        )


def _estimate_usage(batch: _Batch, shared: Resources) -> UsageEstimate:
    return (
        method_of(batch.entry, shared).estimate_usage(batch.history, batch.windows)
        if batch.entry.llm
        else UsageEstimate()
    )


def _forecast(batch: _Batch, shared: Resources) -> _Made:
    entry, history = batch.entry, batch.history
    with method_span(entry, history.name, [history.horizon]) as current:
        fit(method := (method_without_llm if batch.without_llm else method_of)(entry, shared), history)
        made = _finished(batch, method, answers_of(method, batch.windows), shared)
        current.outputs = traced(made.findings)
    return made


def _finished(batch: _Batch, method: Method, answers: Sequence[Forecast], shared: Resources) -> _Made:
    entry, history, options = batch.entry, batch.history, batch.entry.settings.prediction
    calibration = calibrated(record := record_of(method, history))
    forecasts = finish_all(method, batch.windows, answers, options, calibration)
    findings = [*method.findings(), *llm_findings(entry, shared)]
    if not record and entry.settings.output.sum_over and not (entry.llm or method.learns_in_fit):
        record = _backtest(method, history)
    made = {} if batch.without_llm else dict(zip(batch.windows, forecasts, strict=True))
    replaying = Replaying(method, history, made, calibration, entry, shared)
    moves, columns = moves_of(replaying), _column_parts(replaying, batch)
    reconciler = Reconciler(batch.groups, history, entry, shared, None if entry.llm else method)
    test = reconciler.tested() if batch.groups else None
    [of_groups] = reconciler.of_groups([history.series]) if test and test.used else [[]]
    return _Made(forecasts, findings, misses_of(record, options, calibration), moves, test, of_groups, columns)


def _column_parts(replaying: Replaying, batch: _Batch) -> list[dict[str, Array]]:
    entry, windows = batch.entry, batch.windows
    reads = spec_of(entry.method) is OWN or spec_of(entry.method).reads("known", with_llm=False)
    wanted = entry.settings.output.explain and any(window.known for window in replaying.made)
    if not (wanted and reads and replaying.is_possible):
        return [{} for _ in windows]
    with span("forecast with usual columns", "node", {"series": len(windows)}):
        return column_parts(windows, replaying.as_made(windows), replaying.forecasts)


def _backtest(method: Method, history: History) -> Record[Forecast]:
    """For a method that keeps no track record, and can be asked about the past at no cost and with no hindsight."""
    in_one_order = sorted(history.series, key=lambda window: window.id)
    past = [
        outcome
        for outcome in recent_past(in_one_order, history.horizon, share=0.5)
        if long_enough(method, outcome.window)
    ]
    return usable(zip(past, ask(method, [outcome.window for outcome in past]) if past else [], strict=True))
