from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agentsf
from agentsf.classical.naive import Naive, SeasonalNaive
from agentsf.core.errors import InputError
from agentsf.core.method import Forecast, Method
from agentsf.core.options.hybrid import HybridOptions
from agentsf.core.options.settings import Settings
from agentsf.graphs.hybrid import Hybrid
from agentsf.graphs.methods import build_method
from agentsf.graphs.resources import Resources
from agentsf.neural.chronos import tool as chronos
from tests.support.findings import one_of, said
from tests.support.llm_server import scripted_llm
from tests.support.reviewers import silent
from tests.support.series import daily, frame, history_of, seasonal

HORIZON = 7
WEEKLY = daily(seasonal(260))


def run(*series, build=None, horizon=HORIZON, **options):
    """The fitted hybrid, and its forecast of what follows each series."""
    resources = Resources(Settings.of({"top_k": 0, **options}))
    hybrid = Hybrid(resources, build) if build else build_method("hybrid", resources)
    history = history_of(*series, horizon=horizon, context=28)
    hybrid.fit(history)
    return hybrid, hybrid.predict(history.series)


def verdict(hybrid):
    return said(hybrid.findings())


class Fragile(SeasonalNaive):
    def predict(self, windows):
        if any(window.id == "raises" for window in windows):
            raise RuntimeError("singular matrix")
        forecasts = zip(windows, super().predict(windows), strict=True)
        return [Forecast(np.full(HORIZON, np.inf)) if w.id == "diverges" else one for w, one in forecasts]


def test_a_tool_that_fails_on_one_series_drops_out_there_and_is_reported():
    series = [daily(seasonal(100), id=name) for name in ("fine", "raises", "diverges")]
    hybrid, forecasts = run(*series, tools="naive,ets", build={"naive": Naive(), "ets": Fragile()}.get)
    assert ["ets" in forecast.parts for forecast in forecasts] == [True, False, False]
    assert np.array_equal(forecasts[1].mean, forecasts[1].parts["naive"])
    assert "ets dropped out for raises (RuntimeError: singular matrix)" in verdict(hybrid)
    assert "ets dropped out for diverges" in verdict(hybrid)


class Memoriser(Naive):
    """Perfect on the rows that it trained on, and poor after them."""

    def fit(self, history):
        self.rows = history.series[0].values

    def predict(self, windows):
        return [Forecast(np.concatenate([self.rows[w.origin :], np.zeros(HORIZON)])[:HORIZON]) for w in windows]


def test_a_trained_tool_is_judged_only_after_its_training_rows():
    memoriser = Memoriser()  # it declares nothing, and has a `fit`
    hybrid, _ = run(WEEKLY, tools=["seasonal-naive", memoriser])
    assert 130 <= len(memoriser.rows) < 200
    assert one_of(hybrid.findings(), "weights")["weights"]["Memoriser"] < 0.1


def test_a_tool_that_says_it_learns_nothing_is_fitted_on_all_rows_and_judged_on_all_windows():
    class Trusted(Memoriser):
        learns_in_fit = False

    trusted = Trusted()
    hybrid, _ = run(WEEKLY, tools=["seasonal-naive", trusted])
    assert len(trusted.rows) == len(WEEKLY)
    assert one_of(hybrid.findings(), "weights")["weights"]["Trusted"] > 0.5


class Level(Method):
    def __init__(self, level=3.0):
        self.level = level

    def predict(self, windows):
        return [[self.level] * window.horizon for window in windows]


def test_own_methods_are_tools_as_instances_or_by_name():
    tools = [Level(1), Level(2), "tests.graphs.test_hybrid:Level", "naive"]
    _, [forecast] = run(WEEKLY, tools=tools)
    assert {name: forecast.parts[name][0] for name in ("Level", "Level-2", "Level-3")} == {
        "Level": 1,
        "Level-2": 2,
        "Level-3": 3,
    }
    assert agentsf.forecast(frame(seasonal(60)), 3, tools=Level(5))["forecast"].tolist() == pytest.approx([5] * 3)


def test_an_own_tool_is_not_asked_about_fewer_rows_than_it_needs():
    fussy = Level()
    fussy.rows_needed = len(WEEKLY) + 1
    _, [forecast] = run(WEEKLY, tools=[fussy, "naive"])
    assert np.array_equal(forecast.mean, forecast.parts["naive"])
    assert "Level" not in forecast.parts


