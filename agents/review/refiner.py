"""The reviewer's refiner: learns from which edits helped, and from the errors that none touched."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from agentsf.agents.lessons.refiner import CoachReply, Refiner
from agentsf.agents.lessons.search import Advice, Evidence
from agentsf.agents.prompting import Prompter
from agentsf.agents.refiner import Seen
from agentsf.agents.review.precedents import outcome_of
from agentsf.agents.review.tables import Tables
from agentsf.agents.task import Attempt
from agentsf.core.method import UsageEstimate
from agentsf.llm.client import Request
from agentsf.llm.replies import Structured, short_text

_MOST_EDITS, _MOST_MISSES, _WHOLE_CASES = 60, 12, 3


class RuleReply(BaseModel):
    name: Annotated[str, short_text(40)]
    on: Annotated[str, short_text(60)]


class RulesReply(CoachReply):
    rules: list[RuleReply] = Field(default=[], json_schema_extra={"maxItems": 4})

    def advice(self, evidence: Evidence) -> Advice:
        return replace(super().advice(evidence), rules={rule.name: rule.on for rule in self.rules})


class ReviewRefiner(Refiner):
    """With `takes_rules` it may also name days that recur, which `optimize` tests with no further call."""

    def __init__(self, prompter: Prompter, seen: Seen, takes_rules: bool = False) -> None:
        super().__init__(prompter)
        self._seen, self._takes_rules = seen, takes_rules

    def usage_beside(self, evidence: Evidence, seen: Request[Any]) -> UsageEstimate:
        """`seen` is a typical request of the reviewer."""
        tokens = (_WHOLE_CASES + 1) * self._prompter.estimate_usage(seen).tokens_in
        return UsageEstimate(1, tokens, Structured(RulesReply).max_tokens)

    def _request(self, evidence: Evidence) -> Request[Any]:
        attempts = evidence.attempts
        worst = sorted(attempts, key=lambda attempt: -attempt.error)[:_WHOLE_CASES]
        misses = sorted((miss for attempt in attempts for miss in _misses(attempt)), reverse=True)
        return self._asking(
            "review_refiner",
            RulesReply if self._takes_rules else CoachReply,
            evidence,
            takes_rules=self._takes_rules,
            windows=len(attempts),
            edits=[line for attempt in attempts for line in _edits(attempt)][:_MOST_EDITS],
            misses=[line for _, line in misses[:_MOST_MISSES]],
            cases=[(self._seen(attempt.case.task).user, _truth(attempt)) for attempt in worst],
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
