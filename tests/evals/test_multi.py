import numpy as np
import pytest

from agentsf.evals.multi import multi_panel


def test_a_lag_oracle_forecasts_the_followers_exactly():
    (series,) = multi_panel().series
    origin, horizon = 5000, 96
    past = series.window(origin, horizon).values
    a, b, c, d = (past[origin - lag :][:horizon] for lag in (96, 192, 336, 720))
    oracle = [a, b, c, d, (a + b) / 2, (c + d) / 2, (a + b + c + d) / 4]
    np.testing.assert_allclose([column[origin : origin + horizon] for column in series.past.values()], oracle)


def test_the_leader_is_a_seeded_walk_of_unit_steps():
    (series,) = multi_panel().series
    assert len(series) == 20_000
    assert np.diff(series.values).std() == pytest.approx(1, abs=0.02)
    assert np.array_equal(series.values, multi_panel().series[0].values)
