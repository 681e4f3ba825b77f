import json

import numpy as np
import pandas as pd
import pytest

import agentsf
from agentsf.commands import run_evaluation
from tests.support.llm_server import Fault, scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.series import frame, seasonal

DATA = frame(seasonal(200), seasonal(200, seed=1, level=500))
PLAIN_RAGPOT = {"methods": "ragpot", "refine": "off", "top_k": 0}


class Drift(agentsf.Method):
    def predict(self, windows):
        return [w.filled[-1] + np.diff(w.filled).mean() * np.arange(1, w.horizon + 1) for w in windows]


class Broken(agentsf.Method):
    def predict(self, windows):
        raise RuntimeError("no luck")


class Spy(Drift):
    def __init__(self):
        self.served = []

    def fit(self, history):
        self.history = history

    def predict(self, windows):
        self.served += [(self.history, window) for window in windows]
        return super().predict(windows)


def predictions(data, horizon, **options):
    return run_evaluation(data, horizons=horizon, methods="naive", **options).evaluation.predictions


def test_the_files_agree_with_each_other(tmp_path):
    agentsf.evaluate([DATA, "co2"], [1, 7], methods="seasonal-naive", out=tmp_path)
    metrics, rows = pd.read_csv(tmp_path / "metrics.csv"), pd.read_csv(tmp_path / "predictions.csv")
    bounds = [f"{method}-{side}-80" for method in ("naive", "seasonal-naive") for side in ("lo", "hi")]
    assert list(rows) == ["dataset", "unique_id", "ds", "cutoff", "y", "naive", "seasonal-naive", *bounds]
    for (dataset, method), scores in metrics.query("horizon == 7").groupby(["dataset", "method"]):
        own = rows[rows["dataset"] == dataset]
        assert scores["mse"].item() == pytest.approx(((own["y"] - own[method]) ** 2).mean())
        assert scores["windows"].item() == len(own) / 7
    assert set(pd.read_csv(tmp_path / "series_metrics.csv")["unique_id"]) == {"s0", "s1", "co2"}
    facts = json.loads((tmp_path / "run.json").read_text())
    assert (facts["status"], facts["llm_calls"], len(facts["datasets"])) == ("finished", 0, 2)
    assert "| seasonal-naive |" in (tmp_path / "tables.md").read_text()
    assert r"\begin{tabular}" in (tmp_path / "tables.tex").read_text()


def test_a_clearly_better_method_is_marked_the_winner():
    scores = agentsf.evaluate(DATA, 7, methods="seasonal-naive").set_index("method")
    assert scores["winner"].to_dict() == {"naive": False, "seasonal-naive": True}
    assert scores.loc["seasonal-naive", "skill"] > 0.9
    assert 0 < scores.loc["naive", "gap_lo"] < scores.loc["naive", "gap"] < scores.loc["naive", "gap_hi"]


def test_36_monthly_rows_are_enough():
    scores = agentsf.evaluate(frame(seasonal(36, period=12), freq="MS"), 6, methods="seasonal-naive,analog")
    assert set(scores["windows"]) == {3}
    assert scores["mase"].notna().all()


def test_mase_is_undefined_for_a_constant():
    results = run_evaluation(frame(np.full(40, 7.0)), horizons=2, methods="naive")
    assert results.frame["mase"].isna().all()
    assert "undefined" in results.tables[2].rows[0]


@pytest.mark.parametrize("cutoff", ["2020-01-05", "2020-01-05 23:00", "23:00"])
def test_a_backtest_can_run_day_ahead_from_midnight(cutoff):
    rows = predictions(frame(seasonal(250), freq="h"), 24, cutoff=cutoff)
    assert set(rows["cutoff"].dt.hour) == {23}
    assert rows["ds"].max() == pd.Timestamp("2020-01-10 23:00")
    assert cutoff == "23:00" or rows["ds"].min() == pd.Timestamp("2020-01-06")


def test_origins_count_back_from_each_series_end():
    rows = predictions(frame(seasonal(100), seasonal(60)), 5, step=2, max_windows=3)
    days = (rows.groupby("unique_id")["cutoff"].unique().map(lambda dates: list(dates.dayofyear))).to_dict()
    assert days == {"s0": [91, 93, 95], "s1": [51, 53, 55]}


