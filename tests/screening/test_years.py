"""What earlier years show: a lockdown is not echoed, and months that never had a row stay shut."""

import numpy as np
import pandas as pd

import agentsf


def monthly(seed=0):
    months = pd.date_range("2016-01-01", "2021-12-01", freq="MS")
    usual = 1000 * (1 + 0.2 * np.sin(2 * np.pi * months.month / 12))
    return pd.Series(usual * np.random.default_rng(seed).normal(1, 0.03, len(months)), months)


def forecast(series, horizon, **options):
    return agentsf.forecast(pd.DataFrame({"ds": series.index, "y": series.to_numpy()}), horizon, **options)


def test_a_lockdown_is_named_and_does_not_come_round_again():
    truth = monthly()
    past = truth[:"2020-12"].copy()
    past["2020-04":"2020-06"] *= 0.2
    made = forecast(past, 12)
    np.testing.assert_allclose(made["forecast"], truth["2021"], rtol=0.15)
    assert any("2020-04" in item["message"] and "lockdown" in item["message"] for item in made.attrs["attention"])


def test_a_dip_that_comes_each_year_is_kept():
    truth = monthly()
    truth[truth.index.month.isin((7, 8))] *= 0.2
    made = forecast(truth[:"2020-12"], 12)
    assert not made.attrs["attention"] and made["forecast"][6:8].max() < 350


def test_months_that_never_had_a_row_are_forecast_at_zero():
    days = pd.date_range("2021-12-01", "2024-03-20")
    days = days[days.month.isin((12, 1, 2, 3))]
    made = forecast(pd.Series(np.random.default_rng(0).normal(300, 20, len(days)), days), 40).set_index("ds")
    assert made["forecast"][:"2024-03-31"].min() > 250 and made["forecast"]["2024-04":].max() < 10
