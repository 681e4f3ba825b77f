"""A compiled graph that can be called from any LangChain runnable, tool or chat agent."""

from collections.abc import Mapping
from typing import Any, NotRequired, get_args, get_origin

import numpy as np
from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer
from pydantic import BaseModel, create_model

from agentsf.graphs.builder import MOST_STEPS, GraphBuilder
from agentsf.graphs.state import GraphRequest


class ExportedGraph(CompiledStateGraph):
    """LangGraph checkpoints a request, and fixes the limit of steps, before any node could mend them."""

    @classmethod
    def of(cls, builder: GraphBuilder, checkpointer: Checkpointer, name: str) -> "ExportedGraph":
        compiled = builder.compile(checkpointer, name=name)
        compiled.__class__ = cls  # `compile` has no way to name the class
        return compiled  # type: ignore[return-value]

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return super().stream(**self._mended(input, config, options))

    def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return super().astream(**self._mended(input, config, options))

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        """For `as_tool`, which would otherwise demand every key."""
        fields: dict[str, Any] = {
            key: (get_args(kind)[0], None) if get_origin(kind) is NotRequired else (kind, ...)
            for key, kind in GraphRequest.__annotations__.items()
        }
        return create_model("GraphRequest", **fields)

    def _mended(self, request: Any, config: RunnableConfig | None, options: dict[str, Any]) -> dict[str, Any]:
        if isinstance(request, Mapping):
            if "messages" in request:  # the caller's are a chat, which would take ours for the user's words
                options["output_keys"] = [key for key in self.output_channels if key != "messages"]
            # A key that is left out would keep its value from a request that failed.
            request = {key: _plain(request.get(key)) for key in GraphRequest.__annotations__}
        return {"input": request, "config": {**(config or {}), "recursion_limit": MOST_STEPS}, **options}


def _plain(value: Any) -> Any:
    """Without NumPy's and pandas' own types, which a checkpointer refuses."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, np.datetime64) or hasattr(value, "isoformat"):
        return str(value)
    return (
        _plain(list(value))
        if getattr(value, "ndim", 0) == 1
        else value.item()
        if isinstance(value, np.generic)
        else value
    )
