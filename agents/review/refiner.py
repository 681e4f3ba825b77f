"""The reviewer's refiner: learns from which edits helped, and from the errors that none touched."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from agentsf.agents.evidence import Evidence
from agentsf.agents.parts import Retriever
from agentsf.agents.prompting import Prompter
from agentsf.agents.refiner import Advice, EditReply
from agentsf.agents.review.occasions import outcome_of
from agentsf.agents.review.reviewer import Reviewer
from agentsf.agents.review.tables import Tables
from agentsf.agents.task import Attempt, Briefing
from agentsf.core.method import UsageEstimate
from agentsf.llm.client import Request
from agentsf.llm.replies import Structured, short_text

_MOST_EDITS, _MOST_MISSES, _WHOLE_CASES, _MOST_DISCARDED = 60, 12, 3, 12


class RuleReply(BaseModel):
    name: Annotated[str, short_text(40)]
    on: Annotated[str, short_text(60)]


class CoachReply(EditReply):
    lessons: list[Annotated[str, short_text(300)]] = Field(json_schema_extra={"maxItems": 3})


class RulesReply(CoachReply):
    rules: list[RuleReply] = Field(default=[], json_schema_extra={"maxItems": 4})


class ReviewRefiner:
    """With `takes_rules` it may also name days that recur, which `optimize` tests with no further call."""

    def __init__(self, prompter: Prompter, reviewer: Reviewer, retriever: Retriever, takes_rules: bool = False) -> None:
        self._prompter, self._reviewer, self._retriever, self._takes_rules = prompter, reviewer, retriever, takes_rules

    def advise(self, evidence: Sequence[Evidence]) -> list[Advice]:
        """An unreadable reply is no advice."""
        replies = [answer.value for answer in self._prompter.llm.ask([self._request(shown) for shown in evidence])]
        return [
            replace(reply.advice(shown), rules={rule.name: rule.on for rule in getattr(reply, "rules", ())})
            if reply
            else Advice(unreadable=True)
            for shown, reply in zip(evidence, replies, strict=True)
        ]

    def estimate_usage(self, evidence: Evidence) -> UsageEstimate:
        seen = self._reviewer.estimate_usage(Briefing(evidence.worst.case.task))
        return replace(
            seen, tokens_in=(_WHOLE_CASES + 1) * seen.tokens_in, tokens_out=Structured(RulesReply).max_tokens
        )

    def _request(self, evidence: Evidence) -> Request[Any]:
        attempts = evidence.attempts
        worst = sorted(attempts, key=lambda attempt: -attempt.error)[:_WHOLE_CASES]
        recalled = self._retriever.recall([attempt.case.task for attempt in worst])
        misses = sorted((miss for attempt in attempts for miss in _misses(attempt)), reverse=True)
        return self._prompter.request(
            "review_refiner",
            "Refining the prompt",
            Structured(RulesReply if self._takes_rules else CoachReply),
            takes_rules=self._takes_rules,
            lessons=evidence.lessons,
            discarded=[lesson for lesson in evidence.effects or () if lesson not in evidence.lessons][
                -_MOST_DISCARDED:
            ],
            windows=len(attempts),
            edits=[line for attempt in attempts for line in _edits(attempt)][:_MOST_EDITS],
            misses=[line for _, line in misses[:_MOST_MISSES]],
            cases=[
                (self._reviewer.request(Briefing(attempt.case.task, memories)).user, _truth(attempt))
                for attempt, memories in zip(worst, recalled, strict=True)
            ],
        )


def _edits(attempt: Attempt) -> Iterator[str]:
    window = attempt.case.task.window
    for applied in attempt.forecast.edits:
        dates = Tables(window).dates(window.origin + applied.steps)
        yield f"{window.id!r}, {dates}, {applied.edit.cause} ({applied.edit.text!r}): {outcome_of(attempt, applied)}"


def _misses(attempt: Attempt) -> Iterator[tuple[float, str]]:
    """Its two worst steps that no edit touched."""
    task, truth = attempt.case.task, attempt.case.past.truth
    sizes = np.nan_to_num(np.abs(attempt.guess - attempt.truth)) * (attempt.forecast.mean == task.default)
    tables = Tables(task.window)
    for step in np.argsort(-sizes)[: min(2, np.count_nonzero(sizes))].tolist():
        numbers = f"{tables.number(truth[step])} against a forecast of {tables.number(task.default[step])}"
        yield float(sizes[step]), f"{task.window.id!r}, {tables.dates([task.window.origin + step])}: {numbers}"


def _truth(attempt: Attempt) -> str:
    window = attempt.case.task.window
    return Tables(window).block(window.origin, window.origin + window.horizon, attempt.case.past.truth)
