"""The refiner: compares forecasts with what happened, and draws or edits lessons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from agentsf.agents.evidence import Evidence, bias_by_step, other_variables, shared_faults, text_plot
from agentsf.agents.prompting import Prompter
from agentsf.core.method import UsageEstimate
from agentsf.llm.client import Request
from agentsf.llm.replies import Structured

# The schema asks for a few short lessons, since a small model would otherwise write none. Reading is more lenient.
Lesson = Annotated[str, Field(max_length=1000, json_schema_extra={"minLength": 30, "maxLength": 240})]
_MOST_NEW = 3

_DISCARDED_SHOWN = 12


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


class Refiner:
    def __init__(self, prompter: Prompter, *, multivariate: bool = False) -> None:
        self._prompter, self._multivariate = prompter, multivariate

    def advise(self, evidence: Sequence[Evidence]) -> list[Advice]:
        """An unreadable reply is no advice."""
        answers = self._prompter.llm.ask([self._request(shown) for shown in evidence])
        return [
            a.value.advice(shown) if a.value else Advice(unreadable=True)
            for shown, a in zip(evidence, answers, strict=True)
        ]

    def estimate_usage(self, evidence: Evidence) -> UsageEstimate:
        return self._prompter.estimate_usage(self._request(evidence))

    def _request(self, evidence: Evidence) -> Request[Any]:
        worst = evidence.worst
        fields = {
            "lessons": evidence.lessons,
            "last_value": worst.case.task.context[-1],
            "truth": worst.truth,
            "forecast": worst.guess,
            "error": np.nanmean(np.abs(worst.guess - worst.truth)),
            "truth_deviation": np.nanstd(worst.truth),
            "forecast_deviation": worst.guess.std(),
            "plot": text_plot(truth=worst.truth, forecast=worst.guess),
            "others": other_variables(worst) if self._multivariate else {},
        }
        if evidence.effects is None:
            return self._prompter.request("refiner", "Refining the prompt", Structured(LessonReply), **fields)
        fields |= {
            "effects": evidence.effects,
            "discarded": [lesson for lesson in evidence.effects if lesson not in evidence.lessons][-_DISCARDED_SHOWN:],
            "windows": len(evidence.attempts),
            "bias": bias_by_step(evidence.attempts),
            "faults": shared_faults(evidence.attempts),
        }
        return self._prompter.request("editor", "Refining the prompt", Structured(EditReply), **fields)
