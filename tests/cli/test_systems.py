"""Full disks, odd environments and other systems' ways, through real processes where that matters."""

import csv
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch

import agentsf
from agentsf.core.pretrained import load_pretrained, load_tokenizer
from agentsf.core.storage import write_json
from agentsf.data.write import write_table
from agentsf.events.calendar.holidays import regional_hint
from agentsf.llm.models import STAND_IN
from agentsf.runs.catalog import Catalog
from tests.support.llm_server import Fault, scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.series import frame, seasonal

FORECAST = [sys.executable, "-m", "agentsf", "forecast", "in.csv", "--method", "naive"]


@pytest.fixture(autouse=True)
def in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame(seasonal(300)).assign(unique_id="Łódź").to_csv("in.csv", index=False)


def run(*words, most_bytes=None, stdout=subprocess.PIPE, **environment):
    limit = most_bytes and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)))
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | environment
    return subprocess.run(
        words,
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        env=variables,
        preexec_fn=limit,
    )


@pytest.mark.parametrize(("flags", "unbuffered"), [([], "1"), (["--json"], ""), (["--out", "out.xlsx"], "")])
def test_output_that_does_not_fit_is_an_error(flags, unbuffered):
    with Path("out").open("wb") as out:
        result = run(*FORECAST, "--horizon", "200", *flags, most_bytes=900, stdout=out, PYTHONUNBUFFERED=unbuffered)
    assert result.returncode == 2 and "Error: Cannot write" in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("most_bytes", [100, 200_000])
def test_a_record_or_report_that_does_not_fit_withholds_no_forecast(most_bytes):
    result = run(*FORECAST, "--horizon", "3", "--report", "report.html", most_bytes=most_bytes)
    assert (result.returncode, len(result.stdout.splitlines())) == (2, 4)
    assert "Cannot write report.html" in result.stderr and "Traceback" not in result.stderr


def test_redirected_output_is_utf_8_whatever_the_code_page():
    shutil.copy("in.csv", "Łódź.csv")
    words = [*FORECAST[:3], "evaluate", "--dataset", "Łódź.csv", "--methods", "naive", "--horizons", "2"]
    assert "Łódź" in run(*words, PYTHONIOENCODING="cp1252").stdout


def test_a_replaced_file_keeps_its_permissions_and_a_carriage_return_stays_in_its_cell():
    (out := Path("out.csv")).touch(0o640)
    write_table(pd.DataFrame({"unique_id": ["a\r=3+4"], "y": [1.5]}), out)
    assert out.stat().st_mode & 0o777 == 0o640
    with out.open(newline="") as file:
        assert list(csv.reader(file)) == [["unique_id", "y"], ["a\r=3+4", "1.5"]]


def test_a_file_that_is_open_for_a_moment_is_replaced_afterwards(monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def as_on_windows(draft, path):
        if refusals:
            raise refusals.pop()
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    write_json(Path("run.json"), 1)
    assert Path("run.json").read_text() == "1"


def test_a_script_needs_no_main_guard_and_chroma_reads_no_settings():
    Path(".env").write_text("MIGRATIONS=true", encoding="utf-16")
    with scripted_llm(playing()) as server:
        options = {"method": "ragpot", "refine": "off", "context": 24, "memory": 4, "workers": 1, **server.options}
        Path("mine.py").write_text(f"import agentsf\nprint(len(agentsf.forecast('in.csv', 3, **{options})))")
        result = run(sys.executable, "mine.py", MIGRATIONS="true")
    assert (result.stdout, result.returncode) == ("3\n", 0), result.stderr


def test_a_killed_runs_cost_comes_from_its_trace():
    def reply(prompt):
        if len(server.prompts) == 4:
            process.send_signal(signal.SIGKILL)
        return Fault(text=playing()(prompt), usage=(1000, 10))

    with scripted_llm(reply) as server:
        llm = ["--llm", "m", "--llm-url", server.url, "--price", "1,100", "--concurrency", "1", "--top-k", "0"]
        process = subprocess.Popen([*FORECAST[:-1], "ragpot", "--horizon", "3", *llm], stderr=subprocess.DEVNULL)
        process.wait(120)
    facts = Catalog().find("latest").facts()
    assert (facts["status"], facts["cost_usd"]) == ("interrupted", pytest.approx(3 * 0.002))


def test_with_no_network_a_missing_model_is_named_at_once(monkeypatch):
    from huggingface_hub import constants, hf_hub_download

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint, asked = f"http://127.0.0.1:{deaf.getsockname()[1]}", []
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)

        def load(name, local_files_only, revision):
            asked.append(local_files_only)
            return hf_hub_download(name, "config.json", local_files_only=local_files_only, endpoint=endpoint)

        with pytest.raises(agentsf.SetupError, match="Check the name and the network"):
            load_pretrained(load, "nobody/nothing")
    assert asked == [True]


def test_running_out_of_memory_is_not_blamed_on_the_network():
    def load(name, **_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    with pytest.raises(agentsf.SetupError, match=r"ran out of memory.*--device cpu"):
        load_pretrained(load, "some/model")


def test_a_country_whose_holidays_are_regional_gets_a_hint():
    assert "GB-ENG" in " ".join(agentsf.forecast("in.csv", 3, method="naive", holidays="GB").attrs["messages"])
    assert regional_hint("CA", 2025) and not (regional_hint("GB-ENG", 2025) or regional_hint("DE-Augsburg", 2025))


@pytest.mark.parametrize("name", ["openai-community/gpt2", STAND_IN])
def test_a_download_that_was_cut_off_is_finished(name, tmp_path, monkeypatch):
    from huggingface_hub import constants, hf_hub_download

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    snapshot = Path(hf_hub_download(name, "config.json")).parent
    assert snapshot.is_relative_to(tmp_path)
    whole = load_tokenizer(name)
    assert whole.decode(whole.encode("12 cakes")) == "12 cakes"
    (snapshot / "tokenizer_config.json").unlink()
    assert load_tokenizer(name).chat_template == whole.chat_template
    assert (snapshot / "tokenizer_config.json").exists()
