"""Where tasks run: in this process, or with --scheduler or --workers on a Dask cluster."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from agentsf.core.progress import progress
from agentsf.engine.estimate import Estimate
from agentsf.graphs.resources import Resources
from agentsf.llm.usage import Usage

T = TypeVar("T")


class Workers:
    """Runs tasks one after another, under this process's caps."""

    count = 1

    def __init__(self, resources: Resources) -> None:
        self.resources = resources

    @property
    def usage(self) -> Usage:
        return self.resources.usage

    def map(self, work: Callable[[Any, Resources], T], tasks: Sequence[Any], estimates: Sequence[Estimate]) -> list[T]:
        results = {}
        with progress("Working", len(tasks)) as advance:
            # Tasks with an LLM go first, so that a refused key shows at once.
            for index in sorted(range(len(tasks)), key=lambda index: not estimates[index].calls):
                results[index] = work(tasks[index], self.resources)
                advance(1)
        return [results[index] for index in range(len(tasks))]
