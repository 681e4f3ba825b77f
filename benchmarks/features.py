"""Times each feature of a forecast through the CLI, Python and MCP, on a small and a large generated file.

python -m benchmarks.features [WORD]    only the features whose name holds WORD

The CLI is a whole process. Python and MCP are one call in a process that has already made a forecast, as in a notebook
or an agent. Each starts with an empty AGENTSF_HOME, but for the run that it scores or compares with. LLM calls go to a
scripted loopback server that answers at once, so those rows show our own overhead.
"""

import asyncio
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from mcp import Client, StdioServerParameters

import agentsf
from agentsf.core.options.base import flag
from benchmarks.chronos_speed import AGENTSF, generated
from tests.support.llm_server import scripted_llm
from tests.support.reviewers import helpful

SIZES, ROWS, HORIZON = (3, 300), 730, 14


def write_files(folder, count):
    """Sales with a promotion every 30 days, the same without their last week, the notes and a listing."""
    rows = pd.read_csv(generated(folder, count, ROWS, "D", 7), parse_dates=["ds"])
    days = pd.date_range(rows["ds"].min(), periods=ROWS + HORIZON)
    promotions, listed = days[10::30], days[::2]
    rows.loc[rows["ds"].isin(promotions), "y"] *= 1.4
    rows["region"] = "r" + rows["unique_id"].str[-1]
    rows.to_csv("now.csv", index=False)
    rows[rows["ds"] <= rows["ds"].max() - pd.Timedelta(days=7)].to_csv("earlier.csv", index=False)
    pd.DataFrame({"date": promotions, "note": "Promotion"}).to_csv("notes.csv", index=False)
    texts = [f"{'Promotion' if day in promotions else 'Meeting'} number {n}" for n, day in enumerate(listed)]
    pd.DataFrame({"date": listed, "note": texts}).to_csv("listing.csv", index=False)


def features(llm):
    """Each is a verb, its keywords beside the data, and whether MCP offers it."""
    return {
        "default": ("forecast", {}, True),
        "notes and holidays": ("forecast", {"notes": "notes.csv", "holidays": "US"}, True),
        "listing": ("forecast", {"notes": "listing.csv"}, True),
        "explain": ("forecast", {"explain": True}, True),
        "totals": ("forecast", {"totals": "region", "sum_over": "week"}, True),
        "report": ("forecast", {"report": "report.html"}, False),
        "previous": ("forecast", {"previous": "latest"}, False),
        "review": ("forecast", llm, False),
        "score": ("score", {}, True),
        "rules": ("optimize", {"method": "hybrid", "out": "rules.toml"}, False),
    }


def by_cli(verb, options):
    data = {"forecast": ["now.csv"], "optimize": ["now.csv"], "score": ["latest", "--actuals", "now.csv"]}
    options = options if verb == "score" else {"horizon": HORIZON, **options}
    flags = [flag(name) if value is True else f"{flag(name)}={value}" for name, value in options.items()]
    subprocess.run([*AGENTSF, verb, *data[verb], *flags], capture_output=True, check=True)


def by_python(verb, options):
    getattr(agentsf, verb)(*(("latest", "now.csv") if verb == "score" else ("now.csv", HORIZON)), **options)


async def by_mcp(client, verb, options):
    given = {"run": "latest", "actuals": "now.csv"} if verb == "score" else {"file": "now.csv", "horizon": HORIZON}
    result = await client.call_tool(verb, given | {k.replace("notes", "notes_file"): v for k, v in options.items()})
    if result.is_error:
        raise RuntimeError(result.content)


async def compare(folder, word, llm):
    home, with_a_run = Path(os.environ["AGENTSF_HOME"]), folder / "with-a-run"
    server = StdioServerParameters(command=AGENTSF[0], args=["mcp"], env=dict(os.environ))
    write_files(folder, 1)
    async with Client(server) as client:
        await by_mcp(client, "forecast", {})
        ways = {"CLI": by_cli, "Python": by_python, "MCP": lambda *asked: by_mcp(client, *asked)}
        for count in SIZES:
            write_files(folder, count)
            for old in (home, with_a_run):
                shutil.rmtree(old, ignore_errors=True)
            agentsf.forecast("earlier.csv", HORIZON)
            home.rename(with_a_run)
            for name, (verb, options, in_mcp) in features(llm).items():
                if word not in name:
                    continue
                print(f"{name:20}{count:4} series", end="")
                for way in list(ways)[: 2 + in_mcp]:
                    shutil.rmtree(home, ignore_errors=True)
                    if verb == "score" or "previous" in options:
                        shutil.copytree(with_a_run, home)
                    start = time.perf_counter()
                    if waiting := ways[way](verb, options):
                        await waiting
                    print(f"  {way} {time.perf_counter() - start:5.1f} s", end="", flush=True)
                print()


def main(word=""):
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch, scripted_llm(helpful) as server:
        os.chdir(scratch)
        os.environ["AGENTSF_HOME"] = f"{scratch}/home"
        asyncio.run(compare(Path(scratch), word, {"llm": "scripted", "llm_url": server.url, "price": "0,0"}))


if __name__ == "__main__":
    main(*sys.argv[1:])
