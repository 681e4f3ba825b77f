"""Reads notes with an LLM. Each note has a call of its own, so that its words reach no other note's reading."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, Field

from agentsf.agents.prompting import Prompter
from agentsf.core.events import Effect
from agentsf.core.method import UsageEstimate
from agentsf.llm.client import Request
from agentsf.llm.replies import Structured

Topic = Literal[
    "closure",
    "opening hours",
    "promotion",
    "advertising",
    "price change",
    "out of stock",
    "holiday",
    "local event",
    "weather",
    "outage",
    "strike",
    "competitor",
    "other",
]

# Notes whose meaning for a shop's sales is plain. A model must read them before its readings count.
CHECKS = {
    "Shut all day for stocktaking": "zero",
    "The tills were off and we did not open": "zero",
    "No trading: the street is sealed off": "zero",
    "Everything half price": "up",
    "Our TV advert airs and should bring crowds": "up",
    "The rival next door is closed, so their customers come to us": "up",
    "Roadworks will keep many customers away": "down",
    "Open only in the morning": "down",
    "Best-selling lines are sold out": "down",
    "The accountant changed her phone number": "none",
    "Closure called off: trading as usual": "none",
    "Report template updated": "none",
}
PASS_MARK = len(CHECKS) - 1


class Reading(BaseModel):
    topic: Topic
    direction: Literal["zero", "down", "none", "up"]
    percent: int = Field(ge=0, le=500)

    @property
    def effect(self) -> Effect:
        sizes = {"zero": -100, "down": -min(self.percent, 100), "none": 0, "up": self.percent}
        return Effect("share", sizes[self.direction] / 100)

    @property
    def meaning(self) -> tuple[str, str] | None:
        """What notes that mean the same have in common."""
        return None if self.topic == "other" or self.direction == "none" else (self.topic, self.direction)


class Mention(BaseModel):
    what: str = Field(min_length=1, max_length=80)
    start: date
    end: date
    series: str = Field("", max_length=60)


class Mentions(BaseModel):
    events: list[Mention] = Field(max_length=6)


class NoteReader:
    def __init__(self, prompter: Prompter, quantity: str) -> None:
        self._prompter, self._quantity = prompter, quantity
        self.score: tuple[int, int, int] | None = None  # the checks that it got right, was given and needed
        self.readings: dict[str, Reading | None] = {}
        self._mentions: dict[tuple[str, date], Sequence[Mention]] = {}

    @cached_property
    def trusted(self) -> bool:
        """Whether the model read the checks rightly. `score` then says how it did."""
        answers = self._prompter.llm.ask([self.request(note, "a shop's sales") for note in CHECKS])
        read = [answer.value and answer.value.direction for answer in answers]
        score = sum(one == right for one, right in zip(read, CHECKS.values(), strict=True))
        self.score = score, len(CHECKS), PASS_MARK
        return score >= PASS_MARK

    def estimate_usage(self, notes: Iterable[str]) -> UsageEstimate:
        return sum((self._prompter.estimate_usage(self.request(note)) for note in (*CHECKS, *notes)), UsageEstimate())

    def request(self, note: str, quantity: str = "") -> Request[Reading]:
        fields = {"note": note, "quantity": quantity or self._quantity}
        return self._prompter.request("note_reader", "Reading notes", Structured(Reading), **fields)

    def read(self, notes: Iterable[str]) -> None:
        """Add to `readings`. None stands for a reply that failed its checks."""
        new = [note for note in dict.fromkeys(notes) if note not in self.readings]
        for note, answer in zip(new, self._prompter.llm.ask(list(map(self.request, new))), strict=True):
            self.readings[note] = answer.value

    def mentions(self, text: str, today: date) -> Sequence[Mention]:
        """The dated events in free text."""
        if (text, today) not in self._mentions:
            day = f"{today:%A}, {today.isoformat()}"
            request = self._prompter.request(
                "note_dates", "Dating the note", Structured(Mentions), note=text, today=day
            )
            found = self._prompter.llm.ask([request])[0].value
            self._mentions[text, today] = [one for one in found.events if one.start <= one.end] if found else []
        return self._mentions[text, today]
