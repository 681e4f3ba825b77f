"""RAGPOT's state machine: it searches for a better prompt on past windows, and forecasts with the best one."""

from agentsf.graphs.ragpot.method import Ragpot

__all__ = ["Ragpot"]
