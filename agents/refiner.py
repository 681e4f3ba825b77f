"""The refiner: compares forecasts with what happened, and draws or edits lessons."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from agentsf.agents.evidence import Evidence, bias_by_step, other_variables, shared_faults, text_plot
from agentsf.agents.lessons.conditions import CONDITIONS
from agentsf.agents.lessons.rules import ACTIONS, prose, rule_of
from agentsf.agents.lessons.wording import is_new, is_readable
from agentsf.agents.prompting import Prompter
from agentsf.agents.task import Attempt, Task
from agentsf.core.method import UsageEstimate
from agentsf.llm.client import Request
from agentsf.llm.replies import Structured

# The schema asks for a few short lessons, since a small model would otherwise write none. Reading is more lenient.
Lesson = Annotated[str, Field(max_length=1000, json_schema_extra={"minLength": 30, "maxLength": 240})]
_MOST_NEW = 3

_DISCARDED_SHOWN, _CASES_SHOWN = 24, 2
_USUAL_SCORE = "the mean absolute error"


@dataclass(frozen=True)
class Advice:
    """The changes to the lessons that the refiner proposes."""

    add: Sequence[str] = ()
    done: bool = False
    rewrite: Mapping[str, str] = field(default_factory=dict)  # old wording to new
    drop: Sequence[str] = ()
    rules: Mapping[str, str] = field(default_factory=dict)  # days that recur, by name, as a notes file's `on`
    unreadable: bool = False


class LessonReply(BaseModel):
    lessons: list[Lesson] = Field(json_schema_extra={"minItems": 1, "maxItems": _MOST_NEW})
    done: bool = False

    def advice(self, evidence: Evidence) -> Advice:
        return Advice(self.lessons[:_MOST_NEW], self.done)


class Rewrite(BaseModel):
    number: int
    text: Lesson


class EditReply(LessonReply):
    rewrite: list[Rewrite] = Field(default=[], max_length=2)
    drop: list[int] = Field(default=[], max_length=2)

    def advice(self, evidence: Evidence) -> Advice:
        numbered = dict(enumerate(evidence.lessons, start=1))
        rewrite = {numbered[edit.number]: edit.text for edit in self.rewrite if edit.number in numbered}
        return Advice(self.lessons[:_MOST_NEW], self.done, rewrite, [numbered[n] for n in self.drop if n in numbered])


class OpenLessonReply(LessonReply):
    lessons: list[Lesson] = Field(json_schema_extra={"maxItems": 2 * _MOST_NEW})


class OpenEditReply(EditReply):
    lessons: list[Lesson] = Field(json_schema_extra={"maxItems": 2 * _MOST_NEW})


class Refiner:
    """`prompts` gives the forecaster's requests for some tasks. Without it, as in the paper, it sees one outcome."""

    def __init__(
        self,
        prompter: Prompter,
        prompts: Callable[[Sequence[Task]], list[Request[Any]]] | None = None,
        *,
        multivariate: bool = False,
    ) -> None:
        self._prompter, self._prompts, self._multivariate = prompter, prompts, multivariate

    def advise(self, evidence: Sequence[Evidence]) -> list[Advice]:
        """An unreadable reply is no advice."""
        chosen = [self._shown(one) for one in evidence]
        seen = iter(self._prompts([a.case.task for attempts in chosen for a in attempts]) if self._prompts else ())
        requests = [
            self._request(one, list(islice(seen, len(some)))) for one, some in zip(evidence, chosen, strict=True)
        ]
        answers = self._prompter.llm.ask(requests)
        return [
            _usable(a.value, one) if a.value else Advice(unreadable=True)
            for one, a in zip(evidence, answers, strict=True)
        ]

    def estimate_usage(self, evidence: Evidence, seen: Request[Any]) -> UsageEstimate:
        """`seen` is a typical request of the forecaster."""
        evidence = replace(evidence, attempts=[evidence.worst] * _CASES_SHOWN)
        return self._prompter.estimate_usage(self._request(evidence, [seen] * _CASES_SHOWN if self._prompts else []))

    def _shown(self, evidence: Evidence) -> list[Attempt]:
        return evidence.poorer(_CASES_SHOWN) if self._prompts else [evidence.worst]

    def _request(self, evidence: Evidence, seen: Sequence[Request[Any]]) -> Request[Any]:
        (first, *others), paper = self._shown(evidence), self._prompts is None
        metric = first.case.task.metric
        fields = {
            "paper": paper,
            "lessons": evidence.lessons,
            "score": f"{metric.name}, in the data's units. {metric.about}".rstrip(". ") if metric else _USUAL_SCORE,
            "conditions": {name: condition.meaning for name, condition in CONDITIONS.items()},
            "actions": [] if evidence.rules is None else [action.sentence for action in ACTIONS],
            "standing": seen[0].system if seen else "",
            "prompt": seen[0].user if seen else "",
            "cases": list(map(_whole_case, others, seen[1:])),
            "last_value": first.case.task.context[-1],
            "truth": first.truth,
            "forecast": first.guess,
            "error": np.nanmean(np.abs(first.guess - first.truth)),
            "truth_deviation": np.nanstd(first.truth),
            "forecast_deviation": first.guess.std(),
            "plot": text_plot(truth=first.truth, forecast=first.guess),
            "others": other_variables(first) if self._multivariate else {},
        }
        if evidence.effects is None:
            reply = LessonReply if paper else OpenLessonReply
            return self._prompter.request("refiner", "Refining the prompt", Structured(reply), **fields)
        fields |= {
            "effects": evidence.effects,
            "rules": evidence.rules,
            "discarded": [lesson for lesson in evidence.effects if lesson not in evidence.lessons][-_DISCARDED_SHOWN:],
            "windows": len(evidence.attempts),
            "bias": bias_by_step(evidence.attempts),
            "faults": shared_faults(evidence.attempts),
        }
        return self._prompter.request("editor", "Refining the prompt", Structured(OpenEditReply), **fields)


def _whole_case(attempt: Attempt, seen: Request[Any]) -> dict[str, Any]:
    held = [name for name, condition in CONDITIONS.items() if condition.holds(attempt.case.task)]
    outcome = {"forecast": attempt.guess, "truth": attempt.truth, "error": attempt.error}
    return {"prompt": seen.user, "conditions": held, **outcome}


def _usable(reply: LessonReply, evidence: Evidence) -> Advice:
    """Without the lessons that are not worth a trial. Rules cost none, so they do not count toward the limit."""
    tried = [*evidence.lessons, *(evidence.effects or ())]
    new = [lesson for lesson in prose(tuple(reply.lessons)) if is_readable(lesson) and is_new(lesson, tried)]
    advice, rules = reply.advice(evidence), [lesson for lesson in reply.lessons if rule_of(lesson)]
    rewrite = {old: text for old, text in advice.rewrite.items() if is_readable(text)}
    return replace(advice, add=[*new[:_MOST_NEW], *rules[:_MOST_NEW]], rewrite=rewrite)
