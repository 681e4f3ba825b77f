import io
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from agentsf.cli.main import app
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.series import frame, seasonal

AGENTSF = [sys.executable, "-m", "agentsf"]


@pytest.fixture
def sales(tmp_path):
    frame(seasonal(300)).assign(unique_id="[red]x\x1b[2J").to_csv(tmp_path / "sales.csv", index=False)
    return str(tmp_path / "sales.csv")


def invoke(*words, **options):
    return CliRunner().invoke(app, list(words), catch_exceptions=False, **options)


def llm_flags(server):
    return ["--llm", server.options["llm"], "--llm-url", server.url, "--price", "1,1"]


def test_a_piped_forecast_is_plain_csv(sales):
    words = ["--horizon", "3", "--method", "naive", "--level", "80,95"]
    result = invoke("forecast", "-", *words, input=Path(sales).read_text())
    rows = pd.read_csv(io.StringIO(result.stdout))
    assert list(rows)[:5] == ["unique_id", "ds", "forecast", "forecast-lo-80", "forecast-hi-80"]
    assert list(rows["ds"]) == ["2020-10-27", "2020-10-28", "2020-10-29"]


def test_on_a_terminal_there_is_a_table_and_a_chart_and_ids_stay_text(sales):
    ours, theirs = pty.openpty()
    command = [*AGENTSF, "forecast", sales, "--horizon", "7", "--method", "seasonal-naive"]
    process = subprocess.Popen(
        command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert process.wait() == 0
    assert all(text in shown.decode() for text in ("80% range", "Expected total", "┌", "[red]x"))
    assert not any(name in shown.decode() for name in ("unique_id  ", "forecast-hi-80"))
    assert max(map(len, re.sub(r"\x1b\[[\d;?]*\w", "", shown.decode()).splitlines())) <= 80
    assert b"\x1b[2J" not in shown


def test_evaluate_shows_the_estimate_and_then_the_tables(sales):
    with scripted_llm(playing()) as server:
        result = invoke("evaluate", "--dataset", sales, "--horizons", "1,4", "--methods", "ragpot", *llm_flags(server))
    assert result.exit_code == 0
    assert "the cap is $5" in result.stderr
    assert all(text in result.stdout for text in ("MSE", "MAE", "h=4", "naive", "ragpot", "$0."))


def test_optimize_shows_a_learning_curve_and_writes_the_prompt(sales, tmp_path):
    with scripted_llm(playing({"Aim lower.": -2})) as server:
        words = ["--dataset", sales, "--horizon", "4", "--out", str(tmp_path / "p.toml"), *llm_flags(server)]
        result = invoke("optimize", *words)
    assert "Learning curve" in result.stdout
    assert "held-out windows the error went from" in result.stderr
    assert 'text = "Aim lower."' in (tmp_path / "p.toml").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--dataset", "wether"], "Did you mean 'weather'"),
        (["--dataset", "co2", "--horizons", "-1"], "--horizons takes a whole number of 1 or more"),
        (["--dataset", "co2", "--llm", "gpt-4.1-mini"], "OPENAI_API_KEY"),
        (["--dataset", "co2", "--methods", "tests.evals.test_evaluation:Broken"], "no luck"),
    ],
)
def test_a_fault_is_one_message_and_exit_code_2(words, message):
    result = invoke("evaluate", *words)
    assert result.exit_code == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("words", ["", "forecast", "evaluate", "view", "runs", "runs delete"])
def test_help_shows_no_flag_as_if_it_took_a_value(words):
    shown = invoke(*words.split(), "--help").stdout
    assert "--help" in shown and "<bool>" not in shown


def test_the_forecasts_help_is_brief_and_help_all_has_the_rest():
    brief, whole = (invoke("forecast", flag).stdout for flag in ("--help", "--help-all"))
    assert "--notes" in brief and "--help-all" in brief and "--scheduler" not in brief
    assert "--notes" in whole and "--scheduler" in whole and "seasonal-naive" in whole


def test_help_loads_no_heavy_library():
    code = "import sys, agentsf.cli.main; assert not {'numpy', 'pandas', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_stopped_at_random_points_a_run_resumes_and_repeats_only_calls_in_flight(sales, tmp_path, monkeypatch):
    forecaster, running = playing({"One.": -1, "Two.": -1}), {}

    def reply(prompt):
        if len(server.prompts) >= running["stop_at"] and (sent := running.pop("signal", None)):
            running["process"].send_signal(sent)
        return forecaster(prompt)

    with scripted_llm(reply, delay=0.01) as server:
        words = ["evaluate", "--dataset", sales, "--horizons", "4", "--methods", "ragpot", *llm_flags(server)]
        words += ["--concurrency", "2", "--context", "16"]
        stops = np.random.default_rng(0).integers(10, 30, size=3).cumsum()
        for stop_at, sent in zip(stops, [signal.SIGINT, signal.SIGKILL, signal.SIGKILL], strict=True):
            running |= {"stop_at": stop_at, "signal": sent, "process": subprocess.Popen([*AGENTSF, *words])}
            assert running["process"].wait() == (130 if sent == signal.SIGINT else -9)
            if sent == signal.SIGINT:
                paid_before_ctrl_c = list(server.prompts)
        invoke(*words, "--out", str(tmp_path / "resumed"))
        prompts = list(server.prompts)
        monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / "fresh"))
        invoke(*words, "--out", str(tmp_path / "whole"))
    assert all(prompts.count(prompt) == 1 for prompt in paid_before_ctrl_c)
    assert len(prompts) - len(set(prompts)) <= 2 * 2
    assert (tmp_path / "resumed/predictions.csv").read_text() == (tmp_path / "whole/predictions.csv").read_text()
