"""What the agents hand one another. Values shown to an LLM are z-scored by the window's own context."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agentsf.agents.cycles import Cycles
from agentsf.agents.lessons.adapter import Lessons
from agentsf.core.arrays import Array, centre_and_scale
from agentsf.core.edits import Applied
from agentsf.core.method import Forecast
from agentsf.core.own_metric import OwnMetric
from agentsf.core.past import PastWindow
from agentsf.core.series import Window
from agentsf.runs.trace import span


@dataclass(frozen=True, eq=False)
class Task:
    """One window to forecast. With an `anchor`, the job is to review that forecast."""

    window: Window
    rows: int
    anchor: Array | None = None
    edits: Sequence[Applied] = ()  # those that the anchor already holds
    metric: OwnMetric | None = None  # what a forecast of it is judged by, if the user chose

    @cached_property
    def cycles(self) -> Cycles:
        return Cycles(self.window)

    @cached_property
    def context(self) -> Array:
        return self.z_score(self.window.filled[-self.rows :])

    @property
    def place(self) -> tuple[str, int]:
        """Which window this is, for the trace."""
        return self.window.id, self.window.origin

    @property
    def default(self) -> Array:
        """What stands in when the LLM gives nothing readable."""
        return np.full(self.window.horizon, self.window.filled[-1]) if self.anchor is None else self.anchor

    def unanswered(self, fault: str) -> Forecast:
        return Forecast(self.default, fallback=f"unreadable reply: {fault}")

    def z_score(self, values: Array) -> Array:
        centre, scale = self._units
        return (values - centre) / scale

    def in_units(self, scores: Array) -> Array:
        centre, scale = self._units
        return centre + scale * scores

    @cached_property
    def _units(self) -> tuple[Array, Array]:
        return centre_and_scale(self.window.filled[-self.rows :])


@dataclass(frozen=True, eq=False)
class Case:
    """A task from the past, with what then happened."""

    task: Task
    past: PastWindow


@dataclass(frozen=True, eq=False)
class Memory:
    """A past segment that resembles a task's context, with what followed it."""

    start: int  # the segment's first row
    score: float
    segment: Array
    future: Array
    description: str


def trace_recall(task: Task, memories: tuple[Memory, ...]) -> tuple[Memory, ...]:
    """Put a retrieval on the run's trace, in the form that the viewer draws."""
    sought = {"context": task.context.round(3)} if task.anchor is None else {"recalls": "occasions"}
    asked = {"series": task.window.id, "origin": task.window.origin, **sought}
    with span("retrieve", "retrieval", asked, window=task.place) as current:
        current.outputs = {"memories": memories}
    return memories


@dataclass(frozen=True, eq=False)
class Briefing:
    """All that one forecasting prompt is made from."""

    task: Task
    memories: tuple[Memory, ...] = ()
    lessons: Lessons = ()


@dataclass(frozen=True, eq=False)
class Attempt:
    """A forecast of a case, beside its truth."""

    case: Case
    forecast: Forecast

    @property
    def fault(self) -> str:
        return self.forecast.fallback

    @cached_property
    def truth(self) -> Array:
        return self.case.task.z_score(self.case.past.truth)

    @cached_property
    def guess(self) -> Array:
        return self.case.task.z_score(self.forecast.mean)

    @cached_property
    def error(self) -> float:
        """The user's metric, or MAE in context deviations. It doubles for a fallback, so garbling gains nothing."""
        if metric := self.case.task.metric:
            error = metric.of(self.case.past.truth, self.forecast.mean)
        else:
            error = float(np.nanmean(np.abs(self.guess - self.truth)))
        return error * (2 if self.forecast.fallback else 1)
