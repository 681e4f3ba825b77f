"""The hybrid's year, and its short series side by side."""

import numpy as np
import pandas as pd
import pytest

import agentsf
from agentsf.combine.year import Year
from tests.support.findings import one_of
from tests.support.series import daily

SUMMER_DIP = np.array([1, 1, 1.05, 1.05, 1.05, 1, 0.85, 0.6, 1, 1.15, 1.1, 1])


def months(count, growth=0.0, seed=0, noise=0.02):
    usual = 1000 * np.resize(SUMMER_DIP, count) * (1 + growth) ** (np.arange(count) / 12)
    values = usual * np.random.default_rng(seed).normal(1, noise, count)
    return pd.DataFrame({"ds": pd.date_range("2019-01-01", periods=count, freq="MS"), "y": values})


def weights(made):
    return one_of(made.attrs["findings"], "weights")["weights"]


@pytest.mark.parametrize(("rows", "growth"), [(23, 0.05), (60, 0.6)])
def test_next_year_has_the_shape_and_the_growth_of_the_past(rows, growth):
    whole = months(rows + 12, growth)
    made = agentsf.forecast(whole[:rows], 12)
    assert made["forecast"].to_numpy() == pytest.approx(whole["y"][rows:].to_numpy(), rel=0.15)


def test_two_years_of_days_give_the_next_its_total_and_keep_closed_weekdays():
    days = pd.date_range("2022-01-01", periods=3 * 365)
    usual = 500 * SUMMER_DIP[days.month - 1] * 1.1 ** (np.arange(len(days)) / 365) * (days.dayofweek != 6)
    whole = pd.DataFrame({"ds": days, "y": usual * np.random.default_rng(0).normal(1, 0.04, len(days))})
    made = agentsf.forecast(whole[:-365], 365).set_index("ds")["forecast"]
    truth = whole[-365:].set_index("ds")["y"]
    assert made.sum() == pytest.approx(truth.sum(), rel=0.04)
    assert made["2024-08"].sum() == pytest.approx(truth["2024-08"].sum(), rel=0.15)
    assert made[made.index.dayofweek == 6].mean() < 0.02 * made.mean()


def test_a_season_that_is_closed_today_opens_again():
    values = 80.0 * (np.arange(800) % 364 // 30 == 7)
    [made] = Year().predict([daily(values).window(800, 364)])
    assert made.mean.sum() == pytest.approx(30 * 80, rel=0.2) and made.mean[:100].max() < 1


def test_one_odd_year_is_no_shape():
    values = np.random.default_rng(0).normal(100, 3, 730)
    values[400:430] *= 2
    [made] = Year().predict([daily(values).window(730, 364)])
    assert made.mean.max() < 115


@pytest.fixture
def panel():
    return pd.concat(months(40, seed=seed, noise=0.1).assign(unique_id=f"shop {seed}") for seed in range(5))


def test_company_is_named_and_neither_the_order_of_rows_nor_workers_change_it(panel):
    made = agentsf.forecast(panel, 3)
    assert weights(made)["chronos-2-together"] > 0.2
    assert any("side by side" in line for line in made.attrs["messages"])
    for other in (
        agentsf.forecast(panel.sample(frac=1, random_state=0), 3),
        agentsf.forecast(panel, 3, workers=2),
    ):
        assert other.sort_values(["unique_id", "ds"])["forecast"].tolist() == pytest.approx(made["forecast"].tolist())


def test_a_series_draws_on_no_other_that_ends_later(panel):
    early = panel[(panel["unique_id"] < "shop 2") | (panel["ds"] < "2022-01-01")]
    spoiled = early.assign(y=early["y"].where(early["ds"] < "2022-01-01", 2 * early["y"]))
    own = [agentsf.forecast(data, 3, outliers="keep").query("unique_id >= 'shop 2'") for data in (early, spoiled)]
    assert own[0]["forecast"].tolist() == pytest.approx(own[1]["forecast"].tolist())


def test_a_lone_series_has_no_company():
    assert "chronos-2-together" not in weights(agentsf.forecast(months(40), 3))


def two_years_of_trade():
    days = pd.date_range("2022-01-03", periods=740)
    usual = 200 * (1 + 0.3 * np.sin(2 * np.pi * np.arange(len(days)) / 364))
    return pd.DataFrame({"ds": days, "y": usual * np.random.default_rng(0).normal(1, 0.04, len(days))})


@pytest.mark.parametrize("factor", [0.2, 4])
def test_the_year_does_not_pull_a_new_level_back(factor):
    whole = two_years_of_trade()
    whole.loc[len(whole) - 19 :, "y"] *= factor
    made = agentsf.forecast(whole[:-14], 14, point="median")
    assert "year" not in weights(made) and "year" in weights(agentsf.forecast(whole[:-19], 14))


def test_a_peak_of_one_day_a_year_does_not_lift_the_days_around_it():
    whole = two_years_of_trade()
    whole.loc[len(whole) - 8 - 364 * np.arange(3), "y"] *= 7
    made = agentsf.forecast(whole[:-7], 7, point="median")
    assert made["forecast"].mean() == pytest.approx(whole["y"][-7:].mean(), rel=0.06)
