"""Chronos-Bolt, Chronos-3 and TimesFM against their stock packages, and --base-model."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from chronos import BaseChronosPipeline
from transformers import TimesFm2_5ModelForPrediction

import agentsf
from agentsf.core.errors import InputError, SetupError
from agentsf.core.quantiles import LEVELS
from agentsf.neural.pretrained.chronos import Chronos3, ChronosBolt
from agentsf.neural.pretrained.timesfm import TimesFm
from tests.support.pretrained import ADAPTED, DECILES, small_model
from tests.support.series import daily, frame, seasonal

ADAPTERS = {adapter.name: adapter for adapter in (ChronosBolt, Chronos3, TimesFm)}
SERIES = [seasonal(100), seasonal(120, 1, level=0), seasonal(300, 2, level=500), np.maximum(seasonal(90, level=0), 0)]
DATA = frame(seasonal(120))


def predict(method, *windows):
    return ADAPTERS[method](base_model=small_model(method)).predict(windows)


def window(values, horizon=12):
    return daily(values).window(len(values), horizon)


def stock_deciles(method, model, values, horizon):
    """(decile, step), for one series in its own units."""
    inputs = [torch.tensor(values, dtype=torch.float32)]
    if method == "timesfm":
        stock = TimesFm2_5ModelForPrediction.from_pretrained(model)
        found = stock(past_values=inputs, truncate_negative=False).full_predictions[0, :horizon, 1:].detach()
        return np.sort(found.numpy().T, axis=0)
    options = {"snap_integers": False, "clip_nonnegative": values.min() == 0} if method == "chronos-3" else {}
    stock = BaseChronosPipeline.from_pretrained(model)
    found = np.sort(stock.predict(inputs, horizon, **options)[0].numpy().reshape(-1, horizon), axis=0)
    return found[np.isin(stock.quantiles, DECILES)]


def deciles(forecast):
    return forecast.quantiles[np.isin(LEVELS, DECILES)]


def findings(rows, kind):
    return [found for found in rows.attrs["findings"] if found["kind"] == kind]


@pytest.mark.parametrize("method", ADAPTED)
def test_a_batch_agrees_with_the_stock_package_on_each_series(method):
    for values, made in zip(SERIES, predict(method, *(window(values, 24) for values in SERIES)), strict=True):
        stock = stock_deciles(method, small_model(method), values, 24)
        assert deciles(made) == pytest.approx(stock, abs=0.005 * values.std())


def test_chronos_3_reads_the_columns_known_in_advance_as_the_stock_package_does():
    values, price = seasonal(100), seasonal(112, 3, period=9)
    whole = daily(np.r_[values, np.zeros(12)], known={"price": price})
    with_price, alone = predict("chronos-3", whole.window(100, 12), window(values))
    inputs = {"target": values, "past_covariates": {"p": price[:100]}, "future_covariates": {"p": price[100:]}}
    [[stock]] = BaseChronosPipeline.from_pretrained(small_model("chronos-3")).predict([inputs], 12)
    assert with_price.quantiles == pytest.approx(np.sort(stock.numpy(), axis=0), abs=0.01)
    assert with_price.quantiles != pytest.approx(alone.quantiles, abs=0.01)


@pytest.mark.parametrize("method", ADAPTED)
def test_a_later_window_in_the_same_batch_changes_nothing(method):
    values = np.maximum(seasonal(100, level=0), 0)
    [alone] = predict(method, window(values))
    beside, _ = predict(method, window(values), window(np.r_[values, np.full(12, -300.0)]))
    assert beside.quantiles == pytest.approx(alone.quantiles, abs=1e-4)


@pytest.mark.parametrize("method", ADAPTED)
def test_units_gaps_and_flat_series(method):
    values = seasonal(100)
    values[[5, 60, 99]] = np.nan
    plain, shifted, tiny, flat = predict(method, *map(window, [values, values + 1e12, values * 1e-12, np.full(30, 7)]))
    assert shifted.mean - 1e12 == pytest.approx(plain.mean, abs=0.01)
    assert tiny.mean * 1e12 == pytest.approx(plain.mean, abs=0.01)
    assert (np.diff(plain.quantiles, axis=0) >= 0).all()
    assert (flat.quantiles == 7).all()


def test_timesfm_goes_on_from_its_median_past_its_own_horizon():
    values = seasonal(100)
    short, long = predict("timesfm", window(values, 32), window(values, 50))
    stock, seen = TimesFm2_5ModelForPrediction.from_pretrained(small_model("timesfm")), torch.tensor(values).float()
    for _ in range(2):
        seen = torch.cat([seen, stock(past_values=[seen], truncate_negative=False).mean_predictions[0].detach()])
    assert long.quantiles[:, :32] == pytest.approx(short.quantiles, abs=1e-4)
    # Random weights give crossing quantiles, so sorting moves the median to another level.
    assert abs(deciles(long) - seen[100:150].numpy()).min(axis=0).max() < 0.01


@pytest.mark.parametrize("method", ADAPTED)
def test_the_base_model_takes_the_place_of_chronos_2_in_the_hybrid(method):
    rows = agentsf.forecast(frame(seasonal(800)), 7, base_model=Path(small_model(method)))
    assert [found["model"] for found in findings(rows, "model")] == [small_model(method)]
    weights = json.dumps(findings(rows, "weights"))
    assert method in weights
    assert "chronos-2" not in weights
    assert ("lagged" in weights) == (method == "chronos-3")


def test_the_hybrid_does_not_claim_a_column_that_its_base_model_cannot_read():
    data = frame(np.r_[seasonal(113), np.full(7, np.nan)], price=seasonal(120, 2, period=9))
    for method, reads in {"chronos-3": True, "timesfm": False}.items():
        rows = agentsf.forecast(data, 7, known="price", base_model=small_model(method))
        [columns] = findings(rows, "columns")
        assert (columns["used"]["price"] or columns["known_did_harm"]) == reads


def test_a_model_goes_only_to_the_method_of_its_kind():
    options = {"methods": "chronos-2,timesfm", "max_windows": 1, "base_model": small_model("timesfm")}
    both = agentsf.evaluate(DATA, 3, **options).set_index("method")
    alone = agentsf.evaluate(DATA, 3, methods="chronos-2", max_windows=1).set_index("method")
    assert both.loc["chronos-2", "mase"] == alone.loc["chronos-2", "mase"] != both.loc["timesfm", "mase"]


def test_the_base_model_may_be_another_chronos_2(monkeypatch):
    monkeypatch.setenv("AGENTSF_CHRONOS", "no/such-model")
    rows = agentsf.forecast(DATA, 3, method="chronos-2", base_model="amazon/chronos-2")
    assert [found["model"] for found in findings(rows, "model")] == ["amazon/chronos-2"]


def test_a_wrong_base_model_is_refused_with_the_way_out(tmp_path):
    with pytest.raises(InputError, match=r"no effect here\. Use the method timesfm"):
        agentsf.forecast(DATA, 3, method="chronos-2", base_model="timesfm")
    with pytest.raises(InputError, match="not a folder, a hub name"):
        agentsf.forecast(DATA, 3, base_model="timesmf")
    with pytest.raises(SetupError, match="must hold a whole model"):
        agentsf.forecast(DATA, 3, base_model=tmp_path)
    (tmp_path / "config.json").write_text('{"architectures": ["GPT2LMHeadModel"]}')
    with pytest.raises(InputError, match="is a GPT2LMHeadModel"):
        agentsf.forecast(DATA, 3, base_model=tmp_path)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "chronos", None)
    with pytest.raises(SetupError, match="needs the chronos extra"):
        agentsf.forecast(DATA, 3, method="chronos-bolt")
