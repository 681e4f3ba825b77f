"""The MCP SDK's client starts the server from the manual's settings, as a desktop client would."""

import asyncio
import json
import os
import shutil
import sysconfig
import threading

import pytest
from mcp import Client, MCPError, StdioServerParameters, types

from agentsf.runs.catalog import Catalog
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.series import frame, seasonal
from tests.test_docs import blocks

PLAIN, WITH_LLM = (json.loads(block)["mcpServers"]["agentsf"] for block in blocks("docs/tools.md", "json"))
ASKED = {"file": "sales.csv", "horizon": 7, "method": "seasonal-naive"}


@pytest.fixture
def client(tmp_path):
    """The manual's two paths are filled in. The server's PATH has no agentsf, and it gets no key from this process."""
    frame(seasonal(120), seasonal(120, seed=1)).to_csv(tmp_path / "sales.csv", index=False)
    frame(seasonal(127), seasonal(127, seed=1)).to_csv(tmp_path / "later.csv", index=False)
    paths = {
        "/path/to/agentsf/.venv/bin/agentsf": shutil.which("agentsf", path=sysconfig.get_path("scripts")),
        "/path/to/your/data": str(tmp_path),
    }
    ours = {name: os.environ[name] for name in ("AGENTSF_HOME", "PYTHONPATH", "OMP_NUM_THREADS") if name in os.environ}

    def client(settings, *more, **variables):
        command, *args = (paths.get(word, word) for word in [settings["command"], *settings["args"], *more])
        env = settings.get("env", {}) | ours | variables | {"PATH": os.defpath}
        return Client(StdioServerParameters(command=command, args=args, env=env))

    return client


async def polled(client, result):
    while not result.is_error and result.structured_content["status"] == "running":
        more = result.structured_content["more"]
        result = await client.call_tool(more["tool"], more["arguments"])
    return result


def test_a_long_forecast_is_polled_and_holds_up_no_reading(client):
    asked, may_answer = threading.Event(), threading.Event()

    def reply(prompt):
        asked.set()
        may_answer.wait(200)
        return playing()(prompt)

    async def session(url):
        async with client(WITH_LLM, "--wait", "0.2", OPENAI_API_BASE=url) as server:
            long = await server.call_tool("forecast", ASKED | {"method": "ragpot", "series": "s1"})
            run = long.structured_content["run"]
            running = {"run": run, "status": "running", "more": {"tool": "read_run", "arguments": {"run": run}}}
            assert long.structured_content == running
            assert await asyncio.to_thread(asked.wait, 200)

            assert (await server.call_tool("look", {"file": "sales.csv"})).structured_content["series_count"] == 2
            for name in (run, "latest"):
                assert (await server.call_tool("read_run", {"run": name})).structured_content == running
            poll = asyncio.create_task(server.call_tool("read_run", {"run": run}))
            await asyncio.sleep(0.05)
            poll.cancel()
            bad = await server.call_tool("forecast", ASKED | {"file": "absent.csv"})
            score = await server.call_tool("score", {"run": run, "actuals": "later.csv"})
            assert bad.structured_content["status"] == score.structured_content["status"] == "running"

            may_answer.set()
            made = (await polled(server, long)).structured_content
            assert (made["run"], made["status"]) == (run, "finished")
            assert [row["series"] for row in made["rows"]] == ["s1"] * 7
            assert (await server.call_tool("read_run", {"run": run})).structured_content["row_count"] == 14
            assert "absent.csv" in (await polled(server, bad)).content[0].text
            assert (await polled(server, score)).structured_content["mae"] > 0

    with scripted_llm(reply) as llm:
        try:
            asyncio.run(session(llm.url))
        finally:
            may_answer.set()


def test_a_cancelled_call_stops_or_never_starts_and_the_tools_say_what_they_do(client):
    async def session():
        async with client(PLAIN) as server:
            tools = (await server.list_tools()).tools
            assert [tool.name for tool in tools] == ["look", "forecast", "compare", "score", "read_run"]
            assert [tool.name for tool in tools if tool.annotations.read_only_hint] == ["look", "read_run"]
            assert all(tool.annotations.destructive_hint is False and tool.output_schema for tool in tools)
            with pytest.raises(MCPError, match="Unknown tool 'forcast'") as unknown:
                await server.call_tool("forcast", ASKED)
            assert unknown.value.code == types.INVALID_PARAMS
            assert (await server.call_tool("look", {"file": "/"})).is_error

        async with client(PLAIN, "--wait", "300") as server:
            training = asyncio.Event()

            async def progress(done, total, message):
                training.set()

            slow = asyncio.create_task(server.call_tool("forecast", ASKED | {"method": "ictsp"}, None, progress))
            await asyncio.wait_for(training.wait(), 200)
            queued = asyncio.create_task(server.call_tool("forecast", ASKED | {"method": "naive"}))
            for call in (queued, slow):
                await server.call_tool("look", {"file": "sales.csv"})  # by now the server has read what went before
                call.cancel()
            made = await server.call_tool("forecast", ASKED)
            compared = await server.call_tool("compare", {"file": "sales.csv", "horizon": 7, "methods": ["naive"]})
            return made, compared

    made, compared = asyncio.run(session())
    points = [row["forecast"] for row in made.structured_content["rows"]]
    assert points[:7] == pytest.approx(seasonal(120)[-7:], rel=1e-3)
    assert json.loads(made.content[0].text) == made.structured_content
    assert compared.structured_content["rows"][0]["label"] == "naive"
    assert [run.error for run in Catalog().summaries()] == ["", "", "It was cancelled."]
