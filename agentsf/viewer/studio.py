"""The graphs that `langgraph.json` gives to LangGraph Studio.

Studio passes JSON, and the real graphs' states hold whole series. So each runs inside one node that takes the
arguments of `agentsf.forecast`, and that Studio can open to show it.
"""

from functools import partial
from typing import Any, NotRequired, cast

import orjson
from langchain_core.runnables.config import RunnableConfig, patch_config, set_config_context
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel.protocol import StreamProtocol
from typing_extensions import TypedDict  # before Python 3.12, Studio can make a form only from this one

from agentsf.commands import run_forecast
from agentsf.core.storage import to_json
from agentsf.data.iso import iso_times
from agentsf.graphs.hybrid import Hybrid
from agentsf.graphs.methods import build_method
from agentsf.graphs.refinement import RefinementGraph
from agentsf.graphs.resources import Resources

_STREAM = "__pregel_stream"  # private to LangGraph, so a test guards it


class Question(TypedDict):
    file: str  # a path, or a dataset's name such as co2
    horizon: int
    options: NotRequired[dict[str, Any]]  # keywords of agentsf.forecast, such as llm


class Reply(TypedDict):
    forecast: list[dict[str, Any]]
    findings: list[str]


class State(Question, Reply):
    pass


def _around(method: str, inner: CompiledStateGraph) -> CompiledStateGraph:
    def forecast(state: Question, config: RunnableConfig) -> Reply:
        run = partial(run_forecast, state["file"], state["horizon"], method=method, **state.get("options") or {})
        with set_config_context(_streaming_outlines(config)) as context:
            outlook = context.run(run)
        rows = outlook.frame.assign(ds=iso_times(outlook.frame["ds"])).to_dict("records")
        return {"forecast": orjson.loads(to_json(rows)), "findings": [*outlook.remarks, *outlook.findings.lines]}

    builder = StateGraph(State, input_schema=Question, output_schema=Reply)
    graph = builder.add_node(method, forecast).add_edge(START, method).compile(name=method)
    graph.nodes[method].subgraphs = [inner]  # LangGraph cannot see a graph that is built as the node runs
    return graph


def _streaming_outlines(config: RunnableConfig) -> RunnableConfig:
    """A graph inside a node reports its steps to the outer graph's stream, which must be able to send them."""
    stream = config["configurable"].get(_STREAM)
    if stream is None:
        return config

    def send(chunk: Any) -> None:
        namespace, mode, step = chunk
        stream((namespace, mode, step if mode == "messages" else _outline(step)))

    return patch_config(config, configurable={_STREAM: StreamProtocol(send, stream.modes)})


def _outline(value: Any) -> Any:
    """Plain values as they are, and anything else by its type's name."""
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _outline(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_outline(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else f"<{type(value).__name__}>"


_NO_AGENTS: dict[str, Any] = dict.fromkeys(("retriever", "forecaster", "refiner", "policy"))

ragpot = _around("ragpot", RefinementGraph(**_NO_AGENTS).graph.compiled)
hybrid = _around("hybrid", cast(Hybrid, build_method("hybrid", Resources())).graph.compiled)
