"""The forecaster: writes the next values from the context, the memories and its lessons."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agentsf.agents.prompting import Prompter
from agentsf.agents.task import Briefing, Task
from agentsf.core.arrays import Array, runs
from agentsf.core.method import Forecast, UsageEstimate
from agentsf.llm.client import Request
from agentsf.llm.replies import Numbers

_MOST_GAPS = 8


class Forecaster:
    """With `paper` it is shown only the context and the memories, under the paper's standing rules."""

    def __init__(self, prompter: Prompter, *, paper: bool = False) -> None:
        self._prompter, self._paper = prompter, paper

    def forecast(self, briefings: Sequence[Briefing]) -> list[Forecast]:
        answers = self._prompter.llm.ask([self.request(briefing) for briefing in briefings])
        return [
            briefing.task.unanswered(answer.fault)
            if answer.value is None
            else Forecast(briefing.task.in_units(answer.value))
            for briefing, answer in zip(briefings, answers, strict=True)
        ]

    def estimate_usage(self, briefing: Briefing) -> UsageEstimate:
        return self._prompter.estimate_usage(self.request(briefing))

    def request(self, briefing: Briefing) -> Request[Array]:
        task = briefing.task
        request = self._prompter.request(
            "forecaster",
            "Forecasting",
            Numbers(task.window.horizon),
            paper=self._paper,
            horizon=task.window.horizon,
            interval=task.window.calendar.label,
            lessons=briefing.lessons,
            memories=briefing.memories,
            context=task.context,
            clock=_clock(task),
            gaps=_gaps(task),
            cycle=_cycle(task),
            long_run=task.z_score(task.cycles.mean)[0],
            autocorrelation=task.cycles.autocorrelation(),
        )
        return replace(request, window=task.place)


def _clock(task: Task) -> str:
    """Where in the day, week or year the context ends. The year is left out, as a model may know what came next."""
    last = task.window.times[-1]
    if not isinstance(last, pd.Timestamp):
        return ""
    step = (task.window.future_times[-1] - last) / task.window.horizon
    if step < pd.Timedelta(hours=20):
        return f"on a {last.day_name()} at {last:%H:%M}"
    return f"on a {last.day_name()}" if step < pd.Timedelta(days=6) else f"in {last.month_name()}"


def _gaps(task: Task) -> list[tuple[int, int]]:
    """The latest runs of filled values, as positions in the context from 1."""
    return runs(np.flatnonzero(np.isnan(task.window.values[-task.rows :])) + 1)[-_MOST_GAPS:]


def _cycle(task: Task) -> dict[str, Any] | None:
    cycles = task.cycles
    if cycles.length == 1:
        return None
    backs = [back for back in sorted({1, 2, cycles.week}) if back <= cycles.count]
    return {
        "length": cycles.length,
        "count": cycles.count,
        "week": cycles.week,
        "average": task.z_score(cycles.average),
        "earlier": {back: task.z_score(cycles.earlier(back)[: back * cycles.length + 1]) for back in backs},
    }
