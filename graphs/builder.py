"""Builds a LangGraph graph from nodes of the form `node(state, context) -> update`, and puts it on the trace.

A state is plain data. Series, agents and clients are in the context. agentsf's own runs pass the context to LangGraph.
An exported graph has two more nodes, `read` and `answer`, and loads its context from what `read` left in the state.
"""

import logging
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property
from typing import Any, Protocol

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langsmith.utils import tracing_is_enabled

from agentsf.core.method import History, Method
from agentsf.core.series import Window
from agentsf.graphs.state import GraphReply, GraphRequest
from agentsf.runs.trace import span

log = logging.getLogger(__name__)

State = Mapping[str, Any]
Node = Callable[[Any, Any], State]
Show = Callable[[Any], dict[str, Any]]

# Each pass round a search's loop counts a call against its limits, and those end it first.
MOST_STEPS = 100_000


class Endpoints(Protocol):
    """What an exported graph needs in order to start from a `Request` and end in a `Reply`."""

    def read(self, request: GraphRequest) -> State:
        """The state that a run starts from."""

    def context(self, state: State) -> AbstractContextManager[Any]:
        """The run's context, for as long as one node takes."""

    def answer(self, state: State) -> GraphReply: ...


class GraphMethod(Method):
    """A method whose fit and forecast can also be taken as one run of its graph."""

    @abstractmethod
    def begin(self, history: History, windows: Sequence[Window], paused: Any = None) -> tuple[Any, State]:
        """The context and first state of a run that learns from `history`, and then forecasts `windows`.

        `paused` is the state of a run that is to go on with that context.
        """

    @abstractmethod
    def adopt(self, context: Any, state: Any) -> None:
        """Take what a finished run has learned, so that `findings` and `track_record` tell of it."""


class GraphBuilder(StateGraph):
    """A StateGraph whose nodes are traced, as `show` puts their state. It runs from `entry` to `exit`."""

    def __init__(
        self, state: type, show: Show, endpoints: Endpoints | None = None, *, show_inputs: Show | None = None
    ) -> None:
        schemas: dict[str, Any] = {"input_schema": GraphRequest, "output_schema": GraphReply} if endpoints else {}
        super().__init__(state, **schemas)
        self.show, self.show_inputs, self._endpoints = show, show_inputs or show, endpoints
        self.entry, self.exit = ("read", "answer") if endpoints else (START, END)
        if endpoints:
            self._add_endpoints(endpoints)

    def add_step(self, name: str, node: Node) -> None:
        def run(state: Any, runtime: Runtime[Any]) -> State:
            loading = self._endpoints.context(state) if self._endpoints else nullcontext(runtime.context)
            with loading as context, span(name, "node", self.show_inputs(state)) as current:
                update = node(state, context)
                current.outputs = self.show(update)
            return update

        self.add_node(name, run)

    def _add_endpoints(self, endpoints: Endpoints) -> None:
        def read(state: Any) -> State:
            _warn_if_data_leaves()
            # A thread keeps its state from one request to the next, so all of it is cleared.
            return {**dict.fromkeys(self.channels), **endpoints.read(state)}

        self.add_node("read", read, input_schema=GraphRequest)
        self.add_node("answer", lambda state: endpoints.answer(state))
        self.add_edge(START, "read").add_edge("answer", END)


class TracedGraph:
    """A graph compiled for agentsf's own runs. Each run is a span that holds its shape, for the viewer to draw."""

    def __init__(self, name: str, builder: GraphBuilder) -> None:
        self.compiled: CompiledStateGraph = builder.compile(name=name, checkpointer=False)
        self._name, self._builder = name, builder

    def run(self, state: State, context: Any, **about: Any) -> Any:
        """The final state. `about` goes on the trace."""
        _warn_if_data_leaves()
        with span(self._name, "graph", {"graph": self.shape, **self._builder.show_inputs(state), **about}) as current:
            final = self.compiled.invoke(state, {"recursion_limit": MOST_STEPS}, context=context)
            current.outputs = self._builder.show(final)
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


def _warn_if_data_leaves() -> None:
    if tracing_is_enabled():
        _warn_once()


@cache
def _warn_once() -> None:
    """The variable may have been set for another project."""
    log.warning("LangSmith tracing is on, so your series are sent there. LANGSMITH_TRACING=false turns it off.")
