"""The prompt that a dry run shows."""

from collections.abc import Callable
from contextlib import suppress

from agentsf.core.errors import AgentsfError
from agentsf.graphs.resources import Resources
from agentsf.llm.calls import Messages


def first_prompt(work: Callable[[], object], shared: Resources) -> Messages:
    """Do the real work as far as its first request about a window, and send nothing. Empty if it asks nothing."""
    with shared.llm.holding_back() as held, suppress(AgentsfError):
        work()
    return held[-1] if held else []
