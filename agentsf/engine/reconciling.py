"""Forecasts the groups too, and tests on past windows whether reconciling with them beats adding up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agentsf.backtest.compare import compare
from agentsf.combine.calibration import Calibration
from agentsf.core.arrays import Array
from agentsf.core.method import Forecast, History, Method
from agentsf.core.method_table import OWN
from agentsf.core.metrics import seasonal_errors
from agentsf.core.options.hybrid import AUTO
from agentsf.core.series import Series, Window
from agentsf.engine.entries import Entry, method_without_llm
from agentsf.engine.predicting import calibrated, fit, predict, record_of
from agentsf.events.listing.history import without_listed
from agentsf.graphs.methods import spec_of
from agentsf.graphs.resources import Resources
from agentsf.runs.trace import span
from agentsf.screening.limits import limits_shown
from agentsf.totals.groups import Group, summed_series
from agentsf.totals.reconciliation import Reconciliation, Untested, membership, reconciled

_FEWEST_ORIGINS, _MOST_ORIGINS, _MOST_TESTED = 3, 6, 40  # a sample of that many series stands for a larger file
_MOST_GROUPS = 500
# The chance that it helps. A tie keeps it: it costs about 1% where it does not, and gains up to 10% where it does.
_KEPT_ABOVE = 0.31

Cuts = Sequence[Sequence[Window]]  # every series, at each of some origins


@dataclass(frozen=True, eq=False)
class Reconciler:
    """A method's forecasts of some groups, which never ask an LLM. `fitted` is that method, if it has asked none."""

    groups: Sequence[Group]
    history: History
    entry: Entry
    shared: Resources
    fitted: Method | None = None

    def tested(self) -> Reconciliation:
        if obstacle := self._obstacle():
            return Reconciliation(untested=obstacle)
        (series, groups), horizon = self._sample(), self.history.horizon
        backs = range(min(self._origins, max(_FEWEST_ORIGINS, 3 * _MOST_TESTED // len(series)), _MOST_ORIGINS), 0, -1)
        cuts = [[whole.window(len(whole) - back * horizon, horizon) for whole in series] for back in backs]
        with span("test reconciliation", "node", {"groups": len(groups), "origins": len(cuts)}):
            added, own = self._forecast(cuts), self._forecast([_summed(groups, cut) for cut in cuts])
        moved = [
            reconciled(*each, groups, self.entry.settings.prediction) for each in zip(cuts, added, own, strict=True)
        ]
        truth = np.array([[whole.values[-back * horizon :][:horizon] for whole in series] for back in backs])
        errors = np.nan_to_num([[[made.expected for made in cut] for cut in way] for way in (added, moved)] - truth)
        sizes = np.abs(np.concatenate([errors, membership(groups, len(series)) @ errors], axis=2)).mean(axis=3)
        scaled = np.nan_to_num(sizes / _scales([*cuts[0], *_summed(groups, cuts[0])]))
        levels = np.array([""] * len(series) + [group.level for group in groups])
        by_level = [scaled[..., levels == level].sum(axis=2) for level in np.unique(levels)]  # each (way, origin)
        found = compare(*np.mean([losses / (losses[0].mean() or 1) for losses in by_level], axis=0))
        return Reconciliation(found.chance_better > _KEPT_ABOVE, origins=len(cuts), change=-found.gain)

    def of_groups(self, cuts: Cuts) -> list[list[Forecast]]:
        return self._forecast([_summed(self.groups, cut) for cut in cuts])

    def _obstacle(self) -> Untested:
        series, settings, spec = self.history.series, self.entry.settings, spec_of(self.entry.method)
        tools = [spec_of(tool) for tool in settings.hybrid.tools if tool != AUTO]
        if spec.llm == "always" or any(used is OWN or used.trains for used in (spec, *tools)):
            return "method"
        if len(self.groups) > _MOST_GROUPS:
            return "size"
        # A group's own forecast knows nothing of these, and would pull against them.
        if any(
            window.known
            or any(not event.edit.is_calendar for event in window.events)
            or without_listed(window) is not window
            or limits_shown(window, settings.prediction).running
            for window in series
        ):
            return "edits"
        return "history" if len(series) < 2 or self._origins < _FEWEST_ORIGINS else ""

    @cached_property
    def _origins(self) -> int:
        """How many every series has room for."""
        series, horizon = self.history.series, self.history.horizon
        needed = max(2 * series[0].calendar.season, 2 * horizon, 8)
        return min(len(window) - window.first_origin - needed for window in series) // horizon

    def _sample(self) -> tuple[list[Window], list[Group]]:
        """Series of every size, and the groups that they make among themselves."""
        series = self.history.series
        by_size = sorted(range(len(series)), key=lambda place: (-np.abs(series[place].filled).mean(), series[place].id))
        places = np.array(by_size)[np.linspace(0, len(series) - 1, min(len(series), _MOST_TESTED)).astype(int)]
        groups = (replace(group, members=np.flatnonzero(np.isin(places, group.members))) for group in self.groups)
        return [series[place] for place in places], [group for group in groups if len(group.members)]

    @cached_property
    def _method(self) -> tuple[Method, Calibration | None]:
        """Fitted on the whole history. What it tells of a past window draws only on those that ended before it."""
        if not (method := self.fitted):
            fit(method := method_without_llm(self.entry, self.shared), self.history)
        return method, calibrated(record_of(method, self.history))

    def _forecast(self, cuts: Cuts) -> list[list[Forecast]]:
        (method, calibration), windows = self._method, [window for cut in cuts for window in cut]
        made = predict(method, windows, self.entry.settings.prediction, calibration)
        return [made[first : first + len(cuts[0])] for first in range(0, len(made), len(cuts[0]))]


def unless_reviewed(test: Reconciliation, forecasts: Sequence[Forecast]) -> Reconciliation:
    """A group's own forecast would pull against an LLM's edits too."""
    edited = any(not applied.edit.is_calendar for forecast in forecasts for applied in forecast.edits)
    return Reconciliation(untested="edits") if edited else test


def _summed(groups: Sequence[Group], windows: Sequence[Window]) -> list[Window]:
    made = []
    for group in groups:
        members = [windows[place] for place in group.members]
        series = replace(summed_series(group.id, members), events=max(members, key=len).events)
        made.append(series.window(len(series), members[0].horizon))
    return made


def _scales(series: Sequence[Series]) -> Array:
    return np.concatenate([seasonal_errors(each.values, each.calendar.season, [len(each)])[0] for each in series])
