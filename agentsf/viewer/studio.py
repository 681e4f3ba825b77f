"""The graphs that `langgraph.json` gives to LangGraph Studio, which adds its own checkpointer."""

from agentsf.exported_graphs import hybrid_graph, ragpot_graph

ragpot, hybrid = ragpot_graph(), hybrid_graph()
