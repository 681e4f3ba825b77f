"""What the edits did to a forecast, gathered over its series."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from agentsf.core.attention import ABOVE_ALL, Attention
from agentsf.core.edits import Applied, Edit, Effect
from agentsf.core.findings import Finding
from agentsf.core.method import Forecast
from agentsf.core.series import Window
from agentsf.data.iso import iso_times
from agentsf.events.notes_file import written_end, written_time


@dataclass(frozen=True)
class PastEvent:
    """A listed event that is over, and by what share of the usual one series was off on its rows."""

    note: str
    date: str
    series: str
    share: float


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
    length: float  # in rows. It is not whole if the edit covers part of a week or a month.
    by_series: Mapping[str, Effect | None]
    change: float  # to the forecast's total, over all those series
    moved: bool  # whether it changed any row, though the changes may cancel
    past_rows: int
    past_change: float
    precedents: int
    shared_by: int
    near: str
    kinds: Sequence[str] = ()  # of a listing's row
    alike: Sequence[PastEvent] = ()

    @property
    def is_idle(self) -> bool:
        """Whether it is a note on coming rows that changed no number, though it was meant to."""
        effects = [effect for effect in self.by_series.values() if effect]
        asks_nothing = self.basis == "stated" and all(map(_asks_nothing, effects))
        did_nothing = bool(self.dates) and not (self.moved or (self.basis == "stated" and self.past_change))
        return self.source in ("note", "free text") and did_nothing and not (asks_nothing or self.kinds)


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
    series: Sequence[str] = ()  # those that show it, unless all do
    named_by_llm: bool = False  # from the description


def edit_effects(
    windows: Sequence[Window], forecasts: Sequence[Forecast], alike: Mapping[Edit, Sequence[PastEvent]]
) -> EditEffects:
    groups: dict[tuple[Edit | str, str], list[tuple[Window, Applied]]] = defaultdict(list)
    for window, forecast in zip(windows, forecasts, strict=True):
        for applied in forecast.edits:
            groups[applied.edit.text if applied.edit.source == "calendar" else applied.edit, applied.basis].append(
                (window, applied)
            )
    in_order = sorted(groups.values(), key=lambda group: group[0][1].edit.start)
    return EditEffects(
        sorted((_effect(group, alike) for group in in_order), key=lambda effect: not effect.dates), len(windows)
    )


def idle_note(edit: EditEffect) -> Attention:
    state = "state its effect (+40%, -120, =0)"
    why = {
        "stated": "The forecast on its dates is 0, or is already as it states.",
        "unclear": f"Its past dates showed no clear effect. To make it count, {state}.",
    }.get(edit.basis, f"It has no precedent. To make it count, {state} or give past dates with the same text.")
    note = f"{edit.note[:200]!r} on {edit.dates[0]}"
    why += f" Did you mean {edit.near!r}?" * bool(edit.near)
    return Attention("", "note-unused", f"The note {note} changed nothing. {why}", ABOVE_ALL, note)


def _asks_nothing(effect: Effect) -> bool:
    """+0% says that a value is real, and the other two act on the history."""
    return effect.form in ("ignore", "like") or (
        effect.form in ("share", "amount") and not (effect.size or effect.final)
    )


def _effect(group: Sequence[tuple[Window, Applied]], alike: Mapping[Edit, Sequence[PastEvent]]) -> EditEffect:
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
        length=widest.length,
        by_series={window.id: applied.effect for window, applied in group},
        change=float(np.concatenate([applied.changes for applied in all_applied]).sum()),
        moved=any(applied.changes.any() for applied in all_applied),
        past_rows=max(applied.past_rows for applied in all_applied),
        past_change=sum(applied.past_change for applied in all_applied),
        precedents=max(applied.precedents for applied in all_applied),
        shared_by=max(applied.shared_by for applied in all_applied),
        near=widest.near,
        kinds=list(dict.fromkeys(kind for applied in all_applied for kind in applied.kinds)),
        alike=alike.get(edit, ()),
    )
