"""The hybrid's state machine: tools first, and an LLM that must earn its place."""

from agentsf.graphs.hybrid.method import Hybrid

__all__ = ["Hybrid"]
