"""The listing's refiner: sees the misses that remain, each with its events, and edits the questions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from agentsf.agents.lessons.refiner import EditReply, Refiner
from agentsf.agents.lessons.search import Advice, Evidence
from agentsf.agents.lessons.wording import is_readable
from agentsf.agents.listing.adapter import ListingAdapter, Missed, Stretch
from agentsf.agents.listing.reader import TEXT_SHOWN
from agentsf.agents.prompting import Prompter
from agentsf.core.wording import amount
from agentsf.events.listing.sorting import is_question
from agentsf.llm.client import Request
from agentsf.llm.replies import short_text

_MOST_NEW, _MISSES_SHOWN, _MOST_MISSES, _TEXTS_OF_A_ROW, _SAMPLE = 4, 120, 60, 6, 25


class QuestionReply(EditReply):
    lessons: list[Annotated[str, short_text(240)]] = Field(json_schema_extra={"maxItems": _MOST_NEW})


class ListingRefiner(Refiner):
    def __init__(self, prompter: Prompter, adapter: ListingAdapter, about: str) -> None:
        super().__init__(prompter)
        self._adapter, self._about = adapter, about

    def _request(self, evidence: Evidence) -> Request[Any]:
        by_series, texts = defaultdict(list), self._adapter.texts
        for attempt in evidence.attempts:
            by_series[attempt.case.series].append(attempt)
        count = min(_MISSES_SHOWN // len(by_series), _MOST_MISSES)
        fields = {
            "about": self._about,
            "most": _MOST_NEW,
            "sample": [text[:TEXT_SHOWN] for text in texts[evidence.visit :: max(len(texts) // _SAMPLE, 1)]],
            "series": [self._series(place, own, evidence, count) for place, own in by_series.items()],
        }
        return self._asking("listing_refiner", QuestionReply, evidence, **fields)

    def _series(self, place: int, attempts: Sequence[Missed], evidence: Evidence, count: int) -> dict[str, Any]:
        window, listed = self._adapter.windows[place], self._adapter.listed(place)
        latest = attempts[-1]
        misses = self._adapter.missed(Stretch(place, 0, latest.case.stop), evidence.lessons, latest.effects).misses
        typical = float(np.abs(misses).mean())
        busy = listed.listing.spread(listed.members, 0, listed.start, len(misses)).sum(axis=1) > 0
        largest = [
            row for row in np.argsort(-np.abs(misses), kind="stable") if busy[row] and abs(misses[row]) > typical
        ][:count]
        numbers = {lesson: f"question {number}" for number, lesson in enumerate(evidence.lessons, start=1)}
        dated, hourly = hasattr(window.times[0], "hour"), len(listed.listing.timings) > 2
        return {
            "name": window.id[:TEXT_SHOWN],
            "level": amount(float(np.median(window.filled[: len(misses)]))),
            "typical": amount(typical),
            "effects": [f"{effect} for {numbers.get(effect.name, repr(effect.name))}" for effect in latest.effects],
            "misses": [
                {
                    "date": format(window.times[row], ("%a %Y-%m-%d" + " %H:%M" * hourly) * dated),
                    "size": amount(misses[row], "+"),
                    "texts": [edit.text[:TEXT_SHOWN] for edit in listed.edits_between(row, row + 1)][:_TEXTS_OF_A_ROW],
                }
                for row in largest
            ],
        }

    def _worth_trying(self, advice: Advice, evidence: Evidence) -> Advice:
        """Two questions that differ by one name are two questions."""
        tried = {*evidence.lessons, *evidence.discarded}

        def is_new(question: str) -> bool:
            return is_readable(question) and is_question(question) and question not in tried

        rewrite = {old: " ".join(text.split()) for old, text in advice.rewrite.items() if is_new(text)}
        new = [" ".join(question.split()) for question in advice.add if is_new(question)]
        return replace(advice, add=new[:_MOST_NEW], rewrite=rewrite)
