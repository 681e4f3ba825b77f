"""Forecasts the rows after the end of the user's data."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from agentsf.core.attention import Attention
from agentsf.core.errors import IncompleteRun
from agentsf.core.findings import Fallback, Finding, LimitApplied, MedianRows, SlightOutliers, merge, traced
from agentsf.core.method import Forecast, History, Method, UsageEstimate, ask
from agentsf.core.past import recent_past
from agentsf.core.series import Panel, Window
from agentsf.engine.edits import edited_history
from agentsf.engine.entries import Entry, llm_findings, method_of, method_span, method_without_llm
from agentsf.engine.estimate import announce_estimate, estimate_of
from agentsf.engine.forecast_table import block_table, id_table, step_table
from agentsf.engine.moves import Moves, moves_of, weights_of
from agentsf.engine.predicting import Record, calibrated, fit, long_enough, misses_of, predict, record_of
from agentsf.engine.reconciling import Reconciler
from agentsf.engine.workers import Workers
from agentsf.events.findings import EditEffects, edit_effects, idle_note
from agentsf.events.notes_file import as_notes, grid_of, notes_table
from agentsf.events.placing import after_the_end
from agentsf.graphs.methods import spec_of
from agentsf.graphs.resources import Resources
from agentsf.screening.attention import attention_list, briefly, log_attention, log_repairs
from agentsf.screening.limits import Limits, limits_of
from agentsf.totals.blocks import blocks_of
from agentsf.totals.findings import BlockSums, totals_finding
from agentsf.totals.groups import Group, groups_to_forecast
from agentsf.totals.over_series import Members
from agentsf.totals.over_time import Adder, Miss


@dataclass(frozen=True, eq=False, kw_only=True)
class PanelForecast:
    """A forecast of every series of a panel."""

    panel: Panel
    entry: Entry
    windows: Sequence[Window]
    forecasts: Sequence[Forecast]
    flagged: Sequence[Attention]  # while the edits were gathered
    moves: Moves | None
    learned: Sequence[Finding]  # by the method
    misses: Sequence[Miss]  # of its own past windows
    incomplete: str = ""  # what a cap or an outage of the LLM left undone
    unwritten: list[str] = field(default_factory=list)  # why files that go beside the forecast are missing

    @cached_property
    def limits(self) -> list[Limits]:
        options = self.entry.settings.prediction
        return [limits_of(window, options, made) for window, made in zip(self.windows, self.forecasts, strict=True)]

    @cached_property
    def attention(self) -> list[Attention]:
        stopped = [Attention("", "llm-stopped", self.incomplete, math.inf)] if self.incomplete else []
        weights = None if self.moves is None else weights_of(self.moves, self.forecasts)
        return attention_list(self.panel, self.windows, [*stopped, *self.flagged, *self._idle_notes()], weights)

    @cached_property
    def findings(self) -> list[Finding]:
        totals = totals_finding(self.adder, self.groups, self.entry.settings.prediction.level[0])
        medians = [MedianRows()] if self.entry.settings.prediction.point == "median" else []
        return [
            *self._fallbacks(),
            *self._slight_outliers(),
            *self._limits_applied(),
            *self.learned,
            self._edits,
            *self._block_sums(),
            totals,
            *medians,
        ]

    @property
    def llm_changed_numbers(self) -> bool:
        if spec_of(self.entry.method).llm == "always":
            return not all(forecast.fallback for forecast in self.forecasts)
        return any(finding.llm_changed_numbers for finding in self.findings)

    @cached_property
    def groups(self) -> list[Group]:
        return groups_to_forecast(self.panel, self.windows, self.entry.settings.output.totals)

    @cached_property
    def adder(self) -> Adder:
        """It holds the forecasts of the series, and then those of the groups."""
        members = Members(self.windows, self.forecasts, self.limits, self.misses)
        return members.with_groups(self.groups, self.entry.settings.prediction.point)

    @cached_property
    def steps(self) -> pd.DataFrame:
        """A row for each step of each series and group."""
        return step_table(id_table(self.panel, self.groups), self.adder, self.entry.settings)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The table that was asked for."""
        if sum_over := self.entry.settings.output.sum_over:
            return block_table(id_table(self.panel, self.groups), self.adder, self.entry.settings, sum_over)
        return self.steps

    @cached_property
    def notes(self) -> pd.DataFrame:
        """A notes file that gives this forecast with no LLM."""
        edits = [edit for edit in self.panel.edits if edit.source in ("note", "free text")]
        known = after_the_end(self.windows)
        for window, forecast in zip(self.windows, self.forecasts, strict=True):
            reviewed = (applied for applied in forecast.edits if applied.basis == "review")
            edits += [edit for applied in reviewed for edit in as_notes(window, applied, known)]
        return notes_table(edits, grid_of(self.panel), self.entry.settings.reading.decimal)

    @property
    def failures(self) -> str:
        return "\n".join(filter(None, [self.incomplete, *self.unwritten]))

    def raise_if_incomplete(self) -> None:
        if self.failures:
            raise IncompleteRun(self.failures)

    @cached_property
    def _edits(self) -> EditEffects:
        return edit_effects(self.windows, self.forecasts)

    def _idle_notes(self) -> list[Attention]:
        """But for those that the LLM has given its own reason for."""
        told = "\n".join(item.message for item in self.flagged if item.kind == "note-unused")
        return [idle_note(edit) for edit in self._edits.edits if edit.is_idle and repr(edit.note[:200]) not in told]

    def _slight_outliers(self) -> list[SlightOutliers]:
        slight = {series for (series, kind), move in (self.moves or {}).items() if kind == "outlier" and move.is_slight}
        found = [
            briefly(window, anomaly)
            for window in self.windows
            for anomaly in (window.anomalies if window.id in slight else ())
            if anomaly.kind == "outlier"
        ]
        return [SlightOutliers(found)] if found else []

    def _block_sums(self) -> list[BlockSums]:
        if not (sum_over := self.entry.settings.output.sum_over):
            return []
        partial = np.count_nonzero(self.frame.get("partial", ()))
        return [BlockSums(sum_over, int(partial), len(self.misses))]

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
    without_llm: bool


