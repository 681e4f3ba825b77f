"""RAGPOT's state. A case is named by its number among a search's practice cases and then its check cases."""

from typing import Any, Literal

import numpy as np
from typing_extensions import TypedDict

from agentsf.agents.lessons.measured import Measured, TriedLesson
from agentsf.agents.lessons.search import StopReason
from agentsf.agents.refiner import Advice
from agentsf.agents.task import Memory
from agentsf.graphs.state import ForecastData, GraphState


class TrialData(TypedDict):
    """The lessons in a prompt, and the case to try it on."""

    lessons: list[str]
    case: int


class AttemptData(TrialData):
    """A trial that has been run."""

    forecast: ForecastData


class RoundData(TypedDict):
    """A `Round` as plain data."""

    calls: int
    lessons: list[str]
    practice_error: float
    check_error: float | None
    measured: Measured | None  # against the starting prompt


class SearchState(TypedDict):
    """One search for lessons. `attempts` and `advice` are all that its policy needs to get back to where it was."""

    start: list[str]
    attempts: list[AttemptData]
    advice: list[dict[str, Any]]
    memories: dict[str, list[dict[str, Any]]]  # by case
    trials: list[TrialData]  # waiting to be run; with none, a search that has not stopped waits for advice
    rounds: list[RoundData]
    tried: list[TriedLesson]
    calls: int
    kept: list[str]
    edited: bool  # whether a person changed the lessons that the policy kept
    stop: StopReason | None


class RagpotState(GraphState, total=False):
    """The state of RAGPOT's graph."""

    phase: Literal["learn", "forecast"]
    searches: list[SearchState]
    stop: StopReason  # the commonest, once every search has stopped
    targets: int  # how many tasks are to be forecast
    target_lessons: list[list[str]] | None  # for each target, if they do not all take `lessons`
    memories: list[list[dict[str, Any]]]  # for each target


def new_search(start: list[str]) -> SearchState:
    return {
        "start": start,
        "attempts": [],
        "advice": [],
        "memories": {},
        "trials": [],
        "rounds": [],
        "tried": [],
        "calls": 0,
        "kept": start,
        "edited": False,
        "stop": None,
    }


def memory_data(memory: Memory) -> dict[str, Any]:
    return {
        "start": int(memory.start),
        "score": float(memory.score),
        "segment": np.asarray(memory.segment),
        "future": np.asarray(memory.future),
        "description": memory.description,
    }


def advice_data(advice: Advice) -> dict[str, Any]:
    return {
        "add": list(advice.add),
        "done": bool(advice.done),
        "rewrite": dict(advice.rewrite),
        "drop": list(advice.drop),
        "rules": dict(advice.rules),
        "unreadable": bool(advice.unreadable),
    }
