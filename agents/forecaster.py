"""The forecaster: writes the next values from the context, the memories and its lessons."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agentsf.agents.prompting import Prompter
from agentsf.agents.task import Briefing, Task
from agentsf.core.arrays import Array
from agentsf.core.method import Forecast, UsageEstimate
from agentsf.llm.client import Request
from agentsf.llm.replies import Numbers

_MOST_NOTES = 10
_NOTE_CHARACTERS = 200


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
        tools = [task.z_score(values) for values in task.tools.values()]
        request = self._prompter.request(
            "forecaster",
            "Forecasting",
            Numbers(task.window.horizon),
            horizon=task.window.horizon,
            interval=task.window.calendar.label,
            lessons=briefing.lessons,
            memories=briefing.memories,
            context=task.context,
            anchor=None if task.anchor is None else task.z_score(task.anchor),
            disagreement=np.ptp(tools, axis=0) if len(tools) > 1 else None,
            notes=[] if task.anchor is None else _notes(task),  # only the hybrid limits what a note can do
        )
        return replace(request, window=task.place)


def _notes(task: Task) -> list[dict[str, int | str]]:
    """The events that touch the forecast, by step."""
    origin, horizon = task.window.origin, task.window.horizon
    ahead = [e for e in task.window.events if e.rows and e.rows[-1] >= origin and e.rows[0] < origin + horizon]
    return [
        {
            "text": " ".join(event.text.split())[:_NOTE_CHARACTERS],
            "first": max(event.rows[0] - origin, 0) + 1,
            "last": min(event.rows[-1] - origin + 1, horizon),
        }
        for event in ahead[:_MOST_NOTES]
    ]
