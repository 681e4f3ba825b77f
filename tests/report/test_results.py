"""Results as data: a frame's attrs, --json, --quiet, and what a forecast's run stores."""

import json
import pickle
import re
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import agentsf
from agentsf.cli.main import app
from agentsf.core.findings import Finding
from agentsf.report.findings.words import words
from tests.support.findings import one_of
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.reviewers import harmful, helpful
from tests.support.stored_runs import latest_run, paydays, sales


class Chatty(agentsf.Method):
    def predict(self, windows):
        print("thinking")
        return [[window.values[-1]] * window.horizon for window in windows]

    def findings(self):
        return [agentsf.Remark("I repeat the last value.", {"lag": 1})]


@pytest.fixture
def shop(tmp_path):
    data = sales().drop(index=50)
    data.loc[119, "y"] *= 100
    data.to_csv(tmp_path / "shop.csv", index=False)
    return str(tmp_path / "shop.csv")


def invoke(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def test_every_finding_has_a_kind_of_its_own_and_a_wording():
    types = Finding.__subclasses__()
    assert len({kind.kind for kind in types}) == len(types) > 20
    assert set(types) <= set(words.registry)


def test_json_and_attrs_and_the_stored_run_hold_the_same(shop):
    shown = json.loads(invoke("forecast", shop, "--horizon", 3, "--method", f"{__name__}:Chatty", "--json").stdout)
    stored = latest_run().facts()
    frame = agentsf.forecast(shop, 3, method=Chatty())

    assert shown.keys() == {"run", "findings", "forecast", "attention", "llm"}
    assert frame.attrs.keys() == {"run", "findings", "attention", "llm", "messages"}
    assert (shown["run"], frame.attrs["run"]) == (stored["id"], latest_run().id)
    for key in ("findings", "attention", "llm"):
        assert shown[key] == frame.attrs[key] == stored[key]
    assert shown["forecast"] == frame.assign(ds=frame["ds"].astype(str)).to_dict("records")
    assert shown["llm"] is None
    assert [(list(item), item["kind"]) for item in shown["attention"]] == [(["series", "kind", "message"], "typo")]
    assert one_of(shown["findings"], "remark")["details"] == {"lag": 1}
    assert "I repeat the last value." in frame.attrs["messages"]


def test_attrs_survive_parquet_and_pickle_and_are_not_copied_item_by_item(shop, tmp_path):
    frame = agentsf.forecast(shop, 3, method="naive")
    frame.to_parquet(tmp_path / "f.parquet")

    assert pd.read_parquet(tmp_path / "f.parquet").attrs == frame.attrs
    assert b"agentsf.report" not in pickle.dumps(frame)
    assert frame.head().attrs["findings"][-1] is frame.attrs["findings"][-1]


def test_quiet_leaves_results_attention_and_errors(shop):
    loud, quiet = (invoke("forecast", shop, "--horizon", 3, "--method", "naive", *more) for more in ([], ["--quiet"]))
    failed = invoke("forecast", shop, "--horizon", 0, "--quiet", "--json")

    assert quiet.stdout == loud.stdout
    assert quiet.stderr.splitlines() == loud.stderr.splitlines()[:1] != loud.stderr.splitlines()
    assert quiet.stderr.startswith("Attention: north")
    assert (failed.exit_code, failed.stdout, failed.stderr[:6]) == (2, "", "Error:")


def test_every_other_command_prints_one_object(shop, tmp_path):
    def result(*words):
        shown = json.loads(invoke(*words, "--json").stdout)
        return shown["run"], {finding["kind"] for finding in shown["findings"]}, shown

    data = ["--dataset", shop]
    with scripted_llm(playing()) as server:
        llm = [*data, "--llm", "scripted", "--llm-url", server.url, "--context", 14, "--top-k", 0]
        run, kinds, shown = result("evaluate", *llm, "--horizons", 3, "--methods", "ragpot", "--max-calls", 0)
        assert (run, {"best_method", "method_failed"} - kinds, len(shown["scores"])) == (latest_run().id, set(), 2)
        assert (
            result("evaluate", *llm, "--methods", "ragpot", "--horizons", 3, "--dry-run")[2]["estimates"][1]["calls"]
            > 0
        )
        assert "best_method" in result("ablate", "rounds", *llm, "--horizons", 3, "--max-windows", 1)[1]
        assert (
            "held_out" in result("optimize", *llm, "--horizon", 3, "--max-calls", 60, "--out", tmp_path / "p.toml")[1]
        )
    assert "training" in result("train", "ictsp", *data, "--horizon", 3, "--max-steps", 2, "--out", tmp_path / "m")[1]
    assert [run["command"] for run in result("runs")[2]["runs"]] == ["train", "optimize", "ablate", "evaluate"]
    assert json.loads(invoke("runs", "--json", "delete", run).stdout)["deleted"] == [run]
    assert invoke("--version").stdout == f"agentsf {version('agentsf')}\n"


@pytest.mark.parametrize(
    ("options", "reply", "used"),
    [
        ({"tools": "seasonal-naive"}, helpful, True),
        ({"tools": "seasonal-naive"}, harmful, False),
        ({"method": "ragpot"}, playing(), True),
        ({"method": "ragpot"}, lambda prompt: "I would rather not.", False),
    ],
)
def test_the_llm_counts_as_used_only_if_it_changed_a_number(options, reply, used):
    with scripted_llm(reply) as server:
        llm = server.options | {"price": (1, 1), "top_k": 0, "refine": "off", "context": 28}
        frame = agentsf.forecast(paydays(), 7, holidays="none", **llm, **options)

    assert frame.attrs["llm"] == {"used": used, "cost_usd": latest_run().facts()["cost_usd"]}
    assert frame.attrs["llm"]["cost_usd"] > 0


def test_totals_are_against_a_year_before_with_the_largest_change_first():
    data = sales(["steady", "doubled", "new"], rows=500).assign(y=np.repeat([10.0, 10, 10, 20, 10, 10], 250))
    frame = agentsf.forecast(data[:1090], 7, method="naive")

    totals = one_of(frame.attrs["findings"], "totals")["totals"]
    found = [(total["series"], total["total"], total["year_before"]) for total in totals]
    assert found == [("doubled", 140, 70), ("steady", 70, 70), ("new", 70, None)]
    assert re.search(
        r"- doubled: 140 \(.* to .*\), against 70 a year before \(\+100%\)", "\n".join(frame.attrs["messages"])
    )


def test_a_run_stores_the_whole_forecast_and_what_shaped_it(monkeypatch):
    monkeypatch.setenv("AGENTSF_BF16", "0")
    data, notes = sales(), pd.DataFrame({"date": ["2024-05-01"], "note": ["Fair"], "effect": ["+50%"]})
    agentsf.forecast(data, 9, method="naive", notes=notes.assign(effect="+5%"))
    other_notes = latest_run().facts()["input_hashes"]["notes"]
    frame = agentsf.forecast(data, 9, tools="chronos-2", point="median", notes=notes)
    table, facts = pd.read_parquet(latest_run().file("forecast.parquet")), latest_run().facts()

    pd.testing.assert_frame_equal(table[list(frame)], frame)
    assert table["forecast-q-50"].to_numpy() == pytest.approx(frame["forecast"].to_numpy())
    assert table["forecast-q-90"].to_numpy() == pytest.approx(frame["forecast-hi-80"].to_numpy())
    assert table["forecast-mean"].sum() == pytest.approx(
        sum(total["total"] for total in one_of(facts["findings"], "totals")["totals"])
    )
    assert list(table["forecast-seasonal-naive"]) == list(
        agentsf.forecast(data, 9, method="seasonal-naive")["forecast"]
    )
    assert set(table["forecast-cutoff"]) == {data["ds"].max()}
    assert facts["environment"]["AGENTSF_BF16"] == "0"
    assert one_of(facts["findings"], "model")["precision"] == "float32"
    assert facts["input_hashes"]["notes"] != other_notes
