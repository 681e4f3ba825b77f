import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentsf
from agentsf.core.quantiles import LEVELS
from agentsf.totals.sums import correlation_of, sum_quantiles, summed_deviation
from tests.support.findings import one_of
from tests.support.series import frame, seasonal

QUICK = {"method": "hybrid", "tools": "seasonal-naive"}
BOUNDS = ["forecast-lo-80", "forecast", "forecast-hi-80"]


class Level(agentsf.Method):
    def predict(self, windows):
        return [[100.0] * window.horizon for window in windows]


def wandering(series, rows, autocorrelation):
    errors = np.random.default_rng(0).normal(0, 5, (rows, series))
    for row in range(1, rows):
        errors[row] = autocorrelation * errors[row - 1] + np.sqrt(1 - autocorrelation**2) * errors[row]
    return 100 + errors.T


@pytest.mark.parametrize("autocorrelation", [0, 0.5, 0.9])
@pytest.mark.parametrize("method", ["seasonal-naive", Level()])
def test_a_totals_interval_holds_the_truth_as_often_as_it_says(method, autocorrelation):
    values = wandering(300, 330, autocorrelation)
    made = agentsf.forecast(frame(*values[:, :-30]), 30, method=method, sum_over=10, quantile=0.95)
    truth = values[:, -30:].reshape(300, 3, 10).sum(axis=2)[made["unique_id"].str[1:].astype(int)[::3]].ravel()

    assert 0.72 < made["forecast-lo-80"].le(truth).mul(made["forecast-hi-80"].ge(truth)).mean() < 0.88
    assert 0.01 < (truth > made["forecast-q-95"]).mean() < 0.09


def test_blocks_add_up_the_steps_and_a_part_filled_one_is_marked():
    data = frame(seasonal(200), seasonal(190, 1))
    steps, blocks = agentsf.forecast(data, 17, **QUICK), agentsf.forecast(data, 17, sum_over=7, **QUICK)
    grouped = steps.groupby(["unique_id", steps.index % 17 // 7])

    assert blocks["forecast"].tolist() == pytest.approx(grouped["forecast"].sum().tolist())
    assert blocks["ds"].tolist() == grouped["ds"].first().tolist()
    assert blocks["partial"].tolist() == ["", "", "3 of 7 rows"] * 2
    assert (blocks["forecast-hi-80"].to_numpy() < grouped["forecast-hi-80"].sum().to_numpy()).all()


def test_a_block_of_one_row_is_that_row_and_the_whole_horizon_is_the_verdicts_total():
    data, options = frame(seasonal(200)), QUICK | {"quantile": [0.05, 0.975]}
    steps = agentsf.forecast(data, 6, **options)
    [total] = one_of(steps.attrs["findings"], "totals")["totals"]

    pd.testing.assert_frame_equal(agentsf.forecast(data, 6, sum_over=1, **options), steps)
    assert list(steps)[-2:] == ["forecast-q-5", "forecast-q-97.5"]
    whole = agentsf.forecast(data, 6, sum_over=6, **options)[BOUNDS].iloc[0]
    assert [total["low"], total["total"], total["high"]] == pytest.approx(whole.tolist())


@pytest.mark.parametrize(
    ("freq", "horizon", "period", "dates", "partial"),
    [
        ("D", 14, "week", ["2020-04-10", "2020-04-13", "2020-04-20"], ["3 of 7 rows", "", "4 of 7 rows"]),
        ("D", 52, "month", ["2020-04-10", "2020-05-01"], ["21 of 30 rows", ""]),
        ("B", 8, "week", ["2020-05-20", "2020-05-25"], ["3 of 5 rows", ""]),
        ("MS", 5, "quarter", ["2028-05-01", "2028-07-01"], ["2 of 3 rows", ""]),
        ("QS", 8, "year", ["2045-01-01", "2046-01-01"], []),
    ],
)
def test_periods_follow_the_calendar(freq, horizon, period, dates, partial):
    made = agentsf.forecast(frame(seasonal(100), freq=freq), horizon, method="naive", sum_over=period)

    assert made["ds"].astype(str).tolist() == dates
    assert list(made.get("partial", [])) == partial


def test_totals_keep_to_notes_and_to_whole_counts():
    data = frame(np.random.default_rng(0).poisson(30, 200))
    notes = pd.DataFrame({"date": ["2020-07-19", "2020-07-22"], "end": ["2020-07-21", "2020-07-24"]})
    made = agentsf.forecast(
        data, 9, sum_over=3, notes=notes.assign(note=["Shut", "Short"], effect=["=0", "<=25"]), **QUICK
    )

    assert made[BOUNDS].iloc[0].tolist() == [0, 0, 0]
    assert made["forecast-lo-80"][1] < made["forecast-hi-80"][1] <= 75
    assert made["forecast-lo-80"][2] % 1 == made["forecast-hi-80"][2] % 1 == 0


def test_a_running_totals_block_is_the_sum_of_its_rows():
    values = np.cumsum(seasonal(200))
    made = agentsf.forecast(frame(values), 14, method="theta", sum_over=7)
    rows = agentsf.forecast(frame(values), 14, method="theta")["forecast"]

    assert made["forecast"].tolist() == pytest.approx([rows[:7].sum(), rows[7:].sum()])


@pytest.mark.parametrize("values", [[5.0], [0.0] * 40, [3, 4, 5], [1, np.nan, np.nan, 2] * 9])
def test_a_short_flat_or_gappy_series_gets_ordered_bounds(values):
    made = agentsf.forecast(frame(values, seasonal(60)), 4, sum_over=2, **QUICK)

    assert (np.diff(made[BOUNDS].to_numpy()) >= 0).all()


@pytest.mark.parametrize(
    ("freq", "options", "message"),
    [
        ("D", {"sum_over": 15}, "longer than the horizon of 14. Use --horizon 15"),
        ("D", {"sum_over": "month"}, "longer than the horizon of 14"),
        ("MS", {"sum_over": "week"}, "shorter than a row"),
        ("D", {"sum_over": 0}, "a number of rows or week"),
        ("D", {"sum_over": "fortnight"}, "a number of rows or week"),
        ("D", {"quantile": 95}, "such as 0.95"),
    ],
)
def test_a_block_or_quantile_that_cannot_be_is_refused(freq, options, message):
    with pytest.raises(agentsf.InputError, match=message):
        agentsf.forecast(frame(seasonal(60), freq=freq), 14, method="naive", **options)


@given(st.floats(0, 1e6), st.floats(0, 1e6), st.sampled_from([0, -np.inf]))
def test_a_sums_quantiles_are_in_order_and_within_its_limits(mean, deviation, lowest):
    quantiles = sum_quantiles(*np.array([[mean], [deviation], [lowest], [2e6]]), LEVELS)[:, 0]

    assert (np.diff([lowest, *quantiles, 2e6]) >= -1e-6).all()


@given(st.integers(0, 99))
def test_the_measured_correlation_gives_back_the_spread_of_the_sum(seed):
    rng = np.random.default_rng(seed)
    errors = (rng.normal(size=(50, 6)) + rng.normal(size=(50, 1))) * rng.uniform(1, 9, 6)
    spread = summed_deviation(np.sqrt(np.mean(errors**2, axis=0)), correlation_of(errors))

    assert spread == pytest.approx(np.sqrt(np.mean(errors.sum(axis=1) ** 2)))
