"""Corrections: the rules that are arithmetic on RAGPOT's reply. The LLM never sees them, so they cost no call.

Each is a sentence of a fixed form, so it is stored, reviewed and edited as any other lesson is.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from agentsf.agents.conditions import applying, split_condition
from agentsf.agents.lessons.adapter import Lessons
from agentsf.agents.task import Task
from agentsf.core.arrays import Array
from agentsf.core.method import Forecast


@dataclass(frozen=True)
class Action:
    """What a correction does to a z-scored reply, for each 100% of its size."""

    sentence: str  # with N for the size
    sizes: Sequence[int]  # that a search tries
    change: Callable[[Task, Array], Array | float]


def _toward(name: str, target: Callable[[Task], Array | float | None]) -> Action:
    def change(task: Task, reply: Array) -> Array | float:
        return 0.0 if (values := target(task)) is None else values - reply

    return Action(f"Move the forecast N% of the way to {name}.", (10, 20, 30, 40, 50, 60, 75), change)


def _earlier(task: Task, *, week: bool = False) -> Array | None:
    cycles = task.cycles
    if cycles.length == 1 or (week and cycles.week == 1):
        return None
    return task.z_score(cycles.earlier(cycles.week if week else 1))[1:]


def _average(task: Task, *, shifted: bool = False) -> Array | None:
    if task.cycles.length == 1:
        return None
    average = task.z_score(task.cycles.average)
    return average[1:] + shifted * (task.context[-1] - average[0])


_SHIFTS = (5, 10, 15, 20, 30, 40, 50, 75, 100, 150, 200)

ACTIONS = (
    _toward("the last value", lambda task: task.context[-1]),
    _toward("the context's mean", lambda _: 0.0),
    _toward("the last cycle", _earlier),
    _toward("the values a week ago", partial(_earlier, week=True)),
    _toward("the average cycle", _average),
    _toward("the average cycle shifted to the last value", partial(_average, shifted=True)),
    Action("Widen the forecast's swing about its mean by N%.", (10, 20, 30, 50), lambda _, reply: reply - reply.mean()),
    Action(
        "Narrow the forecast's swing about its mean by N%.", (10, 20, 30, 50), lambda _, reply: reply.mean() - reply
    ),
    Action("Raise the forecast by N% of the context's deviation.", _SHIFTS, lambda *_: 1.0),
    Action("Lower the forecast by N% of the context's deviation.", _SHIFTS, lambda *_: -1.0),
)


@dataclass(frozen=True)
class Correction:
    action: Action
    size: float  # in percent
    condition: str = ""

    def __str__(self) -> str:
        sentence = self.action.sentence.replace("N%", f"{self.size:g}%")
        return f"{self.condition}: {sentence}" if self.condition else sentence

    def at_each_size(self) -> Lessons:
        return tuple(str(replace(self, size=size)) for size in self.action.sizes)


@lru_cache(maxsize=4096)
def correction_of(lesson: str) -> Correction | None:
    """None for a lesson that needs the LLM."""
    condition, text = split_condition(lesson.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    for action in ACTIONS:
        form = re.escape(action.sentence.removesuffix(".")).replace("N%", r"(\d{1,3}(?:\.\d+)?) ?%")
        if found := re.fullmatch(form + r"\.?", text, re.IGNORECASE):
            return Correction(action, float(found[1]), condition)
    return None


def prose(lessons: Lessons) -> Lessons:
    return tuple(lesson for lesson in lessons if not correction_of(lesson))


def corrected(forecast: Forecast, lessons: Lessons, task: Task) -> Forecast:
    """The reply after each correction that applies, in order."""
    corrections = list(filter(None, map(correction_of, applying(lessons, task))))
    if not corrections or forecast.fallback:
        return forecast
    reply = task.z_score(forecast.mean)
    for correction in corrections:
        reply = reply + correction.size / 100 * correction.action.change(task, reply)
    moved = task.in_units(reply) - forecast.mean
    quantiles = None if forecast.quantiles is None else forecast.quantiles + moved
    return replace(forecast, mean=forecast.mean + moved, quantiles=quantiles)
