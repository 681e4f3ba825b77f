"""A search as plain data. A case is named by its number among the practice cases and then the check cases."""

from collections.abc import Sequence
from typing import Any

from typing_extensions import TypedDict

from agentsf.agents.lessons.adapter import Memories
from agentsf.agents.lessons.measured import Measured, TriedLesson
from agentsf.agents.lessons.search import Advice, StopReason
from agentsf.core.findings import LessonSearch


class TrialData(TypedDict):
    """The lessons in a prompt, and the case to try it on."""

    lessons: list[str]
    case: int


class AttemptData(TrialData):
    """A trial that has been run."""

    forecast: Any  # the adapter's reply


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
    memories: dict[str, Memories]  # by case
    trials: list[TrialData]  # waiting to be run; with none, a search that has not stopped waits for advice
    rounds: list[RoundData]
    tried: list[TriedLesson]
    calls: int
    kept: list[str]
    edited: bool  # whether a person changed the lessons that the policy kept
    stop: StopReason | None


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


def search_finding(searches: Sequence[SearchState], refine: str = "once") -> LessonSearch:
    last = searches[-1]
    return LessonSearch(
        refine=refine,
        start=last["start"],
        lessons=last["kept"],
        searches=len(searches),
        changed=sum(search["kept"] != search["start"] for search in searches),
        prompts=len({tuple(attempt["lessons"]) for attempt in last["attempts"]}),
        edited=last["edited"],
        stop=last["stop"],
        rounds=last["rounds"],
        tried=last["tried"],
    )


def advice_data(advice: Advice) -> dict[str, Any]:
    return {
        "add": list(advice.add),
        "done": bool(advice.done),
        "rewrite": dict(advice.rewrite),
        "drop": list(advice.drop),
        "rules": dict(advice.rules),
        "unreadable": bool(advice.unreadable),
    }
