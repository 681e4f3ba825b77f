"""The refiner: compares forecasts with what happened, and draws lessons."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from agentsf.agents.evidence import Evidence, other_variables, text_plot
from agentsf.agents.prompting import Prompter
from agentsf.core.method import Demand
from agentsf.llm.client import Request
from agentsf.llm.replies import Structured

Lesson = Annotated[str, Field(max_length=240)]


@dataclass(frozen=True)
class Advice:
    add: Sequence[str] = ()
    done: bool = False


class LessonReply(BaseModel):
    lessons: list[Lesson] = Field(max_length=3)
    done: bool = False


class Refiner:
    def __init__(self, prompter: Prompter, *, multivariate: bool = False) -> None:
        self._prompter, self._multivariate = prompter, multivariate

    def advise(self, evidence: Sequence[Evidence]) -> list[Advice]:
        """An unreadable reply is no advice."""
        answers = self._prompter.llm.ask([self._request(one) for one in evidence])
        return [Advice(answer.value.lessons, answer.value.done) if answer.value else Advice() for answer in answers]

    def demand(self, evidence: Evidence) -> Demand:
        return self._prompter.demand(self._request(evidence))

    def _request(self, evidence: Evidence) -> Request[Any]:
        worst = evidence.worst
        return self._prompter.request(
            "refiner",
            "Refining the prompt",
            Structured(LessonReply),
            lessons=evidence.lessons,
            last_value=worst.case.task.context[-1],
            truth=worst.truth,
            forecast=worst.guess,
            error=np.nanmean(np.abs(worst.guess - worst.truth)),
            truth_deviation=np.nanstd(worst.truth),
            forecast_deviation=worst.guess.std(),
            plot=text_plot(truth=worst.truth, forecast=worst.guess),
            others=other_variables(worst) if self._multivariate else {},
        )
