"""What commit 593bc4f stored still opens whole. That commit wrote `home.tar.xz`, through `make_home.py`."""

import json
import tarfile
from pathlib import Path

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import agentsf
from agentsf.agents.lessons.prompt_file import SavedPrompt
from agentsf.cli.main import app
from agentsf.runs.catalog import Catalog
from tests.support.browser import chart_traces, chromium, needs_chromium, viewer, watched_page


@pytest.fixture
def runs(tmp_path, isolated_home, monkeypatch):
    """Each run's `run.json`, as it lies on disk, by command."""
    with tarfile.open(Path(__file__).with_name("home.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    stored = [json.loads(path.read_text()) for path in isolated_home.glob("runs/*/run.json")]
    assert [facts["format"] for facts in stored] == [1, 1, 1]
    return {facts["command"]: facts for facts in stored}


def test_its_runs_are_listed(runs):
    listed = CliRunner().invoke(app, ["runs"]).stdout
    assert listed.count("finished") == 3
    assert all(facts["id"] in listed for facts in runs.values())
    assert Catalog().get(runs["evaluate"]["id"]).summary().best == "seasonal-naive"


@needs_chromium
def test_its_runs_open_whole_in_the_viewer(runs, isolated_home):
    with viewer() as url, chromium() as browser, watched_page(browser, url) as page:
        for command, facts in runs.items():
            address = f"{url}runs/{facts['id']}"
            [verdict] = json.loads((isolated_home / "runs" / facts["id"] / "overview.json").read_text())["verdicts"]
            [fit] = facts["findings"]
            page.goto(address)
            for line in (verdict["headline"], *verdict["lines"], *fit["lines"], *facts.get("remarks", ())):
                expect(page.locator(".overview")).to_contain_text(line)
            expect(page.locator(".learning")).to_contain_text("Aim lower." if fit["details"]["lessons"] else "Round 1")
            if command == "forecast":
                expect(page.locator(".totals tbody tr").first).to_contain_text("Fair +20.")
                expect(page.locator(".gate")).to_contain_text("of 20 origins")
                assert len(chart_traces(page)["no better"]["y"]) == 20
            if command != "optimize":
                page.goto(f"{address}/windows")
                assert facts["methods"][-1] in chart_traces(page)
            page.goto(f"{address}/prompt")
            expect(page.get_by_role("option", name="Round 2")).to_be_visible()
            page.goto(f"{address}/trace")
            expect(page.get_by_role("treeitem").filter(has_text=facts["methods"][-1]).first).to_be_visible()
        page.goto(f"{url}compare?a={runs['evaluate']['id']}&b={runs['forecast']['id']}")
        expect(page.locator(".changes li")).to_have_text(["Aim lower."] * 2)


def test_its_replies_and_memories_repeat_a_run_with_no_call(runs, isolated_home):
    old, stores = runs["evaluate"], set(isolated_home.glob("memory/*/*"))
    templates = Path(__file__).with_name("templates")  # a reply is found by its prompt, so these give that commit's
    scores = agentsf.evaluate(**old["options"], variant="paper", templates=templates, max_calls=0)

    assert list(scores["mse"]) == pytest.approx([row["mse"] for row in old["summary"]])
    assert set(isolated_home.glob("memory/*/*")) == stores
    # The memories' descriptions come from their store, and every other reply from the cache.
    assert 0 < Catalog().get(scores.attrs["run"]).facts()["cached_calls"] < old["llm_calls"]


def test_its_prompt_file_loads(runs):
    stored = runs["optimize"]["prompt"]
    assert SavedPrompt.load("prompt.toml").model_dump(mode="json", include=set(stored)) == stored
