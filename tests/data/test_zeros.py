"""Zeros that a file leaves out, and zeros before a launch."""

import numpy as np
import pandas as pd
import pytest

import agentsf
from agentsf.commands import run_evaluation
from tests.support.tables import read, said

FREQUENCIES = ["h", "D", "W-MON", "MS", "ME", "QS"]


def sales(rates, frequency="D", rows=180, seed=0):
    """A column of Poisson counts for each item."""
    random = np.random.default_rng(seed)
    times = pd.date_range("1980-01-07", periods=rows, freq=frequency, name="date")
    return pd.DataFrame({item: random.poisson(rate, rows) for item, rate in rates.items()}, times)


def without_zeros(wide):
    long = wide.rename_axis(columns="item").stack().rename("units").reset_index()
    return long[long["units"] != 0]


def by_id(panel):
    return {one.id: one for one in panel.series}


def daily(values):
    return pd.DataFrame({"ds": pd.date_range("2022-01-01", periods=len(values)), "y": values})


@pytest.mark.parametrize("frequency", FREQUENCIES)
@pytest.mark.parametrize(
    "rates", [{"bun": 20, "soup": 0.45, "crab": 0.15}, {"crab": 0.15}, {"soup": 1}, {"crab": 0.1, "eel": 0.1}]
)
def test_rows_left_out_of_low_counts_are_zeros_up_to_the_last_date(rates, frequency):
    for seed in range(3):
        wide = sales(rates, frequency, 1_000 if frequency == "h" else 180, seed)
        frame = without_zeros(wide)
        panel = read(frame)
        assert sorted(by_id(panel)) == sorted(rates)
        for one in panel.series:
            assert one.times[-1] == frame["date"].max()
            assert np.nanmean(one.values) == pytest.approx(wide[one.id][one.times[0] : one.times[-1]].mean(), rel=0.06)
        assert {(one.series, one.kind) for one in panel.attention} == {
            (id, "absent-days") for id in set(rates) - {"bun"}
        }


def test_slow_items_are_forecast_at_their_rate_from_one_date():
    wide = sales({"bun": 20, "soup": 0.45, "crab": 0.15})
    wide.iloc[-4:, 1:] = 0
    forecast = agentsf.forecast(without_zeros(wide), 28).groupby("unique_id")
    assert forecast["ds"].min().tolist() == [wide.index[-1] + pd.Timedelta(days=1)] * 3
    assert forecast["forecast"].mean().to_dict() == pytest.approx(wide.mean().to_dict(), rel=0.4)


def test_the_option_overrides_the_reader():
    wide = sales({"bun": 20, "soup": 0.45})
    wide.iloc[50, 0] = wide.iloc[-1, 1] = 0
    frame = without_zeros(wide)
    assert np.isnan(by_id(read(frame))["bun"].values[50])
    told, unknown = read(frame, gaps="zero"), read(frame, gaps="unknown")
    assert [one.values.tolist() for one in told.series] == wide.T.to_numpy().tolist()
    assert not any((one.values == 0).any() for one in unknown.series)
    assert by_id(unknown)["soup"].times[-1] < wide.index[-1]
    assert not told.attention
    assert not unknown.attention


@pytest.mark.parametrize("values", [[100, 90, 110], [1.5, 2, 1], [0, 1, 2], [-1, 1, 2]])
def test_gaps_stay_unknown_in_high_counts_measurements_and_files_that_show_zeros(values):
    panel = read(daily(values * 30).drop([20, 41, 42, 70]))
    assert np.flatnonzero(np.isnan(panel.series[0].values)).tolist() == [20, 41, 42, 70]
    assert not panel.attention


def test_an_empty_cell_is_unknown_in_a_long_table_and_zero_in_a_wide_one():
    wide = sales({"bun": 20, "soup": 0.5})
    wide.iloc[0, 1] = 1
    blanked = wide.where(wide > 0)
    assert not (read(blanked[["soup"]]).series[0].values == 0).any()
    for panel in (read(blanked, target="all"), read(blanked.T.rename_axis("item"))):
        assert by_id(panel)["soup"].values.tolist() == wide["soup"].tolist()


def test_a_hole_in_the_whole_file_is_not_a_run_of_zeros():
    wide = sales({"bun": 20, "soup": 0.5})
    soup = by_id(read(without_zeros(wide.drop(wide.index[100:130]))))["soup"]
    assert soup.times[np.isnan(soup.values)].tolist() == wide.index[100:130].tolist()


