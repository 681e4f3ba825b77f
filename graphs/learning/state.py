"""The state of the learning graph."""

from typing import Literal

from agentsf.agents.lessons.adapter import Memories
from agentsf.agents.lessons.record import SearchState
from agentsf.agents.lessons.search import StopReason
from agentsf.graphs.state import GraphState


class LoopState(GraphState, total=False):
    """It learns in some searches, and then answers its targets with the lessons that they kept."""

    phase: Literal["learn", "forecast"]
    searches: list[SearchState]
    stop: StopReason  # the commonest, once every search has stopped
    targets: int  # how many tasks are to be forecast
    target_lessons: list[list[str]] | None  # for each target, if they do not all take `lessons`
    memories: list[Memories]  # for each target
