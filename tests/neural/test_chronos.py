from contextlib import nullcontext

import numpy as np
import pytest
import torch

from agentsf.core.errors import SetupError
from agentsf.core.quantiles import LEVELS, MEDIAN
from agentsf.neural.chronos import Chronos2, answers, tool
from tests.support.findings import one_of
from tests.support.pretrained import DECILES, small_chronos_2
from tests.support.series import daily, seasonal


def forecast(values, horizon=14, method=None, **fields):
    return (method or Chronos2()).predict([daily(values, **fields).window(len(values), horizon)])[0]


@pytest.fixture(scope="module")
def stock():
    from chronos import Chronos2Pipeline

    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2")
    return lambda given, horizon: np.sort(pipeline.predict([given], horizon, context_length=2048)[0][0].numpy(), 0)


@pytest.mark.parametrize(("bf16", "tolerance"), [("0", 1e-3), ("1", 0.03)])
def test_it_matches_the_stock_package(stock, monkeypatch, bf16, tolerance):
    monkeypatch.setenv("AGENTSF_BF16", bf16)
    long, rng = seasonal(2100), np.random.default_rng(0)
    assert np.abs(forecast(long, 33).quantiles - stock(long, 33)).max() < tolerance * long.std()

    price, wind, sky = rng.normal(size=220), rng.normal(size=200), rng.choice(["sun", "rain", "snow"], 220)
    values = seasonal(200) + price[:200] + 2 * (sky[:200] == "sun")
    values[30:75] = np.nan
    theirs = stock(
        {
            "target": values,
            "past_covariates": {"price": price[:200], "sky": sky[:200], "wind": wind},
            "future_covariates": {"price": price[200:], "sky": sky[200:]},
        },
        20,
    )
    ours = forecast(values, 20, Chronos2(past_covariates=True), known={"price": price, "sky": sky}, past={"wind": wind})
    assert np.abs(ours.quantiles - theirs).max() < tolerance * np.nanstd(values)


@pytest.mark.parametrize(
    ("changes", "needs_stock"),
    [
        ({}, False),
        ({"context_length": 100}, False),
        ({"dtype": torch.bfloat16}, False),
        ({"use_arcsinh": False}, True),
        ({"input_patch_stride": 8}, True),
        ({"activation": "gelu"}, True),
        ({"quantiles": DECILES, "context_length": 100}, True),
    ],
)
def test_a_checkpoint_of_another_build_matches_the_stock_package(tmp_path, monkeypatch, changes, needs_stock):
    from chronos import Chronos2Pipeline

    monkeypatch.setenv("AGENTSF_BF16", "0")
    folder, price = small_chronos_2(tmp_path / "model", **changes), seasonal(320, seed=9, period=5)
    pipeline = Chronos2Pipeline.from_pretrained(folder, dtype=torch.float32)
    columns = [seasonal(300, seed) + np.arange(300) / 20 for seed in (0, 1)]
    windows = [daily(values, known={"price": price}).window(300, 20) for values in columns]
    for values, ours in zip(columns, Chronos2(base_model=folder).predict(windows), strict=True):
        known = {"past_covariates": {"price": price[:300]}, "future_covariates": {"price": price[300:]}}
        theirs = np.sort(pipeline.predict([{"target": values, **known}], 20)[0][0].numpy(), 0)
        assert ours.quantiles[np.isin(LEVELS, pipeline.quantiles)] == pytest.approx(theirs, abs=1e-3)

    [group] = Chronos2(base_model=folder).predict_groups([windows])
    for ours, theirs in zip(group, pipeline.predict([np.stack(columns)], 20)[0].numpy(), strict=True):
        assert ours.quantiles[np.isin(LEVELS, pipeline.quantiles)] == pytest.approx(np.sort(theirs, 0), abs=1e-3)

    tool._load.cache_clear()
    monkeypatch.setattr("agentsf.neural.chronos.stock.find_spec", lambda _: None)
    with pytest.raises(SetupError, match=r"chronos-forecasting>=3,<4'$") if needs_stock else nullcontext():
        Chronos2(base_model=folder).predict(windows)


