"""The baselines that prompt an LLM."""

from agentsf.graphs.baselines.prompting import build

__all__ = ["build"]
