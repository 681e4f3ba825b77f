import asyncio
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agentsf
from agentsf.core.method_table import METHODS
from tests.support.llm_server import scripted_llm
from tests.support.pretrained import ADAPTED, without_download
from tests.support.series import frame, seasonal

WITHOUT_AN_LLM = ["naive", "seasonal-naive", "analog", "ets", "theta", "chronos-2", "hybrid"]
IN_ORDER = ["forecast-lo-95", "forecast-lo-50", "forecast", "forecast-hi-50", "forecast-hi-95"]


@pytest.mark.parametrize("horizon", [1, 2])
@pytest.mark.parametrize("method", METHODS)
def test_horizons_1_and_2_give_that_many_rows_with_intervals(method, horizon):
    with scripted_llm(lambda prompt: str([1] * horizon)) as server:
        own = without_download(method) if method in (*WITHOUT_AN_LLM, *ADAPTED) else server.options
        rows = agentsf.forecast(frame(seasonal(60)), horizon, method=method, max_steps=2, rounds=1, top_k=0, **own)
    assert list(rows["ds"]) == list(pd.date_range("2020-03-01", periods=horizon))
    assert (rows["forecast-lo-80"] < rows["forecast-hi-80"]).all()


@pytest.mark.parametrize("method", WITHOUT_AN_LLM)
def test_awkward_series_side_by_side(method):
    rng = np.random.default_rng(0)
    spike = np.zeros(90)
    spike[40] = 50
    series = {
        "sevens": np.full(90, 7.0),
        "zeros": np.zeros(90),
        "spike": spike,
        "five rows": [3, 4, 5, 4, 3],
        "one row": [9],
        "falling to zero": np.linspace(30, 0, 90),
        "has been negative": np.linspace(30, -5, 90),
        "huge level": 1e9 + seasonal(90, level=0, noise=0.01) / 10,
        "one day in three": rng.poisson(2, 300) * (rng.random(300) < 1 / 3),
        "launched late": np.concatenate([np.zeros(365), seasonal(40, level=100)]),
    }
    data = frame(*series.values())
    data["unique_id"] = data["unique_id"].map({f"s{n}": name for n, name in enumerate(series)})
    result = agentsf.forecast(data, 7, method=method, level=[50, 95])
    rows = dict(list(result.groupby("unique_id")))

    assert set(rows) == set(series)
    assert np.isfinite(result[IN_ORDER]).all(axis=None)
    assert (np.diff(result[IN_ORDER], axis=1) >= 0).all()
    assert rows["sevens"]["forecast"].to_numpy() == pytest.approx(7)
    assert rows["zeros"]["forecast"].to_numpy() == pytest.approx(0)
    assert rows["falling to zero"]["forecast-lo-95"].min() >= 0
    assert rows["has been negative"]["forecast"].max() < 0
    assert rows["launched late"]["forecast"].min() > 90
    swing = rows["huge level"]["forecast"].to_numpy() - 1e9
    assert np.abs(swing).max() < 0.4
    if method != "naive":
        assert np.ptp(swing) > 0.4
    if "naive" not in method:
        assert 0.3 < rows["one day in three"]["forecast"].mean() < 1.2
        assert set(result.loc[result["fallback"].str.contains("fewer than"), "unique_id"]) == {"five rows", "one row"}
    assert any("--floor none" in line for line in result.attrs["messages"])


def test_a_method_that_ignores_notes_says_so(caplog):
    agentsf.forecast(frame(seasonal(20)), 1, method="naive", holidays="US")
    assert "--holidays has no effect here. It is for: hybrid." in caplog.text


def test_a_stated_effect_reaches_a_series_too_short_for_the_tools():
    notes = pd.DataFrame({"date": ["2020-01-06"], "note": ["Closed"], "effect": ["=0"]})
    assert agentsf.forecast(frame([4, 6, 4, 6]), 3, notes=notes)["forecast"].tolist() == [5, 0, 5]


def test_the_floor_can_be_lifted():
    data = frame(np.abs(np.random.default_rng(0).normal(size=30)))
    assert agentsf.forecast(data, 9, method="naive", floor="none")["forecast-lo-80"].min() < 0


@settings(max_examples=25)
@given(st.lists(st.floats(-1e6, 1e6) | st.just(np.nan), min_size=2, max_size=30), st.sampled_from(["analog", "naive"]))
def test_bounds_are_finite_in_order_and_nested(values, method):
    rows = agentsf.forecast(frame([1.0, *values, 2.0]), 3, method=method, level=[95, 50])
    assert np.isfinite(rows[IN_ORDER]).all(axis=None)
    assert (np.diff(rows[IN_ORDER], axis=1) >= 0).all()


def test_a_series_forecast_ignores_other_series_and_row_order(tmp_path, monkeypatch):
    data = frame(seasonal(200), seasonal(50, seed=1, level=1e6), seasonal(700, seed=2))
    alone = agentsf.forecast(data[data["unique_id"] == "s0"], 5, method="chronos-2")
    monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / "no answers yet"))
    together = agentsf.forecast(data.sample(frac=1, random_state=0), 5, method="chronos-2")
    pd.testing.assert_frame_equal(together[:5], alone, rtol=1e-6)


def test_ids_come_back_as_they_were_given():
    data = frame(seasonal(20), seasonal(20))
    numbered = data.assign(unique_id=np.repeat([10, 2], 20))
    assert sorted(agentsf.forecast(numbered, 1, method="naive")["unique_id"]) == [2, 10]
    paired = data.rename(columns={"unique_id": "shop"}).assign(item="007")
    rows = agentsf.forecast(paired, 1, method="naive", id=["shop", "item"])
    assert rows[["shop", "item"]].to_numpy().tolist() == [["s0", "007"], ["s1", "007"]]


def test_the_input_is_never_overwritten(tmp_path):
    frame(seasonal(20)).to_csv(file := tmp_path / "sales.csv", index=False)
    content = file.read_bytes()
    with pytest.raises(agentsf.InputError):
        agentsf.forecast(file, 1, method="naive", out=file)
    assert file.read_bytes() == content


def test_it_works_inside_a_running_event_loop():
    async def cell(options):
        return agentsf.forecast(frame(seasonal(30)), 1, method="ragpot", **options)

    with scripted_llm(lambda prompt: "[0]") as server:
        assert "fallback" not in asyncio.run(cell(server.options))


def test_importing_changes_nothing_and_loads_no_torch(isolated_home):
    code = (
        "import os, sys, logging; before = dict(os.environ); from agentsf import forecast, evaluate; "
        "assert dict(os.environ) == before and not logging.root.handlers; "
        "assert not {'torch', 'litellm', 'chromadb', 'langgraph'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not isolated_home.exists()
