"""`agentsf mcp`."""

from typing import Annotated, Any

import typer

from agentsf.cli.console import terminal
from agentsf.cli.options import Root, with_options


@with_options("mcp")
def mcp(
    root: Root = None,
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How long a call waits before it returns only its run's id.")
    ] = 45,
    **options: Any,
) -> None:
    """Serve agentsf's tools to another agent, by MCP over standard input and output."""
    with terminal(quiet=True):
        import asyncio

        from agentsf.tools import get_tools
        from agentsf.tools.mcp_server import serve

        asyncio.run(serve(get_tools(root, **options), wait))
