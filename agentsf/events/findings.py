"""What the edits did to a forecast, gathered over its series."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from agentsf.core.edits import Applied, Edit, Effect
from agentsf.core.findings import Finding
from agentsf.core.method import Forecast
from agentsf.core.series import Window
from agentsf.data.iso import iso_times
from agentsf.events.notes_file import written_end, written_time


@dataclass(frozen=True, kw_only=True)
class EditEffect:
    """What one edit did. `date` and `end` are as in a notes file, and `dates` are those of the forecast."""

    note: str
    source: str
    cause: str
    basis: str
    date: str
    end: str
    on: str
    dates: Sequence[str]
    by_series: Mapping[str, Effect | None]
    change: float  # to the forecast's total, over all those series
    past_rows: int
    past_change: float
    precedents: int
    shared_by: int
    near: str


@dataclass(frozen=True)
class EditEffects(Finding):
    """Every edit that bore on a forecast of `series` series. Those in the forecast come first, by date."""

    kind = "edits"
    edits: Sequence[EditEffect]
    series: int

    @property
    def is_empty(self) -> bool:
        return not self.edits

    @property
    def llm_changed_numbers(self) -> bool:
        by_llm = (edit for edit in self.edits if edit.source in ("free text", "review"))
        return any(edit.change or edit.past_change for edit in by_llm)


@dataclass(frozen=True)
class NotesRead(Finding):
    """How the LLM did on the test notes, and the notes that it withdrew or that changed nothing."""

    kind = "notes_read"
    right: int
    asked: int
    passed: bool
    cancelled: Sequence[str] = ()
    unused: Sequence[str] = ()


@dataclass(frozen=True)
class CalendarGuessed(Finding):
    """The region whose holidays the numbers showed."""

    kind = "calendar"
    region: str


@dataclass(frozen=True)
class CalendarDropped(Finding):
    """The backtest spoke against the calendar, so some forecasts were made without it."""

    kind = "calendar_dropped"


def edit_effects(windows: Sequence[Window], forecasts: Sequence[Forecast]) -> EditEffects:
    groups: dict[tuple[Edit | str, str], list[tuple[Window, Applied]]] = defaultdict(list)
    for window, forecast in zip(windows, forecasts, strict=True):
        for applied in forecast.edits:
            groups[applied.edit.text if applied.edit.source == "calendar" else applied.edit, applied.basis].append(
                (window, applied)
            )
    in_order = sorted(groups.values(), key=lambda group: group[0][1].edit.start)
    return EditEffects(sorted(map(_effect, in_order), key=lambda effect: not effect.dates), len(windows))


def _effect(group: Sequence[tuple[Window, Applied]]) -> EditEffect:
    window, widest = max(group, key=lambda pair: len(pair[1].steps))
    edit, all_applied = widest.edit, [applied for _, applied in group]
    steps = np.unique(np.concatenate([applied.steps for own, applied in group if own is window]))
    return EditEffect(
        note=edit.text,
        source=edit.source,
        cause=edit.cause,
        basis=widest.basis,
        date=written_time(edit.start, window.grid),
        end="onward" if edit.stop is None else written_end(edit.stop, window.grid),
        on=edit.on,
        dates=iso_times(window.future_times[steps]) if len(steps) else [],
        by_series={window.id: applied.effect for window, applied in group},
        change=float(np.concatenate([applied.changes for applied in all_applied]).sum()),
        past_rows=max(applied.past_rows for applied in all_applied),
        past_change=sum(applied.past_change for applied in all_applied),
        precedents=max(applied.precedents for applied in all_applied),
        shared_by=max(applied.shared_by for applied in all_applied),
        near=widest.near,
    )
