"""agentsf as tools for other agents."""

from agentsf.tools.toolset import get_tools

__all__ = ["get_tools"]
