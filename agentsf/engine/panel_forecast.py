"""A finished forecast of every series, with its tables and all that there is to say of it."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array
from agentsf.core.attention import Attention
from agentsf.core.errors import IncompleteRun
from agentsf.core.findings import Fallback, Finding, LimitApplied, MedianRows, SlightOutliers
from agentsf.core.method import Forecast
from agentsf.core.series import Panel, Window
from agentsf.engine.entries import Entry
from agentsf.engine.forecast_table import block_table, id_table, step_table
from agentsf.engine.moves import Moves, weights_of
from agentsf.engine.precedents import alike_events
from agentsf.events.findings import EditEffects, edit_effects, idle_note
from agentsf.events.listing.findings import listing_kinds
from agentsf.events.notes_file import as_notes, grid_of, notes_table
from agentsf.events.placing import after_the_end
from agentsf.explain.parts import parts_finding, parts_of, with_parts
from agentsf.graphs.methods import spec_of
from agentsf.screening.attention import attention_list, briefly
from agentsf.screening.limits import Limits, limits_of
from agentsf.totals.findings import BlockSums, totals_finding
from agentsf.totals.groups import Group, groups_to_forecast
from agentsf.totals.over_series import Members
from agentsf.totals.over_time import Adder, Miss
from agentsf.totals.so_far import periods_so_far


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
    column_parts: Sequence[Mapping[str, Array]]  # under --explain, what each known column did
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
            *listing_kinds(self.windows if spec_of(self.entry.method).applies_edits else ()),
            self._edits,
            *self._block_sums(),
            totals,
            *([parts_finding(self.adder.windows, self.parts)] if self.parts else []),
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
        table = step_table(id_table(self.panel, self.groups), self.adder, self.entry.settings)
        return with_parts(table, self._part_rows) if self.parts else table

    @cached_property
    def parts(self) -> list[dict[str, Array]]:
        """Under --explain, those of each series and then of each group."""
        if not self.entry.settings.output.explain:
            return []
        split = partial(parts_of, has_edits=spec_of(self.entry.method).applies_edits)
        own = list(map(split, self.windows, self.forecasts, self.column_parts))
        nothing = {name: np.zeros(self.windows[0].horizon) for parts in own for name in parts}
        own = [nothing | parts for parts in own]
        return own + [
            {name: np.sum([own[place][name] for place in group.members], axis=0) for name in nothing}
            for group in self.groups
        ]

    @property
    def _part_rows(self) -> pd.DataFrame:
        return pd.DataFrame({name: np.concatenate([own[name] for own in self.parts]) for name in self.parts[0]})

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The table that was asked for."""
        if sum_over := self.entry.settings.output.sum_over:
            table, starts = block_table(id_table(self.panel, self.groups), self.adder, self.entry.settings, sum_over)
            return (
                with_parts(table, self._part_rows.groupby(starts.searchsorted(self._part_rows.index, "right")).sum())
                if self.parts
                else table
            )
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
        return edit_effects(self.windows, self.forecasts, alike_events(self.panel, self.windows, self.forecasts))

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

    def _block_sums(self) -> list[Finding]:
        if not (sum_over := self.entry.settings.output.sum_over):
            return []
        cut = np.count_nonzero(self.frame.get("partial", ()))
        return [
            BlockSums(sum_over, int(cut), len(self.misses)),
            *periods_so_far(self.frame, self.entry.settings.prediction.level[0]),
        ]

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
