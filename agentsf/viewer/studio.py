"""The graphs that `langgraph.json` gives to LangGraph Studio.

Studio passes JSON, and the real graphs' states hold whole series. So each runs inside one node that takes the
arguments of `agentsf.forecast`, and that Studio can open to show it.
"""

from typing import Any, NotRequired, cast

import orjson
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from typing_extensions import TypedDict  # before Python 3.12, Studio can make a form only from this one

from agentsf.commands import run_forecast
from agentsf.core.storage import to_json
from agentsf.data.write import iso_times
from agentsf.graphs.hybrid import Hybrid
from agentsf.graphs.methods import build_method
from agentsf.graphs.refinement import RefinementGraph
from agentsf.graphs.resources import Resources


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
    def forecast(state: Question) -> Reply:
        outlook = run_forecast(state["file"], state["horizon"], method=method, **state.get("options") or {})
        rows = outlook.frame.assign(ds=iso_times(outlook.frame["ds"])).to_dict("records")
        return {"forecast": orjson.loads(to_json(rows)), "findings": [*outlook.remarks, *outlook.findings.lines]}

    builder = StateGraph(State, input_schema=Question, output_schema=Reply)
    graph = builder.add_node(method, forecast).add_edge(START, method).compile(name=method)
    graph.nodes[method].subgraphs = [inner]  # LangGraph cannot see a graph that is built as the node runs
    return graph


_NO_AGENTS: dict[str, Any] = dict.fromkeys(("retriever", "forecaster", "refiner", "policy"))

ragpot = _around("ragpot", RefinementGraph(**_NO_AGENTS).graph.compiled)
hybrid = _around("hybrid", cast(Hybrid, build_method("hybrid", Resources())).graph.compiled)
