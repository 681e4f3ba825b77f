"""The agent that answers a question by calling tools, and the check of its figures."""
