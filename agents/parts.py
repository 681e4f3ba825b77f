"""What each of RAGPOT's agents must do, so that a user's own can take its place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from agentsf.agents.lessons.search import LessonPolicy, Proposer
from agentsf.agents.task import Briefing, Memory, Task
from agentsf.core.method import Forecast


class Retriever(Protocol):
    def recall(self, tasks: Sequence[Task]) -> list[tuple[Memory, ...]]: ...


class Forecasting(Protocol):
    def forecast(self, briefings: Sequence[Briefing]) -> list[Forecast]: ...


@dataclass(frozen=True, kw_only=True)
class Parts:
    """Replacements for the built-in agents and lesson policy."""

    retriever: Retriever | None = None
    forecaster: Forecasting | None = None
    refiner: Proposer | None = None
    policy: LessonPolicy | None = None
