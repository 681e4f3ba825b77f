"""The refiner: the proposer that has an LLM read the attempts, and draw or edit lessons."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Annotated, Any

from pydantic import BaseModel, Field

from agentsf.agents.lessons.search import Advice, Evidence
from agentsf.agents.lessons.wording import is_new, is_readable
from agentsf.agents.prompting import Prompter
from agentsf.core.method import UsageEstimate
from agentsf.llm.client import Request
from agentsf.llm.replies import Structured, short_text

# The schema asks for a few short lessons, since a small model would otherwise write none. Reading is more lenient.
Lesson = Annotated[str, Field(max_length=1000, json_schema_extra={"minLength": 30, "maxLength": 240})]
MOST_NEW = 3
_TRACES_SHOWN, _DISCARDED_SHOWN = 16, 24


class LessonReply(BaseModel):
    lessons: list[Lesson] = Field(json_schema_extra={"minItems": 1, "maxItems": MOST_NEW})
    done: bool = False

    def advice(self, evidence: Evidence) -> Advice:
        return Advice(self.lessons, self.done)


class Rewrite(BaseModel):
    number: int
    text: Lesson


class EditReply(LessonReply):
    rewrite: list[Rewrite] = Field(default=[], max_length=2)
    drop: list[int] = Field(default=[], max_length=2)

    def advice(self, evidence: Evidence) -> Advice:
        numbered = dict(enumerate(evidence.lessons, start=1))
        rewrite = {numbered[edit.number]: edit.text for edit in self.rewrite if edit.number in numbered}
        return Advice(self.lessons, self.done, rewrite, [numbered[n] for n in self.drop if n in numbered])


class CoachReply(EditReply):
    lessons: list[Annotated[str, short_text(300)]] = Field(json_schema_extra={"maxItems": MOST_NEW})


class Refiner:
    """It shows the LLM the traces of `Outcome`s. For attempts of another kind, a subclass writes the request."""

    def __init__(self, prompter: Prompter, standing: str = "") -> None:
        """`standing` is the agent's own prompt, without lessons."""
        self._prompter, self._standing = prompter, standing

    def advise(self, evidence: Sequence[Evidence]) -> list[Advice]:
        """An unreadable reply is no advice."""
        answers = self._prompter.llm.ask(list(map(self._request, evidence)))
        return [
            self._worth_trying(answer.value.advice(shown), shown) if answer.value else Advice(unreadable=True)
            for shown, answer in zip(evidence, answers, strict=True)
        ]

    def estimate_usage(self, evidence: Evidence) -> UsageEstimate:
        """For attempts like the one in `evidence`."""
        return self._prompter.estimate_usage(
            self._request(replace(evidence, attempts=[evidence.worst] * _TRACES_SHOWN))
        )

    def _request(self, evidence: Evidence) -> Request[Any]:
        fields = {
            "standing": self._standing,
            "edits": evidence.effects is not None,
            "count": len(evidence.attempts),
            "mean": fmean(attempt.error for attempt in evidence.attempts),
            "attempts": evidence.poorer(_TRACES_SHOWN),
        }
        return self._asking("coach", CoachReply, evidence, **fields)

    def _asking(self, folder: str, reply: type[LessonReply], evidence: Evidence, **fields: Any) -> Request[Any]:
        fields |= {"lessons": evidence.lessons, "discarded": evidence.discarded[-_DISCARDED_SHOWN:]}
        return self._prompter.request(folder, "Refining the prompt", Structured(reply), **fields)

    def _worth_trying(self, advice: Advice, evidence: Evidence) -> Advice:
        tried = [*evidence.lessons, *evidence.discarded]
        new = [lesson for lesson in advice.add if is_readable(lesson) and is_new(lesson, tried)]
        rewrite = {old: text for old, text in advice.rewrite.items() if is_readable(text)}
        return replace(advice, add=new[:MOST_NEW], rewrite=rewrite)
