import pytest
from typer.testing import CliRunner

import agentsf
from agentsf.cli.main import app
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.series import frame, seasonal

DATA = frame(seasonal(300))


@pytest.mark.parametrize(
    ("options", "reply"),
    [
        ({"methods": "ragpot,hybrid", "tools": "seasonal-naive", "top_k": 0}, None),
        ({"methods": "ragpot", "top_k": 0}, playing()),
    ],
)
def test_a_dry_run_shows_a_prompt_that_the_real_run_sends(options, reply):
    with scripted_llm(reply or (lambda _: '{"edits": [], "lessons": []}')) as server:
        options = {"max_windows": 1, "refine": "off", **options, **server.options}
        prompt = agentsf.evaluate(DATA, 7, dry_run=True, **options).attrs["prompt"]
        assert not server.requests
        agentsf.evaluate(DATA, 7, **options)
    assert prompt["method"] == options["methods"].split(",")[-1]
    assert prompt["messages"] in [request.body["messages"] for request in server.requests]


def test_the_command_prints_the_reviewers_prompt_with_no_key(tmp_path):
    DATA.assign(unique_id="Bakery").to_csv(tmp_path / "in.csv", index=False)
    words = ["--dataset", str(tmp_path / "in.csv"), "--methods", "hybrid", "--tools", "naive", "--horizons", "7"]
    shown = CliRunner().invoke(app, ["evaluate", *words, "--llm", "gpt-6-luna", "--dry-run"]).stdout
    assert "Bakery" in shown.partition("One prompt of hybrid")[2].partition("[user]")[2]
