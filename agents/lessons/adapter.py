"""What the learning loop needs of an agent. The loop knows nothing else of it, or of its cases."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

Lessons = tuple[str, ...]  # a candidate: each is a sentence for a prompt, or a rule that code applies
Memories = list[dict[str, Any]]


class Order(NamedTuple):
    """All that an agent gets for one reply."""

    task: Any
    memories: Memories
    lessons: Lessons


class Judged(Protocol):
    """A reply beside its case's truth. It may hold whatever else its proposer is to see."""

    @property
    def error(self) -> float:
        """The loss, which is 0 or more."""

    @property
    def fault(self) -> str:
        """Why the reply could not be used, if it could not."""


@dataclass(frozen=True)
class Outcome:
    """A judged reply, with a trace in words for the refiner."""

    error: float
    trace: str
    fault: str = ""


class Adapter(ABC):
    """Runs lists of lessons on cases. Memories and replies are plain data, since a checkpoint holds them."""

    asks_llm = True  # whether a reply or a proposal counts as a call

    @abstractmethod
    def run(self, orders: Sequence[Order]) -> list[Any]:
        """A reply to each."""

    @abstractmethod
    def judge(self, case: Any, reply: Any) -> Judged: ...

    def calls(self, trials: Sequence[tuple[Lessons, Any]], paid: Collection[tuple[Lessons, Any]]) -> int:
        """What it takes to run these lessons on these cases, after those that have been `paid` for."""
        return len(trials) * self.asks_llm

    def task(self, case: Any) -> Any:
        """What the agent may see of a case."""
        return case

    def recall(self, tasks: Sequence[Any]) -> list[Memories]:
        return [[] for _ in tasks]

    def applying(self, lessons: Lessons, task: Any) -> Lessons:
        """Those that bear on this task."""
        return lessons

    def needed(self, lessons: Lessons, task: Any) -> Lessons:
        """Those that `run` needs. Two lists that need the same share one reply."""
        return self.applying(lessons, task)

    def finish(self, reply: Any, lessons: Lessons, task: Any) -> Any:
        """The reply after the lessons that `run` did not need."""
        return reply

    def close(self) -> None:  # noqa: B027 - most hold nothing
        """Let another process open the memories. The next recall opens them again."""

    def answer(self, orders: Sequence[Order]) -> list[Any]:
        """The finished replies, with each distinct one asked for once."""
        keys = [(order.task, self.needed(order.lessons, order.task)) for order in orders]
        asked = {key: order._replace(lessons=key[1]) for key, order in zip(keys, orders, strict=True)}
        replies = dict(zip(asked, self.run(list(asked.values())) if asked else [], strict=True))
        return [self.finish(replies[key], order.lessons, order.task) for key, order in zip(keys, orders, strict=True)]
