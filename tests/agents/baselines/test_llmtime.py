from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentsf.agents.baselines.llmtime import BASE, CHAT, LLAMA, Codec, full, preset_for
from agentsf.agents.task import Task
from agentsf.core.errors import InputError
from agentsf.core.options.settings import Settings
from agentsf.core.quantiles import MEDIAN
from agentsf.graphs.baselines import build
from agentsf.graphs.resources import Resources
from agentsf.llm.calls import Traits
from tests.support.baselines import baseline, run
from tests.support.llm_server import Fault, scripted_llm
from tests.support.series import daily, history_of, seasonal

PRESETS = pytest.mark.parametrize("preset", [BASE, LLAMA, CHAT], ids=["base", "llama", "chat"])
JOINED, SPACED = Codec(0.0, 1.0, spaced=False), Codec(0.0, 1.0, spaced=True)
GPT2 = "local/openai-community/gpt2"


def assert_round_trip(values, preset):
    codec = Codec.fit(values, preset)
    error = np.abs(codec.decode("".join(codec.encode(values))) - values)
    assert error.max() <= codec.scale * 0.0005 * (1 + 1e-5) + 1e-14 * np.abs(values).max()


@PRESETS
@pytest.mark.parametrize("scale, shift", [(-1, 0), (1, -20), (0, 7.25), (0, 0), (1e-9, 0), (1e15, 0), (1, 1e9)])
def test_digits_decode_to_within_half_a_bin(preset, scale, shift):
    assert_round_trip(scale * seasonal(96) + shift, preset)


@PRESETS
@given(st.lists(st.floats(-1e12, 1e12).map(lambda value: round(value, 9)), min_size=1, max_size=40))
def test_any_values_decode_to_within_half_a_bin(preset, values):
    assert_round_trip(np.array(values), preset)


@pytest.mark.parametrize("preset", [BASE, LLAMA])
@pytest.mark.parametrize("scale, shift", [(3.7, -500), (1e-6, 0), (1e9, 1e9)])
def test_offset_scaling_gives_the_same_digits_in_any_units(preset, scale, shift):
    values = seasonal(96)
    moved = scale * values + shift
    assert Codec.fit(moved, preset).encode(moved) == Codec.fit(values, preset).encode(values)


def test_values_are_truncated_and_written_without_point_or_leading_zeros():
    values = np.array([0.0456, 1.2345, -0.2999, 1.001, 0, np.nan])
    assert "".join(JOINED.encode(values)) == "45,1234,-299,1001,0,NaN,"
    assert "".join(SPACED.encode(values)) == " 4 5 , 1 2 3 4 , - 2 9 9 , 1 0 0 1 , 0 , NaN ,"


def test_scaling_matches_hand_values():
    values = np.arange(101.0) - 20
    assert Codec.fit(values, BASE) == Codec(-50, pytest.approx(125), spaced=True)
    assert Codec.fit(values, LLAMA) == Codec(-50, pytest.approx(129), spaced=False)
    assert Codec.fit(values, CHAT) == Codec(0, 15, spaced=False)


@pytest.mark.parametrize(
    "chat, splits_digits, preset",
    [(False, False, BASE), (False, True, LLAMA), (True, True, LLAMA), (True, False, CHAT)],
)
def test_the_preset_follows_the_kind_of_model(chat, splits_digits, preset):
    assert preset_for(Traits(chat=chat, splits_digits=splits_digits, context=None)) is preset


@pytest.mark.parametrize(
    "reply, bins",
    [
        ("12, -34,\n56", [12.5, -34.5, 56.5]),
        ("Sure, here are the next 3 values:\n```\n12,34,56,\n```\nThey cover 3 steps.", [12.5, 34.5, 56.5]),
        ("[12, 34, ...]", [12.5, 34.5]),
        ("12,NaN,-0,", [12.5, 12.5, -0.5]),
        ("I cannot give 3 values, sorry.", []),
        ("0.12, 0.34, 0.56", []),
        (".5", []),
        ("NaN,NaN,", []),
        ("1," + "9" * 400, []),
    ],
)
def test_only_a_run_of_whole_numbers_is_read(reply, bins):
    assert JOINED.decode(reply) * 1000 == pytest.approx(bins)


