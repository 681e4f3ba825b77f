"""What a command leaves behind when its LLM stops or cannot be read."""

import pandas as pd
import pytest
from typer.testing import CliRunner

import agentsf
from agentsf.cli.main import app
from agentsf.runs.catalog import Catalog
from tests.llm.helpers import in_turn
from tests.support.llm_server import Fault, scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.series import frame, seasonal

DATA = frame(seasonal(400))
NO_EDIT = '{"edits": []}'
HAND_WRITTEN = 'format = 1\nhorizon = 4\n\n[[lessons]]\ntext = "Mine."\n'


@pytest.mark.parametrize(
    ("answers", "flags", "why"),
    [
        ([Fault(429)], [], "failed"),
        ([Fault(503)], ["--note", "Closed on 2021-02-06"], "failed 6 times"),
        ([Fault(503)], ["--refine", "off"], "failed 6 times"),
        ([NO_EDIT, NO_EDIT, Fault(402)], [], "no credit"),
        ([NO_EDIT], ["--max-calls", "3"], "--max-calls 3"),
    ],
)
def test_the_hybrid_still_gives_its_blend_and_the_run_is_incomplete(tmp_path, answers, flags, why):
    DATA.to_csv(tmp_path / "in.csv", index=False)
    words = ["forecast", str(tmp_path / "in.csv"), "--horizon", "7", "--tools", "seasonal-naive"]
    with scripted_llm(in_turn(*answers)) as server:
        llm = ["--llm", "scripted", "--llm-url", server.url, "--price", "0,0"]
        result = CliRunner().invoke(app, [*words, *llm, *flags, "--out", str(tmp_path / "out.csv")])
    run = Catalog().find("latest").facts()
    assert (result.exit_code, run["status"], run["attention"][0]["kind"]) == (2, "incomplete", "llm-stopped")
    assert why in run["error"] and why in result.stderr
    blend = agentsf.forecast(DATA, 7, tools="seasonal-naive")
    assert pd.read_csv(tmp_path / "out.csv")["forecast"].tolist() == pytest.approx(blend["forecast"].tolist())


def test_python_gets_the_blend_and_a_warning(caplog):
    with scripted_llm(lambda _: Fault(503)) as server:
        forecast = agentsf.forecast(DATA, 7, tools="seasonal-naive", **server.options)
    assert len(forecast) == 7 and not forecast.attrs["llm"]["used"]
    assert forecast.attrs["attention"][0]["message"] in caplog.text


def test_scores_of_a_hybrid_that_lost_its_llm_are_marked():
    with scripted_llm(lambda _: Fault(503)) as server, pytest.raises(agentsf.IncompleteRun, match=r"hybrid.*failed"):
        agentsf.evaluate(DATA, 7, methods="hybrid", tools="seasonal-naive", max_windows=2, **server.options)


@pytest.mark.parametrize(
    ("reply", "message"), [(lambda _: "I cannot.", "No reply could be used"), (playing(), "No lesson helped")]
)
def test_optimize_never_replaces_lessons_with_none(tmp_path, reply, message):
    (out := tmp_path / "mine.toml").write_text(HAND_WRITTEN)
    with scripted_llm(reply) as server, pytest.raises(agentsf.AgentsfError, match=message):
        agentsf.optimize(DATA, 4, out=out, context=24, top_k=0, policy="append", **server.options)
    assert out.read_text() == HAND_WRITTEN
