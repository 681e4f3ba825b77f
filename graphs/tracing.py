"""Puts a LangGraph graph and its nodes on the run's trace."""

import logging
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any

from langgraph.graph import StateGraph
from langsmith.utils import tracing_is_enabled

from agentsf.runs.trace import span

log = logging.getLogger(__name__)

State = Mapping[str, Any]
Show = Callable[[State], Any]


def traced(name: str, node: Callable[[Any], State], show: Show) -> Callable[[Any], State]:
    """A node whose state and update are recorded as `show` puts them, since a state holds whole series."""

    def run(state: Any) -> State:
        with span(name, "node", show(state)) as current:
            update = node(state)
            current.outputs = show(update)
        return update

    return run


class TracedGraph:
    """A compiled graph. Each run is a span that holds the graph's shape, for the viewer to draw."""

    def __init__(self, name: str, builder: StateGraph, show: Show, *, most_steps: int = 50) -> None:
        self.name, self.compiled = name, builder.compile(name=name, checkpointer=False)
        self._show, self._most_steps = show, most_steps

    def run(self, state: State) -> dict[str, Any]:
        if tracing_is_enabled():
            _say_that_data_leaves()
        with span(self.name, "graph", {"graph": self.shape, **self._show(state)}) as current:
            final = self.compiled.invoke(state, {"recursion_limit": self._most_steps})
            current.outputs = self._show(final)
        return final

    @cached_property
    def shape(self) -> dict[str, Any]:
        drawn = self.compiled.get_graph()
        edges = [
            {
                "source": edge.source,
                "target": edge.target,
                "label": edge.data,
                "conditional": edge.conditional,
            }
            for edge in drawn.edges
        ]
        return {"nodes": list(drawn.nodes), "edges": edges}


@cache
def _say_that_data_leaves() -> None:
    """The variable may have been set for another project."""
    log.warning("LangSmith tracing is on, so your series are sent there. LANGSMITH_TRACING=false turns it off.")
