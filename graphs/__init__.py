"""The LangGraph state machines and their nodes. `ragpot_graph` and `hybrid_graph` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentsf.exported_graphs import hybrid_graph, ragpot_graph

__all__ = ["hybrid_graph", "ragpot_graph"]


def __getattr__(name: str) -> Any:
    """Load a name on first use, since LangGraph takes most of a second to import."""
    if name in __all__:
        return getattr(import_module("agentsf.exported_graphs"), name)
    raise AttributeError(f"module 'agentsf.graphs' has no attribute {name!r}")