def test_lumpy_orders_are_zeros_between_and_large_ones_are_questioned():
    random, wide = np.random.default_rng(0), sales({"bun": 20}, rows=400)
    ordered = random.random(400) < 0.2
    wide = wide.assign(lumps=ordered * random.geometric(0.1, 400), pallets=ordered * random.integers(40, 60, 400))
    panel = read(without_zeros(wide))
    assert np.nanmean(by_id(panel)["lumps"].values) == pytest.approx(wide["lumps"].mean(), rel=0.15)
    assert not (by_id(panel)["pallets"].values == 0).any()
    assert ["--gaps zero" in one.message for one in panel.attention if one.series == "pallets"] == [True]


def test_a_first_sale_late_in_the_file_follows_zeros_unless_it_is_a_launch():
    wide = sales({"soup": 0.5}).assign(rare=[0] * 179 + [1], new=[0] * 160 + [1, 2] * 10)
    series = by_id(read(without_zeros(wide)))
    assert (series["rare"].values.sum(), series["rare"].times[0]) == (1, series["soup"].times[0])
    assert series["new"].values.tolist() == [1, 2] * 10


def test_many_series_share_one_line():
    (line,) = read(without_zeros(sales({f"item{number}": 0.5 for number in range(9)}))).attention
    assert (line.series, line.kind) == ("", "absent-days")
    assert "and 4 more" in line.message


@pytest.mark.parametrize("seed", range(20))
def test_later_rows_do_not_change_which_gaps_are_zeros(seed):
    random = np.random.default_rng(seed)
    wide = sales({"a": 0.2, "b": 1, "c": 3, "d": 6} if seed % 2 else {"a": 1}, rows=120, seed=seed)
    origin = wide.index[random.integers(30, 90)]
    frame = without_zeros(wide)
    past, later = frame[frame["date"] <= origin], frame[frame["date"] > origin]
    last = pd.DataFrame({"date": wide.index[-1] + pd.Timedelta(days=1), "item": list(wide), "units": 1})
    futures = [
        later,
        later[later["date"] > origin + pd.Timedelta(days=12)],
        *(later.assign(units=units) for units in (0, 0.5, 500)),
    ]
    first, *others = (by_id(read(pd.concat([past, future, last]))) for future in futures)
    compared = 0
    for series in others:
        for id, one in series.items():
            if all(some.rows_until(origin) >= some.first_origin for some in (one, first[id])):
                np.testing.assert_equal(*(some.values[: some.rows_until(origin)] for some in (one, first[id])))
                compared += 1
    assert compared >= len(others)


@pytest.mark.parametrize(
    ("values", "rows"),
    [
        ([0] * 365 + [5, 6, 7], 3),
        ([0] * 60 + [1, 0, 0] * 30, 90),
        ([0] * 50 + [40] + [0] * 39, 90),
        ([0] * 50 + [40, 30, 20] + [0] * 37, 90),
        (([0] * 30 + [1]) * 8, 248),
        ([0] * 100, 100),
        ([0] * 99 + [50], 100),
        ([0, 0, 0, 1] * 20, 80),
        ([7] * 50, 50),
    ],
)
def test_leading_zeros_are_dropped_only_before_sales_that_last(values, rows):
    panel = read(daily(values))
    assert panel.series[0].values.tolist() == values[-rows:]
    assert ("leading zeros" in said(panel)) == (rows < len(values))


@pytest.mark.parametrize("frequency", FREQUENCIES)
def test_one_spike_is_no_launch_at_any_frequency(frequency):
    zeros = 700 if frequency == "h" else 50
    times = pd.date_range("1980-01-07", periods=zeros + 40, freq=frequency)
    series = read(pd.DataFrame({"ds": times, "y": [0] * zeros + [40] + [0] * 39})).series[0]
    assert series.times[0] == times[0]


def test_the_zeros_before_one_spike_count_in_its_forecast():
    assert agentsf.forecast(daily([0] * 50 + [40] + [0] * 39), 4, method="ets")["forecast"].max() < 0.5


def test_no_window_is_scored_before_a_launch_is_confirmed():
    def cutoffs(later):
        results = run_evaluation(daily([0] * 40 + [3] + later), methods="naive", horizons=1, max_windows=99)
        return results.evaluation.predictions["cutoff"]

    assert cutoffs([9] * 9).min() == pd.Timestamp("2022-02-14")  # the fifth day with a sale
    starts = {read(daily([0] * 40 + [3] * 5 + later)).series[0].times[0] for later in ([0] * 200, [9] * 200)}
    assert starts == {pd.Timestamp("2022-02-10")}
