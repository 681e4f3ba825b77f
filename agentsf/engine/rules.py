"""Learns the hybrid's rules: proposed days are kept if they lower its error on past windows. It asks no LLM."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from agentsf.agents.lessons.prompt_file import SavedRule
from agentsf.agents.task import Attempt, Case, Task
from agentsf.combine.backtest import last_seen
from agentsf.core.arrays import Array, Mask
from agentsf.core.calendar import to_ticks
from agentsf.core.edits import Applied, Edit
from agentsf.core.findings import RuleTrials
from agentsf.core.method import Forecast, History, Method
from agentsf.core.own_metric import OwnMetric
from agentsf.core.past import PastWindow, split_past
from agentsf.core.series import Panel, Window
from agentsf.engine.edits import gather_edits, recut
from agentsf.engine.entries import Entry, method_without_llm
from agentsf.engine.predicting import fit, predict
from agentsf.events.calendar.patterns import propose_rules, rule
from agentsf.events.placing import with_edits
from agentsf.events.recurrence import check_recurrence
from agentsf.graphs.resources import Resources

_MOST_WINDOWS = 150
_FEWEST_HELPED = 0.6  # of the windows that a rule changes

Rules = tuple[Edit, ...]


class RuleSearch:
    """The calendar and the rules are chosen from the rows before the first `held_out` window."""

    def __init__(
        self, panel: Panel, history: History, held_out: Sequence[PastWindow], entry: Entry, shared: Resources
    ) -> None:
        self._history, self._held_out, self._entry, self._shared = history, held_out, entry, shared
        self.until = min(map(last_seen, [past.window for past in held_out] or history.series))
        rows = ((one, int(one.times.searchsorted(self.until, "right"))) for one in history.series)
        self._early = [one.window(count, history.horizon) for one, count in rows if count]
        scored = [past.window for past in held_out] or history.series
        self._panel = gather_edits(panel, replace(history, series=self._early), entry, shared, scored).panel
        self._fitted: dict[Rules, tuple[Panel, Method]] = {}

    def cases(self, past: Sequence[PastWindow], rules: Rules = ()) -> list[Case]:
        """Each past window, with the forecast that could have been made at its origin."""
        if rules not in self._fitted:
            panel = with_edits(self._panel, [*self._panel.edits, *rules], self._history.horizon)
            self._fitted[rules] = panel, method_without_llm(self._entry, self._shared)
            fit(self._fitted[rules][1], replace(self._history, series=recut(panel, self._history.series)))
        panel, hybrid = self._fitted[rules]
        windows = recut(panel, [one.window for one in past])
        forecasts = predict(hybrid, windows, self._entry.settings.prediction) if windows else []
        rows, metric = self._history.context, OwnMetric.given(self._entry.settings.evaluation.metric)
        return [
            Case(Task(window, rows, made.mean, made.parts, made.edits, metric), replace(one, window=window))
            for one, window, made in zip(past, windows, forecasts, strict=True)
        ]

    def run(self, offered: Mapping[str, str]) -> tuple[Rules, RuleTrials]:
        """`offered` are a refiner's recurrences, by name. They are tested after the built-in proposer's."""
        early = recut(self._panel, self._early)
        [past] = split_past(early, self._history.horizon, [_MOST_WINDOWS], rows_before=self._history.context)
        kept: Rules = ()
        tried: list[Edit] = []
        for proposed in (propose_rules(early), _readable(offered, early)):
            taken = [*self._panel.edits, *tried]
            new = [one for one in proposed if not any(one.kind == old.kind or one.on == old.on for old in taken)]
            kept, tried = self._helping(kept, new, past) if new else kept, [*tried, *new]
        rejected = [one.text for one in tried if one not in kept]
        return kept, RuleTrials(len(past), [one.text for one in kept], rejected)

    def saved(self, rules: Rules) -> list[SavedRule]:
        """Each with its latest size, and what it changed of the error on the held-out windows."""
        if not rules:
            return []
        before, after = self.cases(self._held_out), self.cases(self._held_out, rules)
        saved = []
        for one in rules:
            gains = _gains(one, before, after)
            sizes = [own.effect for case in after for own in _applied(one, case) if own.effect]
            saved.append(
                SavedRule(
                    name=one.text,
                    on=one.on,
                    date=pd.Timestamp(one.start, unit="us").date(),
                    size=str(replace(sizes[-1], size=round(sizes[-1].size, 2))) if sizes else None,
                    effect=round(-gains.sum() / (errors_of(after).sum() + gains.sum()), 3) if gains.any() else None,
                    windows=len(after),
                )
            )
        return saved

    def _helping(self, kept: Rules, new: Sequence[Edit], past: Sequence[PastWindow]) -> Rules:
        """Each must help on its own days, and together they must lower the error on all days."""
        before, after = self.cases(past, kept), self.cases(past, (*kept, *new))
        gains = {one: _gains(one, before, after) for one in new}
        good = [one for one, own in gains.items() if own.sum() > 0 and (own[own != 0] > 0).mean() >= _FEWEST_HELPED]
        if good and len(good) < len(new):
            after = self.cases(past, (*kept, *good))
        return (*kept, *good) if errors_of(after).sum() < errors_of(before).sum() else kept


def errors_of(cases: Sequence[Case]) -> Array:
    return np.array([Attempt(case, Forecast(case.task.default)).error for case in cases])


def _applied(one: Edit, case: Case) -> list[Applied]:
    return [applied for applied in case.task.edits if applied.edit == one and applied.changes.any()]


def _gains(one: Edit, before: Sequence[Case], after: Sequence[Case]) -> Array:
    """For each window, by how much the error fell on the steps that the rule changed."""
    gains = []
    for old, new in zip(before, after, strict=True):
        own: Mask = np.zeros(new.task.window.horizon, bool)
        for applied in _applied(one, new):
            own[applied.steps] = True
        without = Forecast(np.where(own, old.task.default, new.task.default))
        gains.append(Attempt(new, without).error - Attempt(new, Forecast(new.task.default)).error)
    return np.array(gains)


def _readable(offered: Mapping[str, str], series: Sequence[Window]) -> list[Edit]:
    rules = []
    for name, on in offered.items():
        with suppress(ValueError):
            check_recurrence(on)
            if name.strip() and isinstance(series[0].times, pd.DatetimeIndex):
                rules.append(rule(name.strip()[:100], on, min(int(to_ticks(one.times[:1])[0]) for one in series)))
    return rules
