"""The reader: answers questions about a listing's texts. It never sees a date or an outcome."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agentsf.agents.prompting import Prompter
from agentsf.core.method import UsageEstimate
from agentsf.core.storage import digest
from agentsf.core.wording import listing
from agentsf.llm.cache import ReplyCache
from agentsf.llm.calls import Completion
from agentsf.llm.client import Request
from agentsf.llm.replies import Shape, Unreadable, without_thinking

TEXTS_PER_CALL = 100
TEXT_SHOWN = 300  # characters
_LINE = re.compile(r"^\W*(\d+)\W*?[:.)=|][^\w\n]*((?:\d[ ,]*)+)\W*?$", re.MULTILINE)


@dataclass(frozen=True)
class Grades(Shape[list[str]]):
    """A numbered line for each text, with a digit for each question. The numbers keep a skipped text from spreading."""

    texts: int
    questions: int

    def read(self, text: str) -> list[str]:
        lines = {int(number): re.sub(r"\D", "", digits) for number, digits in _LINE.findall(without_thinking(text))}
        for number in range(1, self.texts + 1):
            if len(lines.get(number, "")) != self.questions:
                raise Unreadable(f"line {number} is missing, or has the wrong number of digits")
        return [lines[number] for number in range(1, self.texts + 1)]

    @property
    def max_tokens(self) -> int:
        return self.texts * (5 + 2 * self.questions)

    @property
    def grammar(self) -> str:
        lines = r"\n".join(f"{number}:( [0-9]){{{self.questions}}}" for number in range(1, self.texts + 1))
        return f"start: /{lines}/"

    @property
    def wanted(self) -> str:
        return f"{self.texts} lines like '1:{' 0' * self.questions}', one for each text"


class Reader:
    """Each answer is stored by its question and text, so no text is read twice for one question."""

    def __init__(self, prompter: Prompter, seed: int = 0) -> None:
        self._prompter, self._cache = prompter, ReplyCache()
        wording = [prompter.templates.source(f"listing_reader/{part}") for part in ("system", "user")]
        self._author = digest(prompter.llm.identity, wording, seed)
        self.answers: dict[str, dict[str, int]] = defaultdict(dict)
        self.unread: set[str] = set()  # texts whose reply could not be used

    def read(self, questions: Sequence[str], *groups: Iterable[str]) -> None:
        """Texts of different `groups` never share a call."""
        batches = [batch for texts in groups for batch in self._batches(questions, texts)]
        replies = self._prompter.llm.ask([self._request(*batch) for batch in batches])
        for (asked, texts), reply in zip(batches, replies, strict=True):
            self.unread.update(() if reply.value else texts)
            for text, digits in zip(texts, reply.value or ["0" * len(asked)] * len(texts), strict=True):
                for question, digit in zip(asked, digits, strict=True):
                    self.answers[question][text] = int(digit)
                    if reply.value:
                        self._cache.put(self._key(question, text), Completion(text=digit))

    def estimate_usage(self, questions: Sequence[str], texts: Sequence[str]) -> UsageEstimate:
        if not (questions and texts):
            return UsageEstimate()
        return self._prompter.estimate_usage(self._request(questions, texts[:TEXTS_PER_CALL])) * calls_for(len(texts))

    def _batches(self, questions: Sequence[str], texts: Iterable[str]) -> list[tuple[Sequence[str], list[str]]]:
        wanting = defaultdict(list)
        for text in dict.fromkeys(texts):
            if asked := tuple(question for question in questions if not self._is_answered(question, text)):
                wanting[asked].append(text)
        return [
            (asked, own[first :: calls_for(len(own))])  # dealt out evenly, so that each call shows the whole range
            for asked, own in wanting.items()
            for first in range(calls_for(len(own)))
        ]

    def _is_answered(self, question: str, text: str) -> bool:
        if text not in self.answers[question] and (stored := self._cache.get(self._key(question, text))):
            self.answers[question][text] = int(stored.text)
        return text in self.answers[question]

    def _key(self, question: str, text: str) -> str:
        return digest(self._author, question, text)

    def _request(self, questions: Sequence[str], texts: Sequence[str]) -> Request[list[str]]:
        fields = {"questions": questions, "texts": [text[:TEXT_SHOWN] for text in texts]}
        return self._prompter.request(
            "listing_reader", "Reading the listing", Grades(len(texts), len(questions)), **fields
        )


def calls_for(texts: int) -> int:
    return math.ceil(texts / TEXTS_PER_CALL)


def first_question(about: str, series: Sequence[str]) -> str:
    names = listing(sorted(name[:60] for name in series), 12)
    where = f", where it matters most among {names}" * (len(series) > 1)
    return f"How much will this event raise {about[:500]}{where}?"