def test_no_fit_holds_a_row_dated_after_a_window_that_it_serves():
    lengths = [40, 90, 95, 200, 420, 900, 905, 2000]
    agentsf.evaluate(frame(*map(seasonal, lengths)), 5, methods=[spy := Spy()], max_windows=3)
    assert len(spy.served) == 3 * len(lengths)
    assert all(one.times[-1] <= window.times[-1] for history, window in spy.served for one in history.series)
    assert max(len(one) for history, _ in spy.served for one in history.series) > 1900


def test_a_users_method_joins_by_object_or_by_name():
    line = frame(np.arange(50.0))
    for method in (Drift(), "tests.evals.test_evaluation:Drift"):
        assert agentsf.evaluate(line, 3, methods=[method]).set_index("method")["mse"]["Drift"] == 0


def test_one_failing_method_is_marked_and_the_rest_finish(tmp_path):
    with pytest.raises(agentsf.IncompleteRun, match=r"Broken on .*no luck") as raised:
        agentsf.evaluate(DATA, 3, methods=[Broken(), "seasonal-naive"], out=tmp_path)
    assert raised.value.metrics["mse"].notna().tolist() == [True, False, True]
    assert "failed" in (tmp_path / "tables.md").read_text()


def test_a_capped_run_compares_common_windows_and_then_resumes():
    with scripted_llm(playing()) as server:
        options = {**PLAIN_RAGPOT, **server.options, "max_windows": 5, "max_calls": 6}
        with pytest.raises(agentsf.IncompleteRun, match="--max-calls") as raised:
            agentsf.evaluate(DATA, 3, **options)
        resumed = agentsf.evaluate(DATA, 3, **options)
    assert raised.value.metrics["windows"].tolist() == [6, 6]
    assert resumed["windows"].tolist() == [10, 10]
    assert len(server.prompts) == 10


def test_llms_and_seeds_are_separate_rows_with_their_own_calls():
    with scripted_llm(playing()) as server:
        options = {**PLAIN_RAGPOT, **server.options, "llm": "one,two", "seeds": "0,1", "max_windows": 1}
        evaluation = run_evaluation(DATA, horizons=3, **options).evaluation
    assert evaluation.summary[["label", "seeds", "calls"]].to_numpy().tolist() == [
        ["naive", 1, 0],
        ["ragpot (one)", 2, 4],
        ["ragpot (two)", 2, 4],
    ]
    assert "ragpot (two)_seed1" in evaluation.predictions


def test_a_refused_key_ends_the_run_before_other_work(monkeypatch, isolated_home):
    monkeypatch.setenv("AGENTSF_LLM_KEY", "sk-very-secret-key")
    with scripted_llm(lambda prompt: Fault(401)) as server, pytest.raises(agentsf.SetupError):
        agentsf.evaluate(DATA, 3, methods=[spy := Spy(), "ragpot"], **server.options)
    assert not spy.served
    assert not any(b"very-secret" in file.read_bytes() for file in isolated_home.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dataset": "wether"}, "Did you mean 'weather'"),
        ({"dataset": "nowhere.csv"}, "nowhere.csv"),
        ({"methods": "ragpt"}, "Did you mean 'ragpot'"),
        ({"methods": "no_such_module:X"}, "Cannot load the method"),
        ({"horizons": 0}, "--horizons takes a whole number of 1 or more"),
        ({"horizons": "1,x"}, "whole number of 1 or more, not 'x'"),
        ({"horizons": 2.5}, "whole number"),
        ({"horizons": 500}, "has 200 rows, and a horizon of 500 needs 502"),
        ({"horizons": None}, "Give --horizons"),
        ({"memory": "many"}, "whole number or 'all'"),
        ({"level": 0.8}, "percentages"),
        ({"cutoff": "2031-01-01"}, "Its rows run from"),
        ({"max_window": 3}, "Did you mean 'max_windows'"),
    ],
)
def test_bad_input_is_refused_before_a_run_starts(options, message, isolated_home):
    with pytest.raises(agentsf.InputError, match=message):
        agentsf.evaluate(**{"dataset": DATA, "horizons": 3, "methods": "naive", **options})
    assert not list(isolated_home.glob("runs/*"))
