"""Serves the tools over standard input and output, by the Model Context Protocol."""

import asyncio
import itertools
import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from langchain_core.tools import BaseTool
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from agentsf.core.errors import AgentsfError
from agentsf.core.progress import Advance, showing_progress


async def serve(tools: Sequence[BaseTool]) -> None:
    by_name = {tool.name: tool for tool in tools}

    async def list_tools(*_: object) -> types.ListToolsResult:
        listed = [
            types.Tool(name=tool.name, description=tool.description, input_schema=tool.get_input_jsonschema())
            for tool in tools
        ]
        return types.ListToolsResult(tools=listed)

    async def call_tool(context: ServerRequestContext[Any], asked: types.CallToolRequestParams) -> types.CallToolResult:
        result: Any = f"Error: There is no tool {asked.name!r}. The tools are: {', '.join(by_name)}."
        if asked.name in by_name:
            result = await _called(by_name[asked.name], asked.arguments or {}, context)
        if isinstance(result, str):
            return types.CallToolResult(content=[types.TextContent(text=result)], is_error=True)
        text = json.dumps(result, ensure_ascii=False)
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=result)

    server = Server("agentsf", version=version("agentsf"), on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


async def _called(tool: BaseTool, arguments: dict[str, Any], context: ServerRequestContext[Any]) -> Any:
    """A thread cannot be stopped from outside, so a cancelled call ends when it next reports progress."""
    loop, cancelled, reports = asyncio.get_running_loop(), threading.Event(), itertools.count(1)

    @contextmanager
    def display(label: str, total: int) -> Iterator[Advance]:
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            if cancelled.is_set():
                raise AgentsfError("It was cancelled.")
            done += count
            if not count or 20 * done // total > 20 * (done - count) // total:
                report = context.session.report_progress(next(reports), message=f"{label}: {done:,} of {total:,}")
                asyncio.run_coroutine_threadsafe(report, loop)

        advance(0)
        yield advance

    try:
        with showing_progress(display):
            return await asyncio.to_thread(tool.invoke, arguments)
    finally:
        cancelled.set()
