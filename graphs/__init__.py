"""The LangGraph state machines, their tool nodes and the table of methods."""
