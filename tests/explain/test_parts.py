"""--explain: parts that add up, and that recover what generated data was made from."""

import numpy as np
import pandas as pd
import pytest

import agentsf

HORIZON = 14


def made_of_parts(days=800, seed=0):
    rng, dates = np.random.default_rng(seed), pd.date_range("2022-01-03", periods=days + HORIZON)
    rain = np.where(rng.random(len(dates)) < 0.3, rng.uniform(2, 10, len(dates)), 0)
    rain[-HORIZON::3], offers = 7, np.arange(len(dates)) % 23 == (days + 4) % 23
    week = np.array([-20, -15, -10, 0, 25, 45, -25])[dates.dayofweek]
    parts = {
        "trend": 300 + 0.1 * np.arange(len(dates)),
        "season": week + 30 * np.sin(2 * np.pi * dates.dayofyear.to_numpy() / 365.25),
        "rain": -8 * rain,
    }
    parts["notes"] = 0.3 * offers * sum(parts.values())
    values = sum(parts.values()) + rng.normal(0, 4, len(dates))
    table = pd.DataFrame({"ds": dates, "y": np.where(np.arange(len(dates)) < days, values, np.nan), "rain": rain})
    return (
        table,
        pd.DataFrame({"date": dates[offers], "note": "Offer"}),
        {name: own[days:] for name, own in parts.items()},
    )


def parts(made):
    return made.filter(like="forecast-part-").rename(columns=lambda name: name.removeprefix("forecast-part-"))


@pytest.mark.parametrize("seed", range(2))
def test_each_part_is_recovered_within_15_percent_and_the_forecast_is_unchanged(seed):
    table, notes, truth = made_of_parts(seed=seed)
    made = agentsf.forecast(table, HORIZON, notes=notes, explain=True)
    assert list(parts(made)) == ["trend", "season", "calendar", "notes", "review", "rain"]
    np.testing.assert_allclose(parts(made).sum(axis=1), made["forecast"], rtol=1e-12)
    for name, own in truth.items():
        assert np.abs(parts(made)[name] - own).sum() < 0.15 * np.abs(own).sum(), name
    plain = agentsf.forecast(table, HORIZON, notes=notes)
    pd.testing.assert_frame_equal(made[list(plain)], plain)
    assert any("are not causes" in line for line in made.attrs["messages"])


@pytest.mark.parametrize("options", [{}, {"point": "median"}, {"sum_over": "week"}, {"sum_over": 5, "point": "median"}])
def test_parts_add_up_in_groups_and_blocks(options):
    table = made_of_parts(days=60)[0].dropna().drop(columns="rain")
    both = pd.concat([table.assign(unique_id="a"), table.assign(unique_id="b", y=table["y"] / 2)])
    made = agentsf.forecast(both, HORIZON, method="seasonal-naive", explain=True, totals="all", **options)
    assert list(parts(made)) == ["trend", "season"]
    np.testing.assert_allclose(parts(made).sum(axis=1), made["forecast"], rtol=1e-12)
    season = parts(made)["season"].to_numpy().reshape(3, -1)
    np.testing.assert_allclose(season[0] + season[1], season[2], atol=1e-9)
    assert np.abs(season).max() > 5


def test_a_column_with_a_parts_name_keeps_its_own_and_labels_are_set_against_the_commonest():
    table = made_of_parts(days=200)[0]
    table = table.assign(season=np.where(table.pop("rain") > 0, "wet", "dry"))
    made = agentsf.forecast(table, HORIZON, method="chronos-2", explain=True)
    [found] = [own for own in made.attrs["findings"] if own["kind"] == "parts"]
    assert found["usual"] == {"y": {"season": "dry"}}
    assert parts(made)["season_column"][(table["season"][-HORIZON:] == "wet").to_numpy()].mean() < -25


@pytest.mark.parametrize(
    ("rows", "freq", "horizon"), [(2, "D", 3), (9, "D", 1), (30, "MS", 30), (120, "W", 4), (9, "YS", 2), (60, "h", 50)]
)
def test_short_and_coarse_series_have_finite_parts(rows, freq, horizon):
    table = pd.DataFrame({"ds": pd.date_range("2010-01-03", periods=rows, freq=freq), "y": np.arange(rows) % 5 + 9.0})
    made = agentsf.forecast(table, horizon, method="seasonal-naive", explain=True)
    np.testing.assert_allclose(parts(made).sum(axis=1, skipna=False), made["forecast"])
