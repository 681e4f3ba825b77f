"""Data as people export it gives the right forecast under default settings, and says what was done."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import agentsf
from agentsf.cli.main import app
from tests.support.series import changed, frame, sales

METHODS = ["hybrid", "chronos-2", "ets", "seasonal-naive", "analog"]


def totals(result):
    return result.groupby("unique_id")["forecast"].sum().to_numpy()


def named(result):
    return [(line["series"], line["kind"]) for line in result.attrs["attention"]]


@pytest.mark.parametrize("method", METHODS)
def test_faults_leave_the_daily_total_as_it_was(method):
    clean = sales()
    data = frame(clean, changed(clean, -40, 1e4), changed(clean, -1, 10), changed(clean, -1, 0.12))
    result = agentsf.forecast(data, 14, method=method)
    assert totals(result) == pytest.approx(totals(result)[0], rel=0.05)
    assert sorted(named(result)) == [("s1", "outlier"), ("s2", "typo"), ("s3", "unfinished")]
    assert f"s1: {clean[-40] * 1e4:,.0f} on 2021-01-15" in "\n".join(result.attrs["messages"])


@pytest.mark.parametrize("method", METHODS)
def test_an_unfinished_month_leaves_the_total_as_it_was(method):
    clean = sales("month") * np.linspace(100, 130, 48)
    result = agentsf.forecast(
        frame(clean, changed(clean, -1, 0.5), changed(clean, -1, 0.06), freq="MS"), 6, method=method
    )
    assert totals(result) == pytest.approx(totals(result)[0], rel=0.05)
    assert sorted(named(result)) == [("s1", "unfinished"), ("s2", "unfinished")]


def test_outliers_keep_turns_it_off():
    data = frame(changed(sales(), -1, 10))
    result = agentsf.forecast(data, 1, method="naive", outliers="keep")
    assert (result["forecast"].item(), named(result)) == (data["y"].iloc[-1], [])


def test_one_old_value_does_not_put_the_mean_beyond_the_outer_quantiles():
    values = sales()
    values[-40] = 1e6
    result = agentsf.forecast(frame(values), 14, method="chronos-2", outliers="keep", level=80)
    assert (result["forecast"] < result["forecast-hi-80"]).all()


def test_one_sale_among_zeros_is_not_forecast_above_the_items_mean():
    values = np.where(np.arange(90) == 50, 40, 0)
    assert agentsf.forecast(frame(values), 4)["forecast"].mean() <= values.mean()


def test_the_attention_list_comes_first_and_a_clean_file_has_none(tmp_path):
    for values, first in ((changed(sales(), -1, 10), "Attention: s0: the last row, 2021-02-23"), (sales(), "Columns")):
        frame(values).to_csv(tmp_path / "a.csv", index=False)
        done = CliRunner().invoke(app, ["forecast", str(tmp_path / "a.csv"), "--horizon", "3", "--method", "naive"])
        assert done.stderr.startswith(first)
        assert done.stderr.count("Attention") == (first != "Columns")


@pytest.mark.parametrize("method", ["hybrid", "seasonal-naive"])
def test_a_stock_out_is_said_and_covered_both_ways_and_a_stopped_item_is_zero(method):
    clean = sales()
    data = frame(changed(clean, -1, 10), changed(clean, slice(-60, None), 0), changed(clean, slice(-10, None), 0))
    result = agentsf.forecast(data, 14, method=method)
    assert sorted(named(result)) == [("s0", "typo"), ("s1", "stopped"), ("s2", "stock-out")]
    stopped, out = (result[result["unique_id"] == id] for id in ("s1", "s2"))
    assert stopped["forecast"].sum() == 0
    assert (out["forecast-lo-80"] == 0).all()
    assert out["forecast-hi-80"].sum() > clean[-14:].sum()


def test_a_last_row_that_may_be_a_new_level_is_covered_both_ways():
    result = agentsf.forecast(frame(changed(sales(), -1, 3)), 7, method="seasonal-naive")
    assert result["forecast"].mean() == pytest.approx(100, rel=0.05)
    assert result["forecast-hi-80"].mean() == pytest.approx(300, rel=0.1)


def test_evaluate_screens_each_window_but_scores_the_values_as_recorded():
    values = changed(sales(), -8, 1000)
    scores = agentsf.evaluate(frame(values), 7, methods="naive", max_windows=2)
    assert scores["mae"].item() == pytest.approx(values[-8] / 14, rel=0.01)
    assert agentsf.evaluate(frame(values), 7, methods="naive", max_windows=1)["mae"].item() < 30


def test_the_papers_protocols_take_the_values_as_they_come():
    values = changed(sales(), 137, 1000)  # the last row before the first origin
    assert agentsf.evaluate(frame(values), 7, methods="naive", protocol="short", max_windows=1)["mae"].item() > 100


def occupancy():
    return np.minimum(np.linspace(70, 99, 200) + np.random.default_rng(0).normal(0, 3, 200), 100).round(1)


@pytest.mark.parametrize("method", ["hybrid", "theta"])
def test_a_percentage_stops_at_100(method):
    def highest(data, **options):
        return agentsf.forecast(data, 28, method=method, level=[80, 99.5], **options).iloc[:, 2:].max().max()

    assert highest(frame(occupancy())) == 100
    assert highest(frame(occupancy()), ceiling="none") > 100
    assert highest(frame(occupancy()), ceiling=97) == 97
    below = frame(np.minimum(occupancy(), 99.9))
    assert highest(below) > 100
    assert highest(below.assign(y=below["y"].astype(str) + "%")) == 100
    assert highest(below.rename(columns={"y": "Occupancy (%)"})) > 100


def test_a_bad_ceiling_is_refused():
    with pytest.raises(agentsf.InputError, match="--ceiling takes auto, none or a number"):
        agentsf.forecast(frame(sales()), 3, ceiling="lots")


@pytest.mark.parametrize("method", ["hybrid", "seasonal-naive"])
def test_a_running_total_never_falls(method):
    values = np.random.default_rng(0).poisson(3, 300).cumsum()
    result = agentsf.forecast(frame(values), 28, method=method, level=[80, 99.5])
    numbers = result.iloc[:, 2:].to_numpy()
    assert (np.diff(numbers, axis=0, prepend=values[-1]) >= 0).all()
    assert "kept from falling: s0" in "\n".join(result.attrs["messages"])


@pytest.mark.parametrize("method", ["hybrid", "theta"])
@pytest.mark.parametrize("rate", [0.05, 0.1, 0.3, 1, "lumpy"])
def test_slow_movers_outer_intervals_hold_their_share(method, rate):
    rng, shape = np.random.default_rng(0), (12, 420 + 2_000)
    lumps = (rng.random(shape) < 0.15) * np.ceil(rng.lognormal(2, 0.9, shape))
    values = lumps if rate == "lumpy" else rng.poisson(rate, shape)
    result = agentsf.forecast(frame(*values[:, :420]), 14, method=method, level=[95, 99])
    later = values[[int(id[1:]) for id in result["unique_id"]], 420:]
    for level in (95, 99):
        low, high = (result[[f"forecast-{side}-{level}"]].to_numpy() for side in ("lo", "hi"))
        assert level - 1 <= 100 * np.mean((low <= later) & (later <= high))
    assert result["forecast-hi-95"].mean() < np.quantile(values, 0.995) + 1


def test_a_price_below_any_seen_counts_and_one_that_never_varied_does_not():
    rng = np.random.default_rng(0)
    price = np.repeat(rng.choice([2.0, 2.2, 2.4], 20), 20)
    data = pd.concat([frame(rng.poisson(20 / price), price=price), frame(rng.poisson(5, 400), price=3.0)])
    data["unique_id"] = np.repeat(["varied", "fixed"], 400)

    def at(share):
        ahead = {"ds": np.tile(pd.date_range("2021-02-04", periods=14), 2), "price": np.repeat([2, 3], 14) * share}
        future = pd.DataFrame({"unique_id": np.repeat(["varied", "fixed"], 14), **ahead})
        return agentsf.forecast(data, 14, future=future)

    lowest, cut = at(1), at(0.7)
    assert totals(cut)[0] == pytest.approx(totals(lowest)[0])
    assert totals(cut)[1] > 1.1 * totals(lowest)[1]
    assert (named(lowest), named(cut)) == ([], [("varied", "out-of-range"), ("fixed", "never-varied")])
