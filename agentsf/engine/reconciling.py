"""Forecasts the groups too, and tests on past windows whether reconciling with them beats adding up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.method import Forecast, History
from agentsf.core.method_table import OWN
from agentsf.core.metrics import seasonal_errors
from agentsf.core.options.hybrid import AUTO
from agentsf.core.series import Series, Window
from agentsf.engine.entries import Entry, method_without_llm
from agentsf.engine.predicting import calibrated, fit, predict, record_of
from agentsf.graphs.methods import spec_of
from agentsf.graphs.resources import Resources
from agentsf.runs.trace import span
from agentsf.screening.limits import limits_of
from agentsf.totals.groups import Group, summed_series
from agentsf.totals.reconciliation import Reconciliation, Untested, membership, reconciled

_ORIGINS = 3
_MOST_FORECASTS = 500  # of series and groups, each of which the test forecasts again at every origin
_LEAST_GAIN, _MOST_HARM = 0.002, 0.01  # to the mean of the levels' errors, and to any one of them


@dataclass(frozen=True, eq=False)
class Reconciler:
    """A method's forecasts of some groups, which never ask an LLM."""

    groups: Sequence[Group]
    entry: Entry
    shared: Resources

    def tested(self, history: History, forecasts: Sequence[Forecast]) -> Reconciliation:
        """`forecasts` are those that would be reconciled."""
        if obstacle := self._obstacle(history, forecasts):
            return Reconciliation(untested=obstacle)
        series, horizon = history.series, history.horizon
        cuts = [[one.window(len(one) - back * horizon, horizon) for one in series] for back in range(_ORIGINS, 0, -1)]
        earlier, members = replace(history, series=cuts[0]), membership(self.groups, len(series))
        with span("test reconciliation", "node", {"groups": len(self.groups), "origins": _ORIGINS}):
            added = self._forecast(earlier, cuts)
            both = [added, self.applied(earlier, cuts, added)]
        truth = np.array(
            [[one.values[len(cut) :][:horizon] for one, cut in zip(series, own, strict=True)] for own in cuts]
        )
        errors = np.nan_to_num([[[made.expected for made in own] for own in one] for one in both] - truth)
        sizes = np.abs(np.concatenate([errors, members @ errors], axis=2)).mean(axis=(1, 3))
        scaled = np.nan_to_num(sizes / _scales([*cuts[0], *self._windows(cuts[0])]))
        levels = np.array([""] * len(series) + [group.level for group in self.groups])
        before, after = np.array([scaled[:, levels == level].sum(axis=1) for level in np.unique(levels)]).T
        changes = np.divide(after - before, before, out=np.zeros(len(before)), where=before > 0)
        used = changes.mean() < -_LEAST_GAIN and changes.max() < _MOST_HARM
        return Reconciliation(bool(used), origins=_ORIGINS, change=float(changes.mean()))

    def applied(
        self, history: History, cuts: Sequence[Sequence[Window]], forecasts: Sequence[Sequence[Forecast]]
    ) -> list[list[Forecast]]:
        """Each of `cuts` holds every series at one origin."""
        of_groups = self._forecast(replace(history, series=self._windows(history.series)), [*map(self._windows, cuts)])
        options = self.entry.settings.prediction
        return [
            reconciled(windows, made, self.groups, own, options)
            for windows, made, own in zip(cuts, forecasts, of_groups, strict=True)
        ]

    def _obstacle(self, history: History, forecasts: Sequence[Forecast]) -> Untested:
        series, settings, spec = history.series, self.entry.settings, spec_of(self.entry.method)
        tools = [spec_of(tool) for tool in settings.hybrid.tools if tool != AUTO]
        if spec.llm == "always" or any(one is OWN or one.trains for one in (spec, *tools)):
            return "method"
        if len(series) + len(self.groups) > _MOST_FORECASTS:
            return "size"
        # A group's own forecast knows nothing of these, and would pull against them.
        if (
            any(one.known for one in series)
            or any(not event.edit.is_calendar for one in series for event in one.events)
            or any(not applied.edit.is_calendar for forecast in forecasts for applied in forecast.edits)
            or any(limits_of(one, settings.prediction, forecasts[0]).running for one in series)
        ):
            return "edits"
        needed = max(2 * series[0].calendar.season, 2 * history.horizon, 8) + _ORIGINS * history.horizon
        return "history" if len(series) < 2 or any(len(one) < needed + one.first_origin for one in series) else ""

    def _windows(self, windows: Sequence[Window]) -> list[Window]:
        made = []
        for group in self.groups:
            members = [windows[place] for place in group.members]
            series = replace(summed_series(group.id, members), events=max(members, key=len).events)
            made.append(series.window(len(series), members[0].horizon))
        return made

    def _forecast(self, history: History, cuts: Sequence[Sequence[Window]]) -> list[list[Forecast]]:
        method, windows = method_without_llm(self.entry, self.shared), [window for cut in cuts for window in cut]
        fit(method, history)
        made = predict(method, windows, self.entry.settings.prediction, calibrated(record_of(method, history)))
        return [made[first : first + len(cuts[0])] for first in range(0, len(made), len(cuts[0]))]


def _scales(series: Sequence[Series]) -> Array:
    return np.concatenate([seasonal_errors(one.values, one.calendar.season, [len(one)])[0] for one in series])
