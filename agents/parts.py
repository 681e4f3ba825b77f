"""What each of RAGPOT's agents must do, so that a user's own can take its place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from agentsf.agents.evidence import Evidence
from agentsf.agents.lessons.search import LessonPolicy
from agentsf.agents.refiner import Advice
from agentsf.agents.task import Briefing, Memory, Task
from agentsf.core.method import Forecast


class Retriever(Protocol):
    def recall(self, tasks: Sequence[Task]) -> list[tuple[Memory, ...]]: ...


class Forecaster(Protocol):
    def forecast(self, briefings: Sequence[Briefing]) -> list[Forecast]: ...


class Refiner(Protocol):
    def advise(self, evidence: Sequence[Evidence]) -> list[Advice]: ...


@dataclass(frozen=True, kw_only=True)
class Parts:
    """Replacements for the built-in agents and lesson policy."""

    retriever: Retriever | None = None
    forecaster: Forecaster | None = None
    refiner: Refiner | None = None
    policy: LessonPolicy | None = None


@dataclass(frozen=True, kw_only=True)
class Agents:
    """The three agents and the lesson policy that a graph works with."""

    retriever: Retriever
    forecaster: Forecaster
    refiner: Refiner
    policy: LessonPolicy

    def close(self) -> None:
        """Let another process open the memories. The next recall opens them again."""
        if hasattr(self.retriever, "close"):
            self.retriever.close()