def test_a_forecast_depends_on_no_other_series_nor_on_their_order():
    holed = seasonal(100, seed=5)
    holed[20:60] = np.nan
    columns = [seasonal(100), holed, 1e9 * seasonal(97, seed=1), seasonal(9), seasonal(400), seasonal(110, seed=2)]
    windows = [daily(values).window(len(values), 5) for values in columns]
    together, backwards = Chronos2().predict(windows), Chronos2().predict(windows[::-1])[::-1]
    for values, one, other in zip(columns, together, backwards, strict=True):
        alone = forecast(values, 5).quantiles
        assert np.abs(one.quantiles - alone).max() < 1e-5 * np.nanstd(values)
        assert np.abs(other.quantiles - alone).max() < 1e-5 * np.nanstd(values)


@pytest.mark.parametrize(("level", "scale"), [(1e9, 0.01), (0, 1e-12), (-1e12, 1e6)])
def test_level_and_scale_carry_through(level, scale):
    values = seasonal(200)
    assert (forecast(level + scale * values).mean - level) / scale == pytest.approx(forecast(values).mean, abs=0.03)


@pytest.mark.parametrize("values", [[7.0] * 40, [0.0] * 40, [1e9 + 0.1] * 40, [3.0] + [np.nan] * 3000])
def test_a_constant_stays_constant(values):
    result = forecast(values)
    assert (result.mean == values[0]).all()
    assert (result.quantiles == values[0]).all()


def test_a_rarely_sold_item_has_a_mean_above_zero():
    rng = np.random.default_rng(0)
    sales = rng.poisson(2, 700) * (rng.random(700) < 0.25)
    result = forecast(sales, 28)
    assert result.mean.mean() == pytest.approx(sales.mean(), rel=0.3)
    assert abs(result.quantiles[MEDIAN]).max() < 0.1


def test_a_horizon_past_the_models_own_is_rolled_forward():
    truth = seasonal(2100, period=24, noise=0.1)
    result = forecast(truth[:1000], 1100)
    assert result.quantiles.shape[1] == 1100
    assert (np.diff(result.quantiles, axis=0) >= 0).all()
    assert np.abs(result.mean - truth[1000:])[1024:].mean() < 1


def test_known_columns_are_used_and_the_others_are_reported():
    promotion = (np.random.default_rng(0).random(314) < 0.2).astype(float)
    truth, method = seasonal(314) + 10 * promotion, Chronos2()
    columns = {"known": {"promotion": promotion, "open": np.ones(314)}, "past": {"visits": seasonal(300, seed=3)}}
    assert np.abs(forecast(truth[:300], method=method, **columns).mean - truth[300:]).mean() < 1
    assert one_of(method.findings(), "columns")["used"] == {"promotion": True, "open": False, "visits": False}


def test_a_folder_without_the_model_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTSF_CHRONOS", str(tmp_path))
    with pytest.raises(SetupError, match=tmp_path.name):
        forecast(seasonal(30))


def test_a_remembered_answer_is_exact_and_only_for_the_same_input(monkeypatch):
    values, method, shown = seasonal(100), Chronos2(remember=True), []
    first = forecast(values, method=method)
    compute = tool._roll_forward
    monkeypatch.setattr(tool, "_roll_forward", lambda *batch: shown.append(batch) or compute(*batch))
    assert np.array_equal(forecast(values, method=method).quantiles, first.quantiles)
    assert not shown
    values[3] += 0.01
    forecast(values, method=method)
    assert len(shown) == 1


def test_the_oldest_answers_make_room(monkeypatch):
    answer = np.zeros((21, 16))
    monkeypatch.setattr(answers, "MOST_BYTES", 2 * answer.nbytes)
    for key in "abc":
        answers.keep({key: answer})
    assert set(answers.recall(list("abc"))) == {"b", "c"}
