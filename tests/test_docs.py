"""The manual's commands, code and links."""

import re
import shlex
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from zlib import crc32

import httpx
import pandas as pd
import pytest
from distributed import LocalCluster
from typer.main import get_command
from typer.testing import CliRunner

from agentsf.cli.main import app
from agentsf.evals import datasets
from tests.support.baselines import flat_reply
from tests.support.llm_server import scripted_llm
from tests.support.neural import TINY
from tests.support.ragpot_llm import is_forecast, is_refinement, playing
from tests.support.series import frame, seasonal
from tests.support.stored_runs import latest_run

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text("utf-8")
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
}
REFERENCE = [page for page in PAGES if "/guides/" not in page]  # test_guides.py runs the others


def blocks(page, language=r"\w*"):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.S | re.M)


def commands(page):
    lines = "\n".join(blocks(page)).replace("\\\n", " ").splitlines()
    found = (re.match(r"(?:\$ )?(?:python run )?agentsf ([^|>]*)", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]


@pytest.mark.parametrize("page", PAGES)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    group = get_command(app)
    for name, *words in commands(page):
        group.commands[name].make_context(name, words)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    """A folder with the files that the manual names, generated benchmark tables, and scripted hosted LLMs."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    frame(seasonal(400)).to_csv(tmp_path / "sales.csv", index=False)
    monkeypatch.chdir(tmp_path)

    def table(name):
        columns = {column: seasonal(1500, crc32((name + column).encode()), period=24) for column in ("load", "OT")}
        return pd.DataFrame({"date": pd.date_range("2020-01-01", periods=1500, freq="h"), **columns})

    monkeypatch.setattr(datasets, "_benchmark_table", table)
    ragpot, baselines = playing({"Aim lower.": -2}), flat_reply(0.5)

    def reply(prompt):
        if "You answer a planner's question" in prompt:
            return '{"answer": "Enough."}'
        return (ragpot if is_forecast(prompt) or is_refinement(prompt) else baselines)(prompt)

    with scripted_llm(reply) as server:
        for provider, address in {"OPENAI": server.url, "DEEPSEEK": server.root}.items():
            monkeypatch.setenv(f"{provider}_API_BASE", address)
            monkeypatch.setenv(f"{provider}_API_KEY", "not-a-real-key")
        yield


def cut_down(name, words):
    """The same command, with only as much work as shows that it runs."""
    given = dict(pairwise(words))
    smaller = {"--device": "auto", "--seeds": "0,1", "--port": "0"}
    smaller = {flag: value for flag, value in smaller.items() if flag in given}
    if given.get("--llm", "").startswith("local"):
        smaller["--llm"] = "gpt-4.1-mini"
    if name in ("evaluate", "ablate"):
        smaller |= {"--horizons": "4", "--max-windows": "2"}
        smaller |= {"--dataset": ",".join(given["--dataset"].split(",")[:2])} if "--dataset" in given else {}
    if name == "evaluate" and not {"--methods", "--llm"} & given.keys():  # the real stand-in model
        smaller |= {"--refine": "off", "--top-k": "1", "--context": "16"}
    trains = any("ictsp" in word or "timefk" in word for word in words)
    if trains:
        smaller["--max-steps"] = "5"
    kept = [word for word, before in zip(words, ["", *words], strict=False) if not {word, before} & smaller.keys()]
    kept += [word for pair in smaller.items() for word in pair]
    if trains:
        kept += ["--set", f"{TINY},validation_windows=4,ictsp.lookback=16,timefk.stride=331,timefk.backbone_depth=1"]
    return [name, *kept, *["--yes"] * ("--all" in words)]


def run(words):
    if words[0] == "view":
        with subprocess.Popen([sys.executable, "-m", "agentsf", *words], stdout=subprocess.PIPE, text=True) as viewer:
            try:
                assert httpx.get(viewer.stdout.readline().strip(), trust_env=False).status_code == 200
            finally:
                viewer.terminate()
    elif "tcp://SCHEDULER:8786" in words:
        with LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as cluster:
            run([word.replace("tcp://SCHEDULER:8786", cluster.scheduler_address) for word in words])
    else:
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, f"{shlex.join(words)}\n{result.stderr}"


@pytest.mark.parametrize("page", [page for page in REFERENCE if commands(page) or blocks(page, "python")])
def test_every_command_and_every_piece_of_python_runs(page, stand_ins):
    if "57f98c" in PAGES[page]:  # the run that the page deletes, and a later one
        run(["forecast", "sales.csv", "--horizon", "1", "--method", "naive"])
        shutil.copytree(latest_run().folder, latest_run().folder.with_name("20200101-000000-57f98c"))
    for name, *words in commands(page):
        run(cut_down(name, words))
    for code in blocks(page, "python"):
        exec(code, {"__name__": "docs"})
