"""Time-LLM's text prefix (Jin et al. 2024), without the trained network that it is one part of."""

from typing import Any

import numpy as np

from agentsf.agents.baselines.frame import Frame, Question
from agentsf.agents.task import Task
from agentsf.core.arrays import Array

_LAGS = 5


def prefix(frame: Frame, task: Task) -> Question:
    return frame.question(task, "time_llm", **statistics(task.context))


def statistics(context: Array) -> dict[str, Any]:
    correlation = np.fft.irfft(np.abs(np.fft.rfft(context)) ** 2, len(context))
    # A circular autocorrelation peaks at lag 0 and mirrors itself, so only the first half says anything.
    first_half = correlation[1 : len(context) // 2 + 1].round(6)
    return {
        "minimum": context.min(),
        "maximum": context.max(),
        "median": np.median(context),
        "rising": bool(context[-1] > context[0]),
        "lags": (1 + np.argsort(-first_half, kind="stable")[:_LAGS]).tolist(),
    }
