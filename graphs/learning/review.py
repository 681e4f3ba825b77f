"""The node that keeps the searches' best lessons, after a person has reviewed them if that was asked for."""

from typing import Any

from langgraph.types import interrupt

from agentsf.agents.lessons.record import SearchState
from agentsf.agents.lessons.search import with_lessons

_QUESTION = 'Keep these lessons? Resume with "accept", "drop", or a list of the lessons to keep instead.'


def keep_best(state: Any) -> dict[str, Any]:
    """The update to `searches` and `lessons`."""
    searches = [_reviewed(search) for search in state["searches"]] if state.get("reviewing") else state["searches"]
    return {"searches": searches, "lessons": searches[-1]["kept"]}


def _reviewed(search: SearchState) -> SearchState:
    asked = {"question": _QUESTION, "lessons": search["kept"], "stop": search["stop"], "rounds": search["rounds"]}
    answer = interrupt(asked)
    # An error here would be raised again on every resume, since the thread keeps the answer.
    while (lessons := _chosen(answer, search["kept"])) is None:
        answer = interrupt({**asked, "error": f"{answer!r} is not one of those answers."})
    return {**search, "kept": lessons, "edited": lessons != search["kept"]}


def _chosen(answer: Any, found: list[str]) -> list[str] | None:
    if answer in ("accept", "drop"):
        return found if answer == "accept" else []
    if isinstance(answer, list | tuple) and all(isinstance(lesson, str) for lesson in answer):
        return list(with_lessons((), answer, most=len(answer)))
    return None
