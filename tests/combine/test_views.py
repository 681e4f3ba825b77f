import numpy as np
import pytest

from agentsf.classical.naive import SeasonalNaive
from agentsf.combine.views import Coarse, Lagged, Mirrored, Related
from agentsf.core.method import Forecast
from tests.support.series import daily, seasonal

TOOL = SeasonalNaive()


def test_a_mirrored_forecast_is_turned_back():
    windows = [daily(seasonal(50)).window(50, 7)]
    [plain], [mirrored] = TOOL.predict(windows), Mirrored(TOOL).predict(windows)
    assert mirrored.quantiles == pytest.approx(plain.quantiles)


def test_coarse_blocks_end_at_the_origin_and_bend_the_fine_forecast():
    window = daily([99, 99, *[1] * 7, np.nan, *[3] * 6]).window(16, 15)
    shown = Coarse(TOOL).shown(window)
    assert (shown.values.tolist(), shown.horizon) == ([1, 3], 2)
    fine = Forecast(np.resize([1.0, -1, 2, -2, 3, -3, 0], 15))
    bent = Coarse.detailed(window, Forecast(np.array([4.0, 4.0])), fine)
    assert bent.mean - fine.mean == pytest.approx([1, 2, 3, *[4] * 12])


def test_the_lagged_column_runs_a_year_behind_into_the_forecast():
    earlier = Lagged(TOOL).shown(daily(np.arange(800)).window(800, 3)).known["earlier"]
    assert earlier[800:].tolist() == [436, 437, 438]


def test_the_related_columns_are_those_that_move_with_the_target():
    target, *noise = np.random.default_rng(0).normal(size=(4, 200))
    past = {"a": noise[0], "opposite": -target, "flat": np.ones(200), "near": target + noise[1], "z": noise[2]}
    assert set(Related(TOOL).shown(daily(target, past=past).window(200, 3)).known) == {"opposite", "near"}
