import json
import socket
import threading

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import agentsf
from agentsf import commands
from agentsf.classical.naive import SeasonalNaive
from agentsf.core.options.cluster import ClusterOptions
from agentsf.engine import cluster
from tests.support.llm_server import Fault, scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.reviewers import silent
from tests.support.series import frame, seasonal
from tests.support.stored_runs import sales

DATA = frame(*(seasonal(150, seed) for seed in range(3)))
OPTIONS = {"methods": "analog,ragpot,ragpot-mv", "max_windows": 3, "context": 16, "memory": 3, "concurrency": 2}


@pytest.fixture
def dask():
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as running:
        yield running


def test_a_cluster_gives_one_processs_numbers_though_a_worker_is_killed(dask, isolated_home, tmp_path, monkeypatch):
    forecaster, killed = playing({"Aim lower.": -2}), threading.Event()

    def reply(prompt):
        if len(server.prompts) >= 15 and not killed.is_set():
            killed.set()
            for nanny in dask.workers.values():
                nanny.process.process._process.kill()
        return forecaster(prompt)

    with scripted_llm(reply) as server:
        options = OPTIONS | server.options | {"price": (1, 1)}
        spread = agentsf.evaluate(DATA, 4, scheduler=dask.scheduler_address, **options)
        sent = len(server.prompts)
        [run] = isolated_home.glob("runs/*")
        monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / "alone"))
        alone = agentsf.evaluate(DATA, 4, **options)
    assert killed.is_set()
    pd.testing.assert_frame_equal(spread, alone)
    spans = [json.loads(line) for line in (run / "spans.jsonl").read_text().splitlines()]
    assert {s["name"] for s in spans if s["kind"] == "method"} == {"naive", "analog", "ragpot", "ragpot-mv"}
    assert len({span["id"] for span in spans}) == len(spans)
    assert json.loads((run / "run.json").read_text())["llm_calls"] >= sent


def test_tasks_share_the_cap(dask):
    with scripted_llm(playing()) as server, pytest.raises(agentsf.IncompleteRun, match="--max-calls"):
        agentsf.evaluate(DATA, 4, scheduler=dask.scheduler_address, max_calls=11, **OPTIONS, **server.options)
    assert 0 < len(server.prompts) <= 11


class Picky(SeasonalNaive):
    def predict(self, windows):
        if any(window.id == "d" for window in windows):
            raise RuntimeError("no luck")
        return super().predict(windows)


def test_a_split_forecast_has_the_numbers_and_findings_of_one_process(dask):
    data = pd.concat([sales(["a", "b", "c", "d"], rows=200), sales(["new"], rows=5)])
    data.loc[data["unique_id"] == "c", "y"] = np.random.default_rng(0).normal(size=200).cumsum()
    notes = pd.DataFrame({"date": "2024-07-20", "note": ["Fair", "Fair", "Shut"], "effect": ["+50%", "+50%", "=0"]})
    with scripted_llm(silent) as server:
        options = server.options | {"top_k": 0, "refine": "off", "context": 14, "tools": ["analog", "naive", Picky()]}
        options["notes"] = notes.assign(unique_id=["a", "d", "c"])
        split = agentsf.forecast(data, 4, scheduler=dask.scheduler_address, **options)
        whole = agentsf.forecast(data, 4, **options)

    pd.testing.assert_frame_equal(split, whole)
    assert split.attrs | {"run": ""} == whole.attrs | {"run": ""}
    found = {finding["kind"]: finding for finding in split.attrs["findings"]}
    assert found["weights"]["forecasts"] == 4
    assert [list(edit["by_series"]) for edit in found["edits"]["edits"]] == [["a"], ["c"], ["d"]]
    assert found["dropped_tools"]["dropped"][0]["series"] == ["d"]
    assert {"backtest", "review", "fallback", "limit", "totals"} <= found.keys()


def test_workers_starts_a_cluster_of_its_own():
    pd.testing.assert_frame_equal(*(agentsf.evaluate(DATA, 4, methods="analog", workers=n) for n in (1, None)))


def test_that_cluster_takes_no_client_without_its_keys():
    with cluster.connect(ClusterOptions(workers=1)) as own, pytest.raises(OSError):
        Client(own.scheduler.address.replace("tls:", "tcp:"), timeout=1, set_as_default=False)


def test_a_workers_fault_comes_back_as_the_same_clear_error():
    with scripted_llm(lambda prompt: Fault(401)) as server, pytest.raises(agentsf.SetupError, match="AGENTSF_LLM_KEY"):
        agentsf.evaluate(DATA, 4, workers=1, **OPTIONS, **server.options)


def test_an_unreachable_scheduler_and_a_missing_extra_name_the_fix(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(agentsf.SetupError, match="dask scheduler"):
            agentsf.evaluate(DATA, 4, methods="naive", scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    monkeypatch.setattr(commands, "find_spec", lambda name: None)
    with pytest.raises(agentsf.SetupError, match="pip install"):
        agentsf.evaluate(DATA, 4, methods="naive", workers=2)
