"""Serves the tools over standard input and output, by the Model Context Protocol."""

import asyncio
import itertools
import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from langchain_core.tools import BaseTool
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import TypeAdapter

from agentsf.core.errors import unknown_name
from agentsf.tools.calls import Calls, Report
from agentsf.tools.pages import FilePage, RunPage
from agentsf.tools.toolset import READ_ONLY

_POLLING = 'If its status is "running", call read_run with its run until that changes. Do not repeat the call.'


async def serve(tools: Sequence[BaseTool], wait: float) -> None:
    calls, names = Calls(tools, wait), [tool.name for tool in tools]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_listed, tools)))

    async def call_tool(context: ServerRequestContext[Any], asked: types.CallToolRequestParams) -> types.CallToolResult:
        if asked.name not in names:
            raise MCPError(types.INVALID_PARAMS, str(unknown_name("tool", asked.name, names)))
        result = await calls.answer(asked.name, asked.arguments or {}, _reporter(context))
        if isinstance(result, str):
            return types.CallToolResult(content=[types.TextContent(text=result)], is_error=True)
        text = json.dumps(result, ensure_ascii=False)
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=result)

    server = Server("agentsf", version=version("agentsf"), on_list_tools=list_tools, on_call_tool=call_tool)
    try:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())
    finally:
        calls.cancel_all()


def _listed(tool: BaseTool) -> types.Tool:
    read_only = tool.name in READ_ONLY
    return types.Tool(
        name=tool.name,
        description=tool.description if read_only else f"{tool.description} {_POLLING}",
        input_schema=tool.get_input_jsonschema(),
        output_schema=TypeAdapter(FilePage if tool.name == "look" else RunPage).json_schema(),
        annotations=types.ToolAnnotations(
            read_only_hint=read_only,
            destructive_hint=False,
            idempotent_hint=read_only,
            open_world_hint=tool.name in ("forecast", "compare"),  # they may download a model, or ask an LLM
        ),
    )


def _reporter(context: ServerRequestContext[Any]) -> Report:
    loop, count = asyncio.get_running_loop(), itertools.count(1)
    return lambda line: asyncio.run_coroutine_threadsafe(
        context.session.report_progress(next(count), message=line), loop
    )
