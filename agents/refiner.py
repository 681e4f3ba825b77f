"""RAGPOT's refiner, which sets forecasts beside what happened."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from agentsf.agents.conditions import CONDITIONS
from agentsf.agents.corrections import ACTIONS, correction_of, prose
from agentsf.agents.evidence import other_variables, overview, text_plot
from agentsf.agents.lessons.refiner import MOST_NEW, EditReply, Lesson, LessonReply, Refiner
from agentsf.agents.lessons.search import Advice, Evidence
from agentsf.agents.prompting import Prompter
from agentsf.agents.task import Attempt, Task
from agentsf.core.method import UsageEstimate
from agentsf.llm.client import Request

_CASES_SHOWN = 2
_USUAL_SCORE = "the mean absolute error"

Seen = Callable[[Task], Request[Any]]  # what the forecaster is sent for a task, but for its lessons


class OpenLessonReply(LessonReply):
    lessons: list[Lesson] = Field(json_schema_extra={"maxItems": 2 * MOST_NEW})


class OpenEditReply(EditReply):
    lessons: list[Lesson] = Field(json_schema_extra={"maxItems": 2 * MOST_NEW})


class ForecastRefiner(Refiner):
    """Without `seen`, as in the paper, it is shown one outcome."""

    def __init__(self, prompter: Prompter, seen: Seen | None = None, *, multivariate: bool = False) -> None:
        super().__init__(prompter)
        self._seen, self._multivariate = seen, multivariate

    def usage_beside(self, evidence: Evidence, seen: Request[Any]) -> UsageEstimate:
        """`seen` is a typical request of the forecaster, so that no memory is recalled for an estimate."""
        typical = ForecastRefiner(self._prompter, self._seen and (lambda _: seen), multivariate=self._multivariate)
        return typical.estimate_usage(evidence)

    def _request(self, evidence: Evidence) -> Request[Any]:
        first, *others = evidence.poorer(_CASES_SHOWN) if self._seen else [evidence.worst]
        seen = [self._seen(attempt.case.task) for attempt in (first, *others)] if self._seen else []
        metric = first.case.task.metric
        fields = {
            "paper": not seen,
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
            return self._asking("refiner", OpenLessonReply if seen else LessonReply, evidence, **fields)
        return self._asking("editor", OpenEditReply, evidence, **fields, **overview(evidence))

    def _worth_trying(self, advice: Advice, evidence: Evidence) -> Advice:
        """Corrections cost no call, so they do not count toward the limit."""
        worded = super()._worth_trying(replace(advice, add=prose(tuple(advice.add))), evidence)
        return replace(worded, add=[*worded.add, *list(filter(correction_of, advice.add))[:MOST_NEW]])


def _whole_case(attempt: Attempt, seen: Request[Any]) -> dict[str, Any]:
    held = [name for name, condition in CONDITIONS.items() if condition.holds(attempt.case.task)]
    outcome = {"forecast": attempt.guess, "truth": attempt.truth, "error": attempt.error}
    return {"prompt": seen.user, "conditions": held, **outcome}
