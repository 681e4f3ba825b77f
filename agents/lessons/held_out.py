"""Measures what was learned, on cases that neither taught nor chose it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from agentsf.agents.lessons.adapter import Adapter, Lessons, Order
from agentsf.backtest.compare import Comparison, compare
from agentsf.core.arrays import Array


def held_out_tests(
    adapter: Adapter, cases: Sequence[Any], start: Lessons, kept: Lessons, calls: float
) -> Iterator[tuple[str, Comparison]]:
    """First `kept` against `start`, under no name. Then each lesson against the others, as far as `calls` go."""
    if not cases:
        return
    tasks = list(map(adapter.task, cases))
    with closing(adapter):
        recalled = list(zip(tasks, adapter.recall(tasks), strict=True))

    def errors(lists: Sequence[Lessons], count: int) -> Array:
        """(list, case), of the latest `count` cases."""
        replies = adapter.answer([Order(*seen, lessons) for lessons in lists for seen in recalled[-count:]])
        judged = map(adapter.judge, [*cases[-count:]] * len(lists), replies)
        return np.reshape([attempt.error for attempt in judged], (len(lists), count))

    before, after = errors([start, kept], len(cases))
    yield "", compare(before, after, overlap=1)
    without = [tuple(other for other in kept if other != lesson) for lesson in kept]
    needs = [[adapter.needed(lessons, task) for task in tasks] for lessons in (start, kept, *without)]
    unpaid = sum(own not in needs[:2] for own in needs[2:]) * adapter.asks_llm
    if (count := int(min(len(cases), (calls - 2 * len(cases)) // unpaid)) if unpaid else len(cases)) > 0:
        for lesson, own in zip(kept, errors(without, count), strict=True):
            yield lesson, compare(own, after[-count:])
