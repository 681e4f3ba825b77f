"""PatchInstruct (Bumb et al. 2025): the series shown as patches. The sizes are ours."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from agentsf.agents.baselines.frame import Frame, Question
from agentsf.agents.baselines.segments import similar_segments
from agentsf.agents.task import Task
from agentsf.core.arrays import Array

_PAIR_ROWS, _FEWEST_PAIR_ROWS, _PAIRS = 16, 2, 3
_PATCH_ROWS, _NEIGHBOURS, _TREND_ROWS = 3, 5, 5


def pairs(frame: Frame, task: Task) -> Question:
    examples = example_pairs(task.context, task.window.horizon)
    rows = len(examples[0][0]) if examples else _PAIR_ROWS
    return frame.question(task, "patch_pairs", examples=examples, patch=task.context[-rows:])


def patches(frame: Frame, task: Task) -> Question:
    context, extras = task.context, frame.options.extras_of("patchinstruct")
    parts = {"series": context}
    if "decompose" in extras:
        trend = pd.Series(context).rolling(_TREND_ROWS, min_periods=1).mean().to_numpy()
        parts = {"trend": trend, "remainder": context - trend}
    # The context would otherwise be its own nearest neighbour.
    before = frame.training_values(task.window)[: task.window.origin - len(context)]
    near = similar_segments(before, context, horizon=0, count=_NEIGHBOURS) if "neighbours" in extras else ()
    return frame.question(
        task,
        "patches",
        patch_rows=min(_PATCH_ROWS, len(context)),
        trend_rows=_TREND_ROWS,
        parts={name: overlapping(values) for name, values in parts.items()},
        neighbours=[overlapping(memory.segment) for memory in near],
    )


def example_pairs(context: Array, horizon: int) -> list[tuple[Array, Array]]:
    """Patches and what followed each, oldest first. A short context shrinks the patch, then their number."""
    room = len(context) - horizon
    rows = min(max(room - (_PAIRS - 1), _FEWEST_PAIR_ROWS), _PAIR_ROWS)
    count = min(max(room - rows + 1, 0), _PAIRS)
    ends = np.linspace(room, rows, count).round().astype(int)[::-1]
    return [(context[end - rows : end], context[end : end + horizon]) for end in ends]


def overlapping(values: Array) -> list[list[float]]:
    """(patch, row), the newest patch first."""
    return sliding_window_view(values, min(_PATCH_ROWS, len(values)))[::-1].tolist()
