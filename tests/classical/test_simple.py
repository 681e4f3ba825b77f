import numpy as np
import pytest

from agentsf.classical import statistical
from agentsf.classical.analog import Analog
from agentsf.classical.naive import Naive, SeasonalNaive
from tests.support.series import daily, history_of, seasonal


def test_naive_repeats_the_last_known_value():
    [forecast] = Naive().predict([daily([1, 2, 5, np.nan]).window(4, 2)])
    assert forecast.mean.tolist() == [5, 5]


def test_seasonal_naive_fills_a_gap_from_the_season_before():
    values = np.tile(np.arange(7.0), 3)
    values[-3] = np.nan
    [forecast] = SeasonalNaive().predict([daily(values).window(21, 9)])
    assert forecast.mean.tolist() == [0, 1, 2, 3, 4, 5, 6, 0, 1]


def test_naives_interval_covers_a_random_walk_as_it_says():
    walk = daily(np.random.default_rng(0).normal(size=6000).cumsum())
    origins = np.arange(500, 5990, 5)
    forecasts = Naive().predict([walk.window(origin, 4) for origin in origins])
    inside = [
        f.quantiles[2, 3] < walk.values[o + 3] < f.quantiles[-3, 3] for f, o in zip(forecasts, origins, strict=True)
    ]
    assert np.mean(inside) == pytest.approx(0.8, abs=0.04)


def test_analog_continues_a_repeating_shape():
    values = np.tile(np.random.default_rng(0).normal(size=11), 40)
    series, analog = daily(values), Analog()
    analog.fit(history_of(series, horizon=5, origin=400, context=22))
    assert analog.predict([series.window(400, 5)])[0].mean == pytest.approx(values[400:405])


def test_spreading_fits_over_the_cores_changes_no_forecast(monkeypatch):
    windows = [daily(seasonal(40, seed)).window(40, 3) for seed in range(6)]
    in_turn = statistical.Theta().predict(windows)
    monkeypatch.setattr(statistical, "PARALLEL_S", 0)
    spread = statistical.Theta().predict(windows)
    assert np.array([one.quantiles for one in spread]) == pytest.approx(np.array([one.quantiles for one in in_turn]))
