"""Reads a run's free text: each --note, and the rows of a notes file whose effect is in their words."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from agentsf.agents.notes.checks import Refused, contradiction, doubt, edits_of
from agentsf.agents.notes.exam import ExamResult, exam_requests, examine
from agentsf.agents.notes.reader import Reading, Situation, reading_request
from agentsf.agents.prompting import Prompter
from agentsf.core.calendar import DAY, Steps
from agentsf.core.edits import Edit
from agentsf.core.errors import LLMStopped
from agentsf.core.method import UsageEstimate
from agentsf.core.series import Window
from agentsf.events.notes_file import grid_of
from agentsf.events.placing import after_the_end, with_edits

_MOST_EARLIER = 40


@dataclass
class ReadNotes:
    """The edits in force after the reading, and what became of each text."""

    edits: list[Edit]
    refused: dict[str, str] = field(default_factory=dict)  # why each changed nothing
    doubted: dict[str, str] = field(default_factory=dict)  # the recorded value that belies each
    cancelled: list[Edit] = field(default_factory=list)
    exam: ExamResult | None = None


class FreeText:
    """The texts that need reading, for the `scored` windows or else for the real forecast."""

    def __init__(self, situation: Situation, texts: Sequence[str], scored: Sequence[Window] | None) -> None:
        windows, self._is_backtest = scored or situation.windows, bool(scored)
        self._situation, self._horizon = situation, windows[0].horizon
        self._texts = list(dict.fromkeys(" ".join(text.split()) for text in texts if text.strip()))
        dated = not isinstance(grid_of(situation.panel), Steps)
        self._rows = list(dict.fromkeys(edit for window in windows if dated for edit in _unexplained(window)))
        self._coming = {e.edit for w in windows if texts for e in w.events if e.rows and e.rows[-1] >= w.origin}

    def __bool__(self) -> bool:
        return bool(self._texts or self._rows)

    def estimate_usage(self, prompter: Prompter) -> UsageEstimate:
        texts = [*self._texts, *(row.text for row in self._rows)]
        requests = [reading_request(prompter, self._situation, text) for text in texts]
        return sum(
            map(prompter.estimate_usage, [*exam_requests(prompter), *requests] if requests else []), UsageEstimate()
        )

    def read(self, prompter: Prompter | None) -> ReadNotes:
        unread = ReadNotes(list(self._situation.panel.edits))
        if prompter is None:
            why = "No LLM is named to read it. Name one with --llm, or give its dates and effect in a --notes file."
            return replace(unread, refused=dict.fromkeys(self._texts, why))
        try:
            if (exam := examine(prompter)).passed:
                return self._read(prompter, replace(unread, edits=list(unread.edits), exam=exam))
            unread.exam, why = (
                exam,
                f"The LLM read only {exam.right} of {exam.asked} test notes rightly, so it read none.",
            )
        except LLMStopped as error:
            why = f"The LLM did not read it. {error}"
        return replace(unread, refused=dict.fromkeys([*self._texts, *(row.text for row in self._rows)], why))

    def _read(self, prompter: Prompter, result: ReadNotes) -> ReadNotes:
        situation = self._situation
        answers = prompter.llm.ask([reading_request(prompter, situation, row.text, row=row) for row in self._rows])
        authors: dict[Edit, str] = {}
        for row, answer in zip(self._rows, answers, strict=True):
            try:
                edits = [_within(edit, row) for edit in edits_of(answer.value, situation, self._horizon, row.known)]
                known = [edit for edit in result.edits if not self._is_backtest or edit.known <= row.known]
                if other := contradiction(situation.panel, edits, known, self._horizon):
                    raise Refused(f"It contradicts {other.text!r}. Correct or remove one of them.")
                result.edits = [edit for edit in result.edits if edit != row or not edits] + edits
                authors |= dict.fromkeys(edits, row.text)
            except Refused as why:
                result.refused[row.text] = str(why)
        written = after_the_end(situation.windows)
        for text in self._texts:
            earlier = [e for e in result.edits if e.source == "free text" or (e.source == "note" and e in self._coming)]
            earlier = earlier[-_MOST_EARLIER:]
            [answer] = prompter.llm.ask([reading_request(prompter, situation, text, earlier)])
            self._take(text, answer.value, dict(enumerate(earlier, start=1)), written, authors, result)
        for series in with_edits(situation.panel, [e for e in result.edits if e in authors], self._horizon).series:
            result.doubted |= {authors[e.edit]: fact for e in series.events if (fact := doubt(series, e))}
        return result

    def _take(
        self,
        text: str,
        reading: Reading | None,
        earlier: dict[int, Edit],
        known: int,
        authors: dict[Edit, str],
        result: ReadNotes,
    ) -> None:
        panel = self._situation.panel
        # It may speak of a series that an earlier note has added.
        situation = replace(self._situation, panel=with_edits(panel, result.edits, self._horizon, forecasting=True))
        try:
            opposed = [earlier[n] for n in reading.contradicts if n in earlier] if reading else []
            edits = [] if opposed else edits_of(reading, situation, self._horizon, known)
            assert reading
            cancelled = [earlier[number] for number in reading.cancels if number in earlier]
            kept = [edit for edit in result.edits if edit not in cancelled]
            if other := next(iter(opposed), None) or contradiction(panel, edits, kept, self._horizon):
                theirs = authors.get(other, other.text)
                if theirs in self._texts:  # neither can be trusted over the other
                    result.edits = [edit for edit in result.edits if authors.get(edit) != theirs]
                    result.refused[theirs] = f"It contradicts {text!r}. Correct or remove one of them."
                raise Refused(f"It contradicts {theirs!r}. Correct or remove one of them.")
            if not (edits or cancelled):
                raise Refused("The LLM's reading cannot be used: it cancels no edit that exists.")
        except Refused as why:
            result.refused[text] = str(why)
            return
        result.edits, result.cancelled = kept + edits, result.cancelled + cancelled
        authors |= dict.fromkeys(edits, text)


def _unexplained(window: Window) -> list[Edit]:
    """The notes in its forecast that have neither an effect nor an earlier date to measure one on."""
    notes = [event for event in window.events if event.edit.source == "note" and event.rows]
    seen = {event.edit.kind for event in notes if event.rows[-1] < window.origin}
    coming = (e for e in notes if e.rows[-1] >= window.origin and e.rows[0] < window.origin + window.horizon)
    return [event.edit for event in coming if not event.effect and event.edit.kind not in seen]


def _within(edit: Edit, row: Edit) -> Edit:
    """A row's own cells bind its text: its series, and its dates if it gives more than one."""
    is_one_day = row.stop is not None and row.stop - row.start <= DAY
    if not is_one_day and (edit.start < row.start or (row.stop and (edit.stop is None or edit.stop > row.stop))):
        raise Refused("The LLM's reading goes beyond the row's dates.")
    return replace(edit, about=row.about or edit.about, on=edit.on or row.on, place=row.place)