def test_a_very_smooth_series_gets_the_coarse_view_at_full_length():
    _, [forecast] = run(daily(seasonal(600, period=200, noise=0.01)), horizon=32)
    assert forecast.parts["chronos-2-coarse"].shape == (32,)


def test_an_own_tool_that_gives_too_few_steps_is_named():
    class Short(Method):
        def predict(self, windows):
            return [[1.0] for _ in windows]

    with pytest.raises(InputError, match=r"has shape \(1,\)"):
        run(WEEKLY, tools=[Short(), "naive"])


def test_auto_adds_the_llms_choice_and_a_poor_choice_earns_no_weight():
    def reply(prompt):
        return '{"tools": ["naive"]}' if "You choose forecasting tools" in prompt else silent(prompt)

    with scripted_llm(reply) as server:
        hybrid, [forecast] = run(daily(seasonal(130)), tools="auto", refine="off", **server.options)
    assert "- seasonal-naive: " in server.prompts[0]
    assert "naive" in forecast.parts
    assert one_of(hybrid.findings(), "weights")["weights"]["naive"] < 0.04
    with pytest.raises(InputError, match="--llm"):
        run(WEEKLY, tools="auto")


@pytest.mark.parametrize("tools", ["chronos", "hybrid", "ragpot", "auto,ets"])
def test_tools_that_cannot_be_blended_are_refused(tools):
    with pytest.raises(InputError, match="tool"):
        HybridOptions(tools=tools)


def test_the_default_tools_on_series_of_every_kind():
    rng = np.random.default_rng(0)
    price = rng.normal(size=130)
    series = {
        "seven": daily(np.full(40, 7.0)),
        "spike": daily([0.0] * 30 + [50] + [0] * 9),
        "huge": daily(1e9 + seasonal(60) / 100),
        "rare": daily(rng.poisson(0.3, 100)),
        "priced": daily(seasonal(123) - 3 * price[:123], known={"price": price}),
        "watched": daily(seasonal(40), past={"visits": seasonal(40, seed=1), "sky": np.full(40, "sun")}),
    }
    hybrid, forecasts = run(*(replace(one, id=name) for name, one in series.items()))
    by_name = dict(zip(series, forecasts, strict=True))
    assert all((np.diff(one.quantiles, axis=0) >= 0).all() and not one.fallback for one in forecasts)
    assert (by_name["seven"].quantiles == 7).all()
    assert (by_name["huge"].mean - 1e9) * 100 == pytest.approx(seasonal(67)[60:], abs=1)
    assert by_name["rare"].mean.mean() == pytest.approx(0.3, abs=0.15)
    assert by_name["priced"].mean == pytest.approx(seasonal(130)[123:] - 3 * price[123:], abs=2)
    assert one_of(hybrid.findings(), "columns")["used"] == {"price": True, "visits": True, "sky": False}


@settings(max_examples=25)
@given(st.lists(st.sampled_from([0, 0, 1, 2.5, -3, 1e6, np.nan]), min_size=8, max_size=60), st.integers(1, 9))
def test_bounds_are_finite_and_in_order_on_any_series(values, horizon):
    _, [forecast] = run(daily([1, *values]), horizon=horizon, tools="naive,seasonal-naive,analog")
    assert np.isfinite(forecast.mean).all()
    assert (np.diff(forecast.quantiles, axis=0) >= 0).all()


@pytest.fixture
def computed(monkeypatch):
    """The number of rows in each window that Chronos-2's network is run on: one, and one more for each column."""
    shown, compute = [], chronos._roll_forward

    def watched(network, rows, *rest):
        shown.extend([rows.shape[1]] * len(rows))
        return compute(network, rows, *rest)

    monkeypatch.setattr(chronos, "_roll_forward", watched)
    return shown


def test_a_file_that_has_grown_reuses_its_backtest_and_gets_the_forecast_of_a_fresh_start(
    computed, monkeypatch, tmp_path
):
    values = seasonal(748, noise=3)
    agentsf.forecast(frame(values[:740]), HORIZON)
    assert len(computed) == 26 and computed.count(2) == 1  # the lagged view serves only the forecast
    for rows, most in [(741, 3), (748, 3)]:
        computed.clear()
        grown = agentsf.forecast(frame(values[:rows]), HORIZON)
        assert len(computed) <= most
    monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / "fresh"))
    assert grown.equals(agentsf.forecast(frame(values), HORIZON))