class _Made(NamedTuple):
    """What comes back for a batch."""

    forecasts: list[Forecast]
    findings: list[Finding]
    misses: list[Miss]
    moves: Moves | None


def forecast_panel(
    panel: Panel, horizon: int, entry: Entry, workers: Workers, *, in_between: bool = False
) -> PanelForecast:
    """A forecast `in_between` two that are compared says nothing and asks no LLM."""
    resources = workers.resources
    edited, history = edited_history(panel, horizon, entry, resources)
    panel = edited.panel
    groups = groups_to_forecast(panel, history.series, entry.settings.output.totals)
    if sum_over := entry.settings.output.sum_over:
        blocks_of(history.series, sum_over)  # refuses a block that does not fit, before any slow work
    # The attention list leads the output, and is ranked by the forecast. With none in sight, the rest need not wait.
    waits = bool(edited.attention or panel.attention or any(window.anomalies for window in history.series))
    if not (in_between or waits):
        log_repairs(panel)
    size = math.ceil(len(history.series) / workers.count)
    batches = [
        _Batch(entry, history, history.series[at : at + size], in_between) for at in range(0, len(history.series), size)
    ]
    estimates = [estimate_of(panel.name, entry, _estimate_usage(batch, resources), resources) for batch in batches]
    announce_estimate(estimates, resources)
    results = workers.map(_forecast, batches, estimates)
    stopped = workers.usage.stopped
    incomplete = stopped and f"The LLM did not finish, so the forecast was made without the rest of its work. {stopped}"
    forecasts = [forecast for made in results for forecast in made.forecasts]
    learned = merge([*(finding for made in results for finding in made.findings), *edited.findings])
    moves = {key: move for made in results for key, move in (made.moves or {}).items()}
    if groups:
        reconciler = Reconciler(groups, entry, resources)
        learned.append(test := reconciler.tested(history, forecasts))
        [forecasts] = reconciler.applied(history, [history.series], [forecasts]) if test.used else [forecasts]
    result = PanelForecast(
        panel=panel,
        entry=entry,
        windows=history.series,
        flagged=edited.attention,
        moves=None if any(made.moves is None for made in results) else moves,
        incomplete=incomplete,
        forecasts=forecasts,
        learned=learned,
        misses=results[0].misses,
    )
    if not in_between:
        log_attention([item for item in result.attention if item.kind != "llm-stopped"])  # that ends the output
        if waits:
            log_repairs(panel)
    return result


def _estimate_usage(batch: _Batch, shared: Resources) -> UsageEstimate:
    return (
        method_of(batch.entry, shared).estimate_usage(batch.history, batch.windows)
        if batch.entry.llm
        else UsageEstimate()
    )


def _forecast(batch: _Batch, shared: Resources) -> _Made:
    entry, history = batch.entry, batch.history
    with method_span(entry, history.name, [history.horizon]) as current:
        method = (method_without_llm if batch.without_llm else method_of)(entry, shared)
        fit(method, history)
        record, options = record_of(method, history), entry.settings.prediction
        calibration = calibrated(record)
        forecasts = predict(method, batch.windows, options, calibration)
        findings = [*method.findings(), *llm_findings(entry, shared)]
        if not record and entry.settings.output.sum_over and not (entry.llm or method.learns_in_fit):
            record = _backtest(method, history)
        made = {} if batch.without_llm else dict(zip(batch.windows, forecasts, strict=True))
        moves = moves_of(method, history, made, calibration, entry, shared)
        current.outputs = traced(findings)
    return _Made(forecasts, findings, misses_of(record, options, calibration), moves)


def _backtest(method: Method, history: History) -> Record:
    """For a method that keeps no track record, and can be asked about the past at no cost and with no hindsight."""
    in_one_order = sorted(history.series, key=lambda window: window.id)
    past = [one for one in recent_past(in_one_order, history.horizon, share=0.5) if long_enough(method, one.window)]
    made = ask(method, [one.window for one in past]) if past else []
    return [(one, own) for one, own in zip(past, made, strict=True) if own.is_finite and not own.fallback]
