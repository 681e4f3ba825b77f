"""Settles how a listing's rows are sorted into kinds, from a prompt file and from an LLM's answers."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from agentsf.agents.lessons.adapter import Lessons
from agentsf.agents.lessons.prompt_file import SavedListing, SavedPrompt
from agentsf.agents.lessons.record import SearchState
from agentsf.agents.lessons.search import Loop, SearchPlan
from agentsf.agents.listing.adapter import MOST_TEXTS, ListingAdapter, past_texts
from agentsf.agents.listing.policy import QuestionPolicy
from agentsf.agents.listing.reader import Reader, calls_for, first_question
from agentsf.agents.listing.refiner import ListingRefiner
from agentsf.agents.prompting import Prompter
from agentsf.backtest.record import last_seen
from agentsf.core.edits import Sorting
from agentsf.core.errors import LLMStopped
from agentsf.core.findings import Finding
from agentsf.core.method import History, UsageEstimate
from agentsf.core.series import Panel, Window
from agentsf.core.wording import listing
from agentsf.engine.entries import Entry
from agentsf.events.listing.findings import QuestionsAsked
from agentsf.events.listing.rows import Listing, listed_of
from agentsf.events.listing.sorting import is_question
from agentsf.events.placing import recut, with_sorting
from agentsf.graphs.learning.graph import run_search
from agentsf.graphs.resources import Resources

log = logging.getLogger(__name__)

_MOST_CALLS, _ROUNDS = 66, 3  # the calls leave room for a few second tries
_REFINER_CALL = UsageEstimate(1, 8000, 400)


class ListingReading:
    """It learns from `history` alone, and then reads the texts that the `scored` windows can see."""

    def __init__(
        self,
        panel: Panel,
        history: History,
        entry: Entry,
        shared: Resources,
        scored: Sequence[Window],
        *,
        optimizing: bool = False,
    ) -> None:
        self._panel, self._entry, self._scored = panel, entry, scored
        self._history = replace(history, series=recut(panel, history.series))
        self._resources, path = shared.varied(entry.settings, entry.llm), entry.settings.agents.prompt
        self.saved: SavedListing | None = SavedPrompt.load_for(history, path).listing if path else None
        names = [kind.text for kind in self.saved.kinds] if self.saved else []
        self.by_words = Sorting(
            [name for name in names if not is_question(name)], search=not self.saved or self.saved.search_words
        )
        self.questions: Lessons = tuple(dict.fromkeys(filter(is_question, names))) or (
            () if self.saved and not (optimizing and entry.llm) else (self._first_question,)
        )
        self.search: SearchState | None = None
        self._learns = optimizing or not (self.saved or entry.settings.agents.refine == "off")

    def sorted_panel(self) -> tuple[Panel, list[Finding]]:
        sorting, findings = self._sorting()
        return with_sorting(self._panel, sorting, self._history.horizon), findings

    def _sorting(self) -> tuple[Sorting, list[Finding]]:
        """An LLM that is stopped leaves the kinds by words."""
        if not self._entry.llm:
            if self.saved and self.questions:
                log.warning("No LLM is named, so the listing was not asked: %s", listing(map(repr, self.questions)))
            return self.by_words, []
        with suppress(LLMStopped):
            questions = self._learned() if self._learns else self.questions
            self._reader.read(questions, *self._texts_by_origin())
            answers = {question: self._reader.answers[question] for question in questions}
            found = QuestionsAsked(questions, learned=bool(self.search), unread=len(self._reader.unread))
            return replace(self.by_words, answers=answers), [found]
        return self.by_words, []

    def estimate_usage(self) -> UsageEstimate:
        if not self._entry.llm:
            return UsageEstimate()
        texts, reader = [text for own in self._texts_by_origin() for text in own], self._reader
        if not self._learns:
            return reader.estimate_usage(self.questions, texts)
        taught, questions = past_texts(self._history.series)[-MOST_TEXTS:], [self._first_question] * 4
        rounds = min(_ROUNDS, _MOST_CALLS // (calls_for(len(taught)) + 1) - 1)
        learning = reader.estimate_usage(questions, taught) * (rounds + 1) + _REFINER_CALL * rounds
        return learning + reader.estimate_usage(questions, sorted({*texts} - {*taught}))

    @cached_property
    def _reader(self) -> Reader:
        return Reader(Prompter(self._resources.llm, self._resources.templates), self._entry.seed)

    @property
    def _about(self) -> str:
        history = self._history
        return self._entry.settings.neural.describe or history.description or f"the series {history.target!r}"

    @property
    def _first_question(self) -> str:
        return first_question(self._about, [window.id for window in self._history.series])

    def _learned(self) -> Lessons:
        if not any(map(listed_of, self._history.series)):
            return self.questions
        adapter = ListingAdapter(self._history.series, self._sorted_by, self.by_words, self._reader)
        refiner = ListingRefiner(Prompter(self._resources.teacher, self._resources.templates), adapter, self._about)
        plan = SearchPlan(*adapter.cases(), self.questions, _MOST_CALLS)
        self.search = run_search(Loop(adapter, refiner, QuestionPolicy(_ROUNDS)), plan, "listing")
        return tuple(self.search["kept"])

    def _sorted_by(self, sorting: Sorting, windows: Sequence[Window]) -> list[Window]:
        return recut(with_sorting(self._panel, sorting, self._history.horizon), windows)

    def _texts_by_origin(self) -> list[list[str]]:
        """Grouped by the first origin that knew them, so that no answer is swayed by a text that came later."""
        seen = [(window, listed) for window in self._scored if (listed := listed_of(window))]
        seen.sort(key=lambda pair: last_seen(pair[0]))
        groups, met = defaultdict[Any, list[str]](list), dict[Listing, set[int]]()
        for window, listed in seen:
            own, done = listed.listing, met.setdefault(listed.listing, set())
            new = sorted({*listed.reaching(window.origin + window.horizon).tolist()} - done)
            done.update(new)
            for member in new:
                is_late = own.known[member] > listed.start + window.rows_until(last_seen(seen[0][0]))
                groups[last_seen(window if is_late else seen[0][0])].append(own.edits[member].text)
        first = {text: origin for origin in sorted(groups, reverse=True) for text in groups[origin]}
        return [[text for text in dict.fromkeys(texts) if first[text] == origin] for origin, texts in groups.items()]
