"""The forecaster for a small model, which cannot follow instructions but can carry digits on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from agentsf.agents.prompting import Prompter
from agentsf.agents.task import Briefing
from agentsf.core.arrays import Array
from agentsf.core.method import Forecast, UsageEstimate
from agentsf.llm.client import Request
from agentsf.llm.replies import Digits

# The context spans these, so three digits leave its whole range free on either side.
_LOW, _HIGH = 400, 700
_LEAD_IN = 16  # values of a memory's segment before its future


@dataclass(frozen=True)
class _ThreeDigits(Digits):
    @property
    def grammar(self) -> str:
        return f"start: /([1-9][0-9][0-9],){{{self.count}}}/"


class Continuer:
    """Its prompt is a line of digits for each memory, and then the context's, which the reply continues."""

    def __init__(self, prompter: Prompter) -> None:
        self._prompter = prompter

    def forecast(self, briefings: Sequence[Briefing]) -> list[Forecast]:
        forecasts = []
        for briefing, answer in zip(briefings, self._prompter.llm.ask(list(map(self.request, briefings))), strict=True):
            task, codes = briefing.task, (answer.value or "").split(",")[:-1]
            if len(codes) == task.window.horizon:
                scores = task.context.min() + (np.array(codes, float) - _LOW) * _step(task.context)
                forecasts.append(Forecast(task.in_units(scores)))
            else:
                forecasts.append(task.unanswered(answer.fault or "it is cut off"))
        return forecasts

    def estimate_usage(self, briefing: Briefing) -> UsageEstimate:
        return self._prompter.estimate_usage(self.request(briefing))

    def request(self, briefing: Briefing) -> Request[str]:
        task, horizon = briefing.task, briefing.task.window.horizon
        memories = [np.concatenate([memory.segment[-_LEAD_IN:], memory.future]) for memory in briefing.memories]
        request = self._prompter.request(
            "continuer",
            "Forecasting",
            _ThreeDigits(horizon, 4 * horizon),
            lessons=briefing.lessons,
            memories=[_digits(memory, task.context) for memory in reversed(memories)],
            context=_digits(task.context, task.context),
        )
        return replace(request, window=task.place)


def _step(context: Array) -> float:
    """A flat context has none, and stays flat."""
    return float(np.ptp(context)) / (_HIGH - _LOW)


def _digits(scores: Array, context: Array) -> str:
    codes = np.clip(_LOW + (scores - context.min()) / (_step(context) or 1), 100, 999)
    return "".join(f"{code:.0f}," for code in codes)
