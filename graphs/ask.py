"""The graph behind `agentsf ask`: the agent calls tools until it can answer."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, MessagesState
from langgraph.prebuilt import ToolNode, tools_condition

from agentsf.agents.asking.answerer import Answerer
from agentsf.graphs.builder import GraphBuilder, TracedGraph

_MOST_STEPS = 8


def ask_graph(tools: Sequence[BaseTool]) -> TracedGraph:
    """Its context is an `Answerer`."""
    graph, node = GraphBuilder(MessagesState, _show), ToolNode(tools)
    graph.add_step("agent", _agent)
    graph.add_step("tools", lambda state, _: node.invoke(state))
    graph.add_edge(START, "agent").add_edge("tools", "agent")
    graph.add_conditional_edges("agent", tools_condition, ["tools", END])
    return TracedGraph("ask", graph)


def _agent(state: MessagesState, answerer: Answerer) -> dict[str, Any]:
    steps = sum(isinstance(message, AIMessage) for message in state["messages"])
    return {"messages": [answerer.reply(state["messages"], must_answer=steps >= _MOST_STEPS - 1)]}


def _show(state: Any) -> dict[str, Any]:
    return {"messages": [getattr(message, "tool_calls", None) or message.content for message in state["messages"][-4:]]}