def test_the_forecast_is_the_median_of_ten_distinct_samples_and_a_second_run_is_cached():
    samples = [f"{1000 + 10 * n},{2000 + 10 * n},{3000 + 10 * n}," for n in range(7)]
    samples += ["999000,999000,999000,999000,", "500,", "No idea."]
    series, calls = daily(np.full(30, 2.0)), count()
    with scripted_llm(lambda _: samples[next(calls)]) as server:
        forecasts = []
        for _ in range(2):
            method = baseline("llmtime", server)
            method.fit(history_of(series, horizon=3))
            forecasts += method.predict([series.window(30, 3)])
    assert len(server.requests) == 10
    assert {(r.body["temperature"], r.body["top_p"]) for r in server.requests} == {(1.0, 0.8)}
    for forecast in forecasts:
        assert forecast.mean == pytest.approx([2 * 1.0305, 2 * 2.0305, 2 * 3.0305])
        assert forecast.quantiles[MEDIAN] == pytest.approx(forecast.mean)
        assert forecast.quantiles[0] == pytest.approx([2 * 0.5005] * 3)
        assert not forecast.fallback


@pytest.mark.parametrize("finish_reason, last", [("length", 1.2005), ("stop", 0.0135)])
def test_a_last_number_is_dropped_only_if_the_token_limit_cut_it(finish_reason, last):
    reply = Fault(text="1100,1200,13", finish_reason=finish_reason)
    forecast, _ = run("llmtime", lambda _: reply, daily(np.ones(30)), horizon=3)
    assert forecast.mean == pytest.approx([1.1005, 1.2005, last])


def test_gaps_are_shown_as_a_word():
    _, prompts = run("llmtime", lambda _: "1,", daily([1, 1, np.nan, 1, 1, 1, 1, 1, 2]))
    assert prompts[0].endswith("\n1000,1000,NaN,1000,1000,1000,1000,1000,2000,")


def test_a_base_model_gets_only_the_newest_digits_that_fit():
    series, resources = daily(seasonal(600)), Resources(Settings.of({"llm": GPT2}))
    method = build("llmtime", resources)
    method.fit(history_of(series, horizon=20, context=600))
    request = full(method._frame, Task(series.window(600, 20), 600)).requests[0]
    assert request.system == ""
    assert "".join(Codec.fit(series.values, BASE).encode(series.values)).endswith(", " + request.user)
    assert 1000 < resources.llm.count_tokens(request.user) + request.shape.max_tokens <= 1024


def test_a_horizon_that_leaves_no_room_for_the_series_is_refused_before_any_call():
    history = history_of(daily(seasonal(100)), horizon=300)
    with pytest.raises(InputError, match="takes 1,024 with its prompt"):
        build("llmtime", Resources(Settings.of({"llm": GPT2}))).estimate_usage(history, history.series)


def test_samples_that_agree_claim_no_interval_of_their_own():
    forecast, _ = run("llmtime", lambda _: "1,2,3,4,", daily(seasonal(30)))
    assert forecast.quantiles is None


def test_real_gpt2_beats_the_last_value_on_a_short_period():
    series = daily(np.resize([10.0, 14, 19, 12], 28))
    method = build("llmtime", Resources(Settings.of({"llm": GPT2})))
    method.fit(history_of(series, horizon=4, origin=24))
    (forecast,) = method.predict([series.window(24, 4)])
    truth = series.values[24:]
    assert not forecast.fallback
    assert np.abs(forecast.mean - truth).mean() < 0.5 * np.abs(series.values[23] - truth).mean()
