"""The graph behind `agentsf ask`: the agent calls tools until it can answer."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, MessagesState
from langgraph.prebuilt import ToolNode, tools_condition

from agentsf.agents.asking.answerer import Answerer
from agentsf.graphs.builder import GraphBuilder, TracedGraph
from agentsf.runs.store import Reservation, reserving
from agentsf.runs.trace import span

_MOST_STEPS = 8


def ask_graph(tools: Sequence[BaseTool]) -> TracedGraph:
    """Its context is an `Answerer`."""
    graph = GraphBuilder(MessagesState, _show)
    node = ToolNode(tools, wrap_tool_call=lambda request, run: traced_call(request.tool_call, lambda _: run(request)))
    graph.add_step("agent", _agent)
    graph.add_step("tools", lambda state, _: node.invoke(state))
    graph.add_edge(START, "agent").add_edge("tools", "agent")
    graph.add_conditional_edges("agent", tools_condition, ["tools", END])
    return TracedGraph("ask", graph)


def traced_call(call: ToolCall, invoke: Callable[[ToolCall], Any]) -> ToolMessage:
    """A tool's fault is a message to the LLM and no exception, so its span is marked here."""
    made = Reservation()
    with span(call["name"], "tool", call["args"]) as current, reserving(made):
        try:
            message: ToolMessage = invoke(call)
        finally:
            current.outputs = {"run": made.id} if made.started else None
        if message.status == "error":
            current.error = message.text.removeprefix("Error: ")
        else:
            current.outputs = json.loads(message.text)
    return message


def _agent(state: MessagesState, answerer: Answerer) -> dict[str, Any]:
    steps = sum(isinstance(message, AIMessage) for message in state["messages"])
    return {"messages": [answerer.reply(state["messages"], must_answer=steps >= _MOST_STEPS - 1)]}


def _show(state: Any) -> dict[str, Any]:
    return {"messages": [getattr(message, "tool_calls", None) or message.content for message in state["messages"][-4:]]}
