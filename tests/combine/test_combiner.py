from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentsf.backtest.record import Record
from agentsf.combine.blend import Opinions
from agentsf.combine.combiner import Combiner
from agentsf.combine.counts import as_counts
from agentsf.combine.shares import ALONE, COARSE, LAGGED, MAIN, MIRRORED, default_shares
from agentsf.core.calendar import Steps
from agentsf.core.method import Forecast
from agentsf.core.past import PastWindow
from agentsf.core.quantiles import MEDIAN, at_levels, normal_quantiles
from tests.support.series import daily, seasonal

SERIES = daily(seasonal(900))
PAST = [PastWindow.cut(SERIES, origin, 10) for origin in range(100, 900, 10)]
NOW = SERIES.window(900, 10)


def said(errors, shares, stated=1.0):
    """For each past window, tools that err by the given deviations and claim to err by `stated`."""
    rng = np.random.default_rng(1)
    means = [{name: past.truth + rng.normal(0, size, 10) for name, size in errors.items()} for past in PAST]
    return [
        Opinions({name: Forecast(mean, normal_quantiles(mean, stated)) for name, mean in one.items()}, shares)
        for one in means
    ]


def test_weights_start_at_the_shares_and_move_with_the_evidence():
    opinions = said({"poor": 3, "good": 1}, {"poor": 3, "good": 1})
    combiner = Combiner(Record(zip(PAST, opinions, strict=True)))
    first, early, late = (combiner.blended(w, opinions[0])[1]["good"] for w in (PAST[0].window, PAST[3].window, NOW))
    assert first == 0.25
    assert first < early < late
    assert late == pytest.approx(0.9, abs=0.1)


@pytest.mark.parametrize("stated", [0.5, 1, 2])
def test_intervals_are_brought_to_their_stated_coverage(stated):
    opinions = said({"tool": 1}, {"tool": 1}, stated)
    combiner = Combiner(Record(zip(PAST, opinions, strict=True)))
    low, high = at_levels(combiner.calibration.applied(NOW, opinions[0].forecasts["tool"]).quantiles, [0.1, 0.9])
    assert high - low == pytest.approx(2 * 1.2816, rel=0.12)


@pytest.mark.parametrize(("with_columns", "kept"), [(0.8, True), (1.2, False)])
def test_known_columns_stay_only_if_they_do_not_hurt(with_columns, kept):
    opinions = said({MAIN: with_columns, ALONE: 1}, {MAIN: 1, ALONE: 0})
    assert (MAIN in Combiner(Record(zip(PAST, opinions, strict=True))).blended(NOW, opinions[0])[1]) == kept


@given(st.floats(0, 5), st.floats(0, 3))
def test_counts_have_a_whole_median_and_ordered_bounds(mean, deviation):
    quantiles = as_counts(Forecast(np.array([mean]), normal_quantiles(np.array([mean]), deviation))).quantiles
    assert quantiles[MEDIAN] == round(mean)
    assert (np.diff(quantiles, axis=0) >= 0).all()


def test_each_kind_of_series_gets_its_own_tools():
    def tools(values, thorough=True, season=7, **fields):
        window = replace(daily(values, **fields), calendar=Steps(season=season)).window(len(values), 14)
        return set(default_shares(window, rows=len(values), thorough=thorough))

    walk = np.random.default_rng(0).normal(size=600).cumsum()
    assert tools(seasonal(100)) == {MAIN, "theta"}
    assert tools(seasonal(100), season=12) == {MAIN, "ets", "theta"}
    assert tools([0, 0, 3, 1] * 25, season=12) == {MAIN}
    assert tools(seasonal(800)) == {MAIN, LAGGED}
    assert tools(seasonal(800), thorough=False) == {MAIN}
    assert tools(walk) == {MAIN, COARSE, MIRRORED, "naive"}
    assert tools(walk + np.arange(600)) == {MAIN, COARSE, MIRRORED}
    assert tools(walk, known={"price": np.arange(614.0)}) == {MAIN, ALONE}
