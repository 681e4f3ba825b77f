"""The conditions that a lesson may start with. Code checks them, so the lesson is used only where it applies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from agentsf.agents.lessons.adapter import Lessons
from agentsf.agents.task import Task


@dataclass(frozen=True)
class Condition:
    meaning: str
    holds: Callable[[Task], object]


def _slope(task: Task) -> float:
    return float(task.context[-1] - task.context[-4:][0])


def _steps(task: Task) -> float:
    return float(np.diff(task.context).std()) if len(task.context) > 1 else 0.0


def _gap(task: Task) -> float:
    return float(task.context[-1] - task.z_score(task.cycles.average)[0]) if task.cycles.length > 1 else 0.0


def _weekend_share(task: Task) -> float:
    times = task.window.future_times
    return float((times.dayofweek >= 5).mean()) if isinstance(times, pd.DatetimeIndex) else np.nan


CONDITIONS = {
    "When the last values rise": Condition("over the last three steps", lambda task: _slope(task) > 0),
    "When the last values fall": Condition("over the last three steps", lambda task: _slope(task) < 0),
    "When the last value is high": Condition("above 1", lambda task: task.context[-1] > 1),
    "When the last value is low": Condition("below -1", lambda task: task.context[-1] < -1),
    "When the last value is above the average cycle": Condition("by over 0.5", lambda task: _gap(task) > 0.5),
    "When the last value is below the average cycle": Condition("by over 0.5", lambda task: _gap(task) < -0.5),
    "When the last step is a jump": Condition(
        "over twice the usual step", lambda task: np.ptp(task.context[-2:]) > 2 * _steps(task)
    ),
    "When the context is noisy": Condition("its steps' deviation is over 0.5", lambda task: _steps(task) > 0.5),
    "When the forecast is for a weekend": Condition("half its steps or more", lambda task: _weekend_share(task) >= 0.5),
    "When the forecast is for weekdays": Condition("most of its steps", lambda task: _weekend_share(task) < 0.5),
}


@lru_cache(maxsize=4096)
def split_condition(lesson: str) -> tuple[str, str]:
    """The lesson's condition, or "" if it has none that code can check, and the rest."""
    for name in CONDITIONS:
        if lesson.casefold().startswith((f"{name.casefold()}:", f"{name.casefold()},")):
            return name, lesson[len(name) + 1 :].strip()
    return "", lesson


def applying(lessons: Lessons, task: Task) -> Lessons:
    if not _has_condition(lessons):
        return lessons
    return tuple(
        lesson for lesson in lessons if not (name := split_condition(lesson)[0]) or CONDITIONS[name].holds(task)
    )


@lru_cache(maxsize=4096)
def _has_condition(lessons: Lessons) -> bool:
    return any(split_condition(lesson)[0] for lesson in lessons)
