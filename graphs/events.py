"""The hybrid's events step: effects come out of the history before the tools run, and go back on afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from agentsf.combine.events import Adjusted, Change, adjusted, changes_of, given
from agentsf.combine.kinds import Kind, kinds_of, may_have_events
from agentsf.combine.precedent import Precedent
from agentsf.combine.sharing import Pool
from agentsf.core.calendar import DAY, Grid
from agentsf.core.events import Event
from agentsf.core.findings import Finding
from agentsf.core.method import History, UsageEstimate
from agentsf.core.series import Window
from agentsf.data.events import first_slot, place_notes
from agentsf.data.notes import ALWAYS, Note, day_tick
from agentsf.graphs.event_findings import EventEffects, ReadingCheck, SeriesOutcomes, outcomes_of

if TYPE_CHECKING:
    from agentsf.agents.note_reader import NoteReader, Reading
    from agentsf.llm.client import LLMClient
    from agentsf.prompts.templates import Templates


_MOST_READ = 50  # of a window's past kinds of note, the latest


@dataclass
class _Case:
    """One window on its way through the step."""

    window: Window
    kinds: list[Kind]
    precedent: Precedent

    @property
    def unexplained(self) -> list[Kind]:
        """Notes in the forecast with neither a precedent nor a stated effect."""
        origin = self.window.origin
        waiting = {
            event.kind
            for event in self.window.events
            if event.rows and event.rows[-1] >= origin and not event.effect and event.source != "holiday"
        }
        return [one for one in self.kinds if one.key in waiting and one.key not in self.precedent.learned]

    @property
    def explained(self) -> list[Kind]:
        notes = [one for one in self.kinds if one.source == "note" and one.key in self.precedent.learned]
        return sorted(notes, key=lambda kind: kind.rows[-1])[-_MOST_READ:]


class EventStep:
    """With no `llm`, effects come only from precedent and from what the user stated."""

    def __init__(self, llm: "LLMClient | None" = None, templates: "Templates | None" = None) -> None:
        self._llm, self._templates = llm, templates
        self._pool = Pool()
        self._quantity = "the series"
        self._reader: NoteReader | None = None
        self._outcomes: dict[str, SeriesOutcomes] = {}

    def fit(self, history: History) -> None:
        self._pool = Pool([one for one in history.series if len(one) and may_have_events(one)])
        self._quantity = " ".join(filter(None, (history.name, history.target, history.description)))
        self._reader, self._outcomes = None, {}

    def take_out(self, windows: Sequence[Window]) -> list[Adjusted]:
        """Each window draws only on its own past, and on other series up to its own last date."""
        cases = {place: self._case(self._dated(one)) for place, one in enumerate(windows) if may_have_events(one)}
        if self._llm and (puzzled := [case for case in cases.values() if case.unexplained]) and self._read().trusted:
            self._read().read(kind.text for case in puzzled for kind in (*case.unexplained, *case.explained))
        return [self._adjusted(cases[place]) if place in cases else Adjusted(one) for place, one in enumerate(windows)]

    def findings(self) -> list[Finding]:
        check = ReadingCheck(*self._reader.score) if self._reader and self._reader.score else ReadingCheck()
        return [check, EventEffects(dict(self._outcomes), bool(self._llm))]

    def estimate_usage(self, history: History) -> UsageEstimate:
        """At most: the check of the model, and a call for each different note."""
        texts = {
            event.text
            for one in history.series
            for event in one.events
            if event.source != "holiday" and not event.effect
        }
        return self._read().estimate_usage(texts) if self._llm and texts else UsageEstimate()

    def _read(self) -> "NoteReader":
        from agentsf.agents.note_reader import NoteReader
        from agentsf.agents.prompting import Prompter
        from agentsf.prompts.templates import Templates

        assert self._llm
        self._reader = self._reader or NoteReader(Prompter(self._llm, self._templates or Templates()), self._quantity)
        return self._reader

    def _case(self, window: Window, groups: dict[str, str] | None = None) -> _Case:
        kinds = kinds_of(window, groups)
        return _Case(window, kinds, Precedent(window, kinds, self._pool.for_window(window)))

    def _dated(self, window: Window) -> Window:
        """The window with the events that the LLM finds in its free text."""
        free = [event for event in window.events if event.source == "free text" and not event.rows]
        if not (free and self._llm and isinstance(window.calendar, Grid) and self._read().trusted):
            return window
        names = {"", window.id.casefold(), *window.id.casefold().split("/")}
        notes = [
            Note(one.what, day_tick(one.start), day_tick(one.end) + DAY, ALWAYS, place="--note")
            for event in free
            for one in self._read().mentions(event.text, window.times[-1].date())
            if one.series.strip().casefold() in names
        ]
        found = place_notes(notes, window.calendar, first_slot(window), len(window))
        # It may speak only for the future, so that a misread date cannot rewrite the history.
        ahead = [
            replace(one, rows=range(max(one.rows.start, len(window)), one.rows.stop), source="free text")
            for one in found
        ]
        return replace(window, events=[*window.events, *ahead])

    def _adjusted(self, case: _Case) -> Adjusted:
        window, total = case.window, case.window.origin + case.window.horizon
        learned = case.precedent.learned
        changes = {kind.key: changes_of(kind, learned.get(kind.key), total) for kind in case.kinds}
        likened: dict[str, list[str]] = {}
        for kind in case.unexplained if self._reader else ():
            if reading := self._read().readings.get(kind.text):
                read, likened[kind.key] = self._from_reading(case, kind, reading)
                changes[kind.key] += read
        if window.id not in self._outcomes or self._outcomes[window.id].origin <= window.origin:
            self._outcomes[window.id] = outcomes_of(window, case.kinds, learned, changes, likened)
        columns = [kind.text for kind in case.kinds if kind.source == "column" and changes[kind.key]]
        return adjusted(window, case.precedent, [one for some in changes.values() for one in some], columns)

    def _from_reading(self, case: _Case, kind: Kind, reading: "Reading") -> tuple[list[Change], list[str]]:
        """The changes, and the texts of the past notes that they were measured on, if any mean the same."""
        window, readings = case.window, self._read().readings
        total = window.origin + window.horizon
        alike = [
            one
            for one in case.explained
            if (other := readings.get(one.text)) and reading.meaning and other.meaning == reading.meaning
        ]
        effect = reading.effect
        if alike and reading.direction != "zero":
            grouped = self._case(window, {one.key: alike[0].key for one in alike}).precedent.learned.get(alike[0].key)
            effect, alike = (grouped.effect, alike) if grouped else (effect, [])
        else:
            alike = []
        events: list[Event] = [one for one in window.events if one.rows and one.kind == kind.key and not one.effect]
        ahead = [replace(one, rows=range(max(one.rows.start, window.origin), one.rows.stop)) for one in events]
        changes = [given(one, effect, "reading", total) for one in ahead if one.rows and one.rows[0] < total]
        return changes, [one.text for one in alike]
