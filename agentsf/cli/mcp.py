"""`agentsf mcp`."""

from typing import Any

from agentsf.cli.console import terminal
from agentsf.cli.options import Root, with_options


@with_options("mcp")
def mcp(root: Root = None, **options: Any) -> None:
    """Serve agentsf's tools to another agent, by MCP over standard input and output."""
    with terminal(quiet=True):
        import asyncio

        from agentsf.tools import get_tools
        from agentsf.tools.mcp_server import serve

        asyncio.run(serve(get_tools(root, **options)))
