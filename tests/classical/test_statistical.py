from dataclasses import replace

import numpy as np
import pytest

from agentsf.classical.statistical import Ets, Theta
from agentsf.core.calendar import Steps
from tests.support.series import daily, seasonal

pytestmark = pytest.mark.parametrize("method", [Ets(), Theta()], ids=["ets", "theta"])


def forecast(method, values, horizon, season=7):
    return method.predict([replace(daily(values), calendar=Steps(season=season)).window(len(values), horizon)])[0]


@pytest.mark.parametrize(("rows", "season", "level"), [(90, 7, 20), (90, 7, 1e9), (90, 7, 0), (50_000, 288, 20)])
def test_it_follows_a_season_at_any_level_and_length(method, rows, season, level):
    truth = seasonal(rows + season, period=season, level=level)
    result = forecast(method, truth[:rows], season, season)
    assert not result.fallback
    assert np.abs(result.mean - truth[rows:]).mean() < 0.5
    assert (np.diff(result.quantiles, axis=0) > 0).all()
    assert ((result.quantiles[0] < truth[rows:]) & (truth[rows:] < result.quantiles[-1])).mean() > 0.8


def test_constants_gaps_spikes_and_short_series(method):
    assert (forecast(method, [7.0] * 30, 2).quantiles == 7).all()
    assert "fewer than" in forecast(method, [1.0, 2, 3], 1).fallback
    for values in ([0.0] * 20 + [50] + [0] * 20, [np.nan, *seasonal(20), np.nan, np.nan, 21], seasonal(9)):
        result = forecast(method, values, 1)
        assert not result.fallback
        assert np.isfinite(result.quantiles).all()
