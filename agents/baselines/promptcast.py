"""PromptCast (Xue and Salim 2023): forecasting as a question about a sentence, in the data's own units."""

import math

import numpy as np
import pandas as pd

from agentsf.agents.baselines.frame import Frame, Question
from agentsf.agents.task import Task
from agentsf.core.arrays import Array, centre_and_scale
from agentsf.llm.replies import Numbers


def sentence(frame: Frame, task: Task) -> Question:
    window = task.window
    values = window.filled[-task.rows :]
    decimals = _decimals(values)
    integer_digits = len(f"{np.abs(values).max() + np.ptp(values):.0f}")
    times = window.times[-task.rows :].append(window.future_times)
    first, last, first_ahead, last_ahead = _in_words(times, len(values))
    return frame.question(
        task,
        "promptcast",
        shape=Numbers(window.horizon, decimals, integer_digits),
        in_units=np.asarray,
        subject=window.id if window.id != frame.target_of(window) else "",
        unit=frame.options.unit,
        dated=isinstance(window.times, pd.DatetimeIndex),
        first=first,
        last=last,
        first_ahead=first_ahead,
        last_ahead=last_ahead,
        values=values.tolist(),
        decimals=decimals,
    )


def _decimals(values: Array) -> int:
    """Enough to resolve 1% of the deviation, or of a small constant."""
    deviation = min(centre_and_scale(values)[1][0], np.abs(values).max() or 1)
    return max(0, math.ceil(-math.log10(0.01 * deviation)))


def _in_words(times: pd.Index, rows: int) -> list[str]:
    """The first and last of the `rows` known times, then of those to forecast."""
    ends = times[[0, rows - 1, rows, -1]]
    if not isinstance(times, pd.DatetimeIndex):
        return [f"step {step}" for step in ends]
    clock = " %H:%M:%S" if times.second.any() else " %H:%M" if times.hour.any() or times.minute.any() else ""
    return [f"{time.day_name()} {time.day} {time.month_name()} {time.year}{time.strftime(clock)}" for time in ends]
