"""The forecaster: writes the next values from the context, the memories and its lessons."""

from collections.abc import Sequence
from dataclasses import replace

from agentsf.agents.prompting import Prompter
from agentsf.agents.task import Briefing
from agentsf.core.arrays import Array
from agentsf.core.method import Forecast, UsageEstimate
from agentsf.llm.client import Request
from agentsf.llm.replies import Numbers


class Forecaster:
    def __init__(self, prompter: Prompter) -> None:
        self._prompter = prompter

    def forecast(self, briefings: Sequence[Briefing]) -> list[Forecast]:
        answers = self._prompter.llm.ask([self._request(briefing) for briefing in briefings])
        return [
            briefing.task.unanswered(answer.fault)
            if answer.value is None
            else Forecast(briefing.task.in_units(answer.value))
            for briefing, answer in zip(briefings, answers, strict=True)
        ]

    def estimate_usage(self, briefing: Briefing) -> UsageEstimate:
        return self._prompter.estimate_usage(self._request(briefing))

    def _request(self, briefing: Briefing) -> Request[Array]:
        task = briefing.task
        request = self._prompter.request(
            "forecaster",
            "Forecasting",
            Numbers(task.window.horizon),
            horizon=task.window.horizon,
            interval=task.window.calendar.label,
            lessons=briefing.lessons,
            memories=briefing.memories,
            context=task.context,
        )
        return replace(request, window=task.place)
