"""Sound data that looks like a fault is forecast as sound, and where the past cannot decide, the range covers both."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import agentsf
from agentsf.cli.main import app
from agentsf.runs.catalog import Catalog
from benchmarks import look_alikes
from tests.support.findings import one_of
from tests.support.series import changed, frame, sales

BOUNDS = ["forecast-lo-80", "forecast-hi-80"]


def forecast_of(family, seed=5, **options):
    case = family(np.random.default_rng(seed))
    made = agentsf.forecast(case.data, case.horizon, **options)
    return made[made["unique_id"] == case.name], case.truth


def held(made, truth):
    low, high = made[BOUNDS].to_numpy().T
    return np.mean((low <= truth) & (truth <= high))


def kinds(made):
    return [line["kind"] for line in made.attrs["attention"]]


def test_revenue_that_always_rose_is_added_up_like_any_other():
    rows, truth = forecast_of(look_alikes.steady_growth)
    blocks, _ = forecast_of(look_alikes.steady_growth, sum_over=3)
    assert blocks["forecast"].tolist() == pytest.approx(rows["forecast"].to_numpy().reshape(2, 3).sum(axis=1))
    assert blocks["forecast"].sum() == pytest.approx(truth.sum(), rel=0.1)


@pytest.mark.parametrize(
    "family", [look_alikes.closed_each_winter, look_alikes.season_that_moves, look_alikes.summer_breaks]
)
def test_a_pause_that_ended_in_other_years_ends_again(family):
    made, truth = forecast_of(family)
    assert made["forecast"].sum() == pytest.approx(truth.sum(), rel=0.4)
    assert held(made, truth) >= 0.7
    assert kinds(made) == []


def test_a_first_long_pause_is_forecast_at_zero_but_may_end():
    made = agentsf.forecast(frame(changed(sales(), slice(-60, None), 0)), 30, method="seasonal-naive")
    assert made["forecast"].sum() == 0
    assert made["forecast-hi-80"].iloc[-7:].min() > 70


def test_a_stock_out_is_expected_to_last_as_long_as_the_earlier_ones():
    values = sales()
    for start in (20, 133, 210, 290):
        values[start : start + 10] = 0
    made = agentsf.forecast(frame(changed(values, slice(-6, None), 0)), 14, method="seasonal-naive", point="median")
    assert (made["forecast"] > 0).tolist() == [False] * 4 + [True] * 10


def test_a_series_that_never_lacked_a_row_ends_where_its_rows_end():
    readings = 1 + np.random.default_rng(0).poisson(1.5, (2, 2_000))
    made = agentsf.forecast(frame(readings[0], readings[1, :500], freq="h"), 24, method="seasonal-naive")
    early = made[made["unique_id"] == "s1"]
    assert early["ds"].iloc[0] == pd.Timestamp("2020-01-01") + pd.Timedelta(hours=500)
    assert early["forecast"].min() >= 1


def test_a_second_row_of_a_fall_is_not_unfinished():
    made, truth = forecast_of(look_alikes.collapse)
    assert (kinds(made), held(made, truth)) == ([], 1)


@pytest.mark.parametrize(("period", "last"), [("Y", "2024-01-01"), ("Q", "2024-04-01"), ("M", "2024-01-25")])
def test_a_counter_starts_again_when_it_did_before(period, last):
    days = pd.date_range("2022-01-01", pd.Timestamp(last) + pd.Timedelta(days=14))
    counter = pd.Series(sales(rows=len(days))).groupby(days.to_period(period)).cumsum().to_numpy()
    made = agentsf.forecast(pd.DataFrame({"ds": days, "y": counter})[:-14], 14)
    assert made["forecast"].tolist() == pytest.approx(counter[-14:], rel=0.1)
    assert kinds(made) == []


@pytest.mark.parametrize("every", ["day", "month"])
@pytest.mark.parametrize("factor", [0.02, 0.3, 6, 1000])
def test_after_one_doubtful_row_the_point_is_ordinary_and_the_range_covers_both(every, factor):
    clean = sales(every)
    data = frame(changed(clean, -1, factor), freq="D" if every == "day" else "MS")
    made, total = (agentsf.forecast(data, 6, **options) for options in ({}, {"sum_over": 6}))
    assert made["forecast"].tolist() == pytest.approx(clean[-(7 if every == "day" else 12) :][:6], rel=0.15)
    for table in (made, total):
        assert held(table, table["forecast"]) == held(table, factor * table["forecast"]) == 1


@pytest.mark.parametrize("family", [look_alikes.record_heat, look_alikes.record_bookings, look_alikes.more_stores])
def test_a_record_in_a_known_column_counts(family):
    made, truth = forecast_of(family)
    plain, _ = forecast_of(family, method="chronos-2", outliers="keep")
    assert made["forecast"].sum() == pytest.approx(plain["forecast"].sum(), rel=0.07)
    assert held(made, plain["forecast"].to_numpy()) == 1
    assert held(made, truth) >= 0.7
    assert kinds(made) == ["out-of-range"]


def test_a_columns_name_sets_no_ceiling():
    made, _ = forecast_of(look_alikes.rate_that_passes_100)
    assert made["forecast"].iloc[-1] > 102


def test_values_that_press_against_100_stop_there():
    uptime = 100 - np.random.default_rng(0).exponential(0.3, 300)
    assert agentsf.forecast(frame(uptime), 14, method="theta", level=99)["forecast-hi-99"].max() == 100


def test_a_label_counts_in_any_case_and_an_unseen_one_is_named_and_covered():
    wet = np.random.default_rng(0).random(420) < 0.4
    data = frame(sales() * np.where(wet, 0.5, 1), weather=np.where(wet, "rain", "clear"))

    def under(label):
        future = pd.DataFrame({"ds": pd.date_range("2021-02-24", periods=7), "weather": label})
        return agentsf.forecast(data, 7, future=future)

    rain, clear, capital, heavy = map(under, ("rain", "clear", "Rain", "heavy rain"))
    assert rain["forecast"].sum() < 0.7 * clear["forecast"].sum()
    assert capital.equals(rain)
    assert (kinds(capital), kinds(heavy)) == ([], ["unseen-label"])
    assert held(heavy, rain["forecast"]) == held(heavy, clear["forecast"]) == 1


def test_a_groups_range_covers_a_member_that_has_ended_or_is_back():
    data = frame(sales(seed=1), sales(seed=2), changed(sales(), slice(-6, None), 0))
    for options in ({}, {"sum_over": 14}):
        made = agentsf.forecast(data, 14, totals="all", method="seasonal-naive", **options)
        total, member = (made[made["unique_id"] == id] for id in ("total", "s0"))
        assert held(total, 2 * member["forecast"].to_numpy()) == held(total, 3 * member["forecast"].to_numpy()) == 1


def test_a_years_range_after_a_lockdown_lies_within_its_months():
    data = frame(100 * changed(sales("month", rows=62), slice(50, 54), np.array([0.6, 0.1, 0.15, 0.5])), freq="MS")
    months, year = (agentsf.forecast(data, 12, **options)[BOUNDS].sum() for options in ({}, {"sum_over": 12}))
    assert months.iloc[0] <= year.iloc[0] < year.iloc[1] <= months.iloc[1]


def test_the_list_has_a_line_for_each_kind_ranked_by_how_far_the_forecast_moved(tmp_path):
    out_of_stock = [changed(sales(seed=seed), slice(-5, None), 0) * (1 + seed) for seed in range(60)]
    frame(*out_of_stock, changed(sales(), -1, 5_000)).to_csv(tmp_path / "a.csv", index=False)
    done = CliRunner().invoke(app, ["forecast", str(tmp_path / "a.csv"), "--horizon", "7", "--method", "naive"])
    facts = Catalog().find("latest").facts()
    typo, zeros = facts["attention_lines"]
    assert (done.stderr.count("Attention:"), zeros.count("--notes")) == (2, 1)
    assert typo.startswith("s60: the last row")
    assert "and 54 more" in zeros
    assert [line["kind"] for line in facts["attention"]].count("stock-out") == 60
    assert all(int(line["series"][1:]) > 40 for line in facts["attention"][:4])


def test_an_old_outlier_that_changed_nothing_is_told_but_needs_no_look():
    made = agentsf.forecast(frame(changed(sales(rows=1_500), 30, 0.02)), 7, method="chronos-2")
    assert kinds(made) == []
    assert "on 2020-01-31" in one_of(made.attrs["findings"], "slight_outliers")["message"]
