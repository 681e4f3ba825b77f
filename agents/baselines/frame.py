"""What the baselines share: how a window becomes requests, and their answers a forecast."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from agentsf.agents.prompting import Prompter
from agentsf.agents.task import Task
from agentsf.core.arrays import Array
from agentsf.core.method import Forecast, History, UsageEstimate
from agentsf.core.options.baselines import BaselineOptions
from agentsf.core.series import Window
from agentsf.llm.client import Answer, Request
from agentsf.llm.replies import Numbers

DECIMALS = 3

Answers = Sequence[Answer[Any]]


@dataclass(frozen=True)
class Question:
    """One window's requests. `read` turns their answers into a forecast in the data's units."""

    requests: Sequence[Request[Any]]
    read: Callable[[Answers], Forecast]


@dataclass(frozen=True)
class Frame:
    prompter: Prompter
    history: History
    options: BaselineOptions

    def question(
        self,
        task: Task,
        folder: str,
        *,
        shape: Numbers | None = None,
        in_units: Callable[[Array], Array] | None = None,
        **fields: Any,
    ) -> Question:
        """One request for an array. Unless `in_units` says otherwise, the array is z-scored like the context."""

        def read(answers: Answers) -> Forecast:
            (answer,) = answers
            if answer.value is None:
                return task.unanswered(answer.fault)
            return Forecast((in_units or task.in_units)(answer.value))

        window = task.window
        common = {
            "horizon": window.horizon,
            "interval": window.calendar.label,
            "description": self.history.description,
            "target": self.target_of(window),
            "context": task.context,
        }
        shape = shape or Numbers(window.horizon, DECIMALS)
        request = self.prompter.request(f"baselines/{folder}", "Forecasting", shape, **common | fields)
        return Question([replace(request, window=task.place)], read)

    def ask(self, questions: Sequence[Question]) -> list[Answers]:
        """All in one batch."""
        answers = iter(self.prompter.llm.ask([request for question in questions for request in question.requests]))
        return [[next(answers) for _ in question.requests] for question in questions]

    def estimate_usage(self, question: Question) -> UsageEstimate:
        return sum(map(self.prompter.estimate_usage, question.requests), UsageEstimate())

    def target_of(self, window: Window) -> str:
        """The column's name. Where several columns are forecast, each is a series named after it."""
        return window.id if self.history.target in self._training_rows else self.history.target

    def training_values(self, window: Window) -> Array:
        """The training part of the window's series, as far as it lies before the window's origin."""
        return window.filled[: self._training_rows.get(window.id)]

    @cached_property
    def _training_rows(self) -> dict[str, int]:
        return {series.id: self.history.training_rows or len(series) for series in self.history.series}
