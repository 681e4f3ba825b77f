"""What Time-LLM, PromptCast and PatchInstruct show the model."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentsf.agents.baselines.patchinstruct import example_pairs
from agentsf.agents.baselines.time_llm import statistics
from agentsf.core.method import History
from agentsf.core.series import Series
from agentsf.data.proposals import named_calendar
from tests.support.baselines import arrays_in, baseline, flat_reply, run
from tests.support.llm_server import scripted_llm
from tests.support.series import daily, seasonal


def prompt_of(name, series, **keywords):
    (prompt,) = run(name, flat_reply(0), series, **keywords)[1]
    return prompt


def z_scored(values):
    return (values - values.mean()) / values.std()


def rebuilt(patches):
    assert all(newer[:2] == older[1:] for newer, older in pairwise(patches))
    return np.array([*patches[-1][:2], *(patch[2] for patch in reversed(patches))])


def line_starting(prompt, opening):
    (line,) = (line for line in prompt.splitlines() if line.startswith(opening))
    return line


def test_time_llm_states_the_dataset_the_task_and_hand_computed_statistics():
    prompt = prompt_of("time-llm", daily([9, 4, 4, 4, 5, 5, 7, 2]), description="Eggs laid.")  # mean 5, deviation 2
    parts = [
        "Eggs laid.",
        "last 8 steps, forecast the next 4",
        "minimum -1.500, maximum 2.000, median -0.250",
        "direction is down",
        "autocorrelation are 2, 4, 3, 1.",  # circular sums of products 8, 2, -5 and -20
        "[2.000,-0.500,-0.500,-0.500,0.000,0.000,1.000,-1.500]",
    ]
    assert [prompt.index(part) for part in parts] == sorted(prompt.index(part) for part in parts)


def test_time_llm_finds_the_period_of_a_sine_and_never_lag_zero():
    lags = statistics(z_scored(np.sin(2 * np.pi * np.arange(96) / 24)))["lags"]
    assert lags[:2] == [24, 48]
    assert len(lags) == 5
    assert 0 not in lags


@given(st.integers(0, 1000), st.integers(10, 96))
def test_time_llm_ranks_lags_as_a_plain_loop_does(seed, rows):
    values = z_scored(np.random.default_rng(seed).normal(size=rows))
    ranked = sorted(range(1, rows // 2 + 1), key=lambda lag: -values @ np.roll(values, lag))
    assert statistics(values)["lags"] == ranked[:5]


def test_promptcast_writes_dates_weekdays_unit_and_unscaled_values():
    series = daily([1200, 1500, 900, 1100, 1300, 1800, 1700, 1000], id="Leeds")
    prompt = prompt_of("promptcast", series, target="sales", options={"unit": "pounds"})
    assert 'From Wednesday 1 January 2020 to Wednesday 8 January 2020, "sales" of "Leeds" (daily) was ' in prompt
    assert "was 1200, 1500, 900, 1100, 1300, 1800, 1700, 1000 pounds." in prompt
    assert "next 4 steps, from Thursday 9 January 2020 to Sunday 12 January 2020?" in prompt


def test_promptcast_adds_the_time_of_day_and_the_decimals_that_small_values_need():
    times = pd.date_range("2021-03-06 21:00", periods=8, freq="h")
    values = 0.7 + np.array([0, 1, 2, 3, 4, 5, 6, 7.4]) / 1000
    series = Series(id="y", values=values, times=times, calendar=named_calendar("hour", None))
    prompt = prompt_of("promptcast", series, horizon=1)
    assert 'From Saturday 6 March 2021 21:00 to Sunday 7 March 2021 04:00, "y" (hourly) was 0.70000, ' in prompt
    assert "0.70740.\nWhat will it be on Sunday 7 March 2021 05:00?" in prompt


def test_promptcast_invents_no_date_or_unit():
    series = Series(id="y", values=np.arange(8) * 100.0, times=pd.RangeIndex(1, 9))
    prompt = prompt_of("promptcast", series, horizon=1)
    assert prompt.endswith(
        'From step 1 to step 8, "y" was 0, 100, 200, 300, 400, 500, 600, 700.\nWhat will it be at step 9?'
    )


def test_promptcast_never_reads_a_date_as_a_forecast():
    series = daily(seasonal(20))
    forecast, _ = run("promptcast", lambda _: "On 2020-01-21, [21.5, 22], up to January 22, 2020.", series, horizon=2)
    assert forecast.mean.tolist() == [21.5, 22]
    forecast, _ = run("promptcast", lambda _: "It will be 21 on January 21, 2020", series, horizon=3)
    assert forecast.fallback


def test_a_column_forecast_beside_the_target_goes_by_its_own_name():
    windows = [daily(seasonal(20), id=name).window(20, 2) for name in ("OT", "load")]
    with scripted_llm(flat_reply(0)) as server:
        method = baseline("promptcast", server)
        method.fit(History(series=windows, horizon=2, target="OT"))
        method.predict(windows[1:])
    assert '"load"' in server.prompts[0]
    assert "OT" not in server.prompts[0]


def test_patchinstruct_shows_three_evenly_spaced_pairs_and_the_last_patch():
    series = daily(seasonal(200))
    context = z_scored(series.values[-96:])
    slices = [(0, 16), (16, 48), (24, 40), (40, 72), (48, 64), (64, 96), (80, 96)]
    shown = arrays_in(prompt_of("patchinstruct", series, horizon=32))
    assert shown == [pytest.approx(context[start:stop], abs=5e-4) for start, stop in slices]


@given(st.integers(1, 120), st.integers(1, 120))
def test_every_pair_is_a_distinct_consecutive_slice_and_the_newest_ends_on_the_last_row(rows, horizon):
    pairs = example_pairs(np.arange(rows), horizon)
    assert len(pairs) == np.clip(rows - horizon - 1, 0, 3)
    for patch, after in pairs:
        assert len(after) == horizon
        assert 2 <= len(patch) <= 16
        assert (np.diff([*patch, *after]) == 1).all()
    assert (np.diff([patch[0] for patch, _ in pairs]) > 0).all()
    assert not pairs or pairs[-1][1][-1] == rows - 1


def test_overlapping_patches_rebuild_the_context():
    series = daily(seasonal(200))
    patches = arrays_in(prompt_of("patchinstruct", series, options={"variant": "patches"}))
    assert np.shape(patches) == (94, 3)
    assert rebuilt(patches) == pytest.approx(z_scored(series.values[-96:]), abs=5e-4)


def test_the_trend_is_a_trailing_mean_and_the_remainder_makes_up_the_rest():
    series = daily(seasonal(200))
    prompt = prompt_of("patchinstruct", series, options={"variant": "decompose"})
    trend, rest = (rebuilt(arrays_in(line_starting(prompt, f"Patches of the {n}"))) for n in ("trend", "remainder"))
    context = z_scored(series.values[-96:])
    assert trend == pytest.approx([context[max(0, row - 4) : row + 1].mean() for row in range(96)], abs=5e-4)
    assert trend + rest == pytest.approx(context, abs=1e-3)


def test_the_first_of_five_neighbours_is_the_nearest_earlier_window():
    values = np.random.default_rng(0).normal(size=300)
    prompt = prompt_of("patchinstruct", daily(values), context=12, options={"variant": "neighbours"})
    earlier = [z_scored(values[start : start + 12]) for start in range(277)]
    nearest = min(earlier, key=lambda one: np.linalg.norm(one - z_scored(values[-12:])))
    assert prompt.count("Similar past stretch") == 5
    assert rebuilt(arrays_in(line_starting(prompt, "Similar past stretch 1"))) == pytest.approx(nearest, abs=5e-4)
