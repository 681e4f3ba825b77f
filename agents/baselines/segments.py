"""Finds the past segments that are most like a context, as raw numbers."""

import numpy as np

from agentsf.agents.task import Memory
from agentsf.core.arrays import Array, sliding_correlation
from agentsf.memory.bank import MOST_RECORDS
from agentsf.memory.shapes import Shapes


def similar_segments(values: Array, context: Array, *, horizon: int, count: int) -> tuple[Memory, ...]:
    """The best by Pearson's r, which is also the order of Euclidean distance after z-scoring.

    Each comes with the `horizon` values after it, all inside `values`. No two share a row.
    """
    rows = len(context)
    span = rows + horizon
    if len(values) < span:
        return ()
    first = max(0, len(values) - span + 1 - MOST_RECORDS)
    scores = sliding_correlation(values[first : len(values) - horizon], context)
    segments, found = Shapes(values[None], rows, horizon), list[Memory]()
    while len(found) < count and np.isfinite(scores).any():
        best = int(scores.argmax())
        (segment,), (future,) = segments.z_scored([first + best])
        found.append(Memory(first + best, float(scores[best]), segment, future, ""))
        scores[max(0, best - span + 1) : best + span] = -np.inf
    return tuple(found)
