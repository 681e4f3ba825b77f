"""What holds for every variant of every prompt baseline."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import agentsf
from agentsf.core.errors import InputError, SetupError
from agentsf.core.method_table import methods_where
from agentsf.core.options.baselines import BaselineOptions
from tests.support.baselines import baseline, flat_reply, run
from tests.support.llm_server import Fault, scripted_llm
from tests.support.series import daily, history_of, seasonal

BASELINES = methods_where(lambda spec: spec.forms)
VARIANTS = [(name, form) for name, spec in BASELINES.items() for form in spec.forms]
VARIANTS += [("patchinstruct", "neighbours,decompose")]
every_variant = pytest.mark.parametrize("name, variant", VARIANTS)


def frame(rows=120):
    return pd.DataFrame({"unique_id": "a", "ds": pd.date_range("2020-01-01", periods=rows), "y": seasonal(rows)})


@every_variant
def test_rows_after_an_origin_change_no_prompt_or_forecast_up_to_it(name, variant, monkeypatch, tmp_path):
    def reply(prompt):
        return flat_reply(zlib.crc32(prompt.encode()) % 100 / 100)(prompt)

    def sent(values, home):
        monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / home))
        series = daily(values, past={"x": values * 2})
        with scripted_llm(reply) as server:
            method = baseline(name, server, variant=variant)
            method.fit(history_of(series, horizon=4, origin=120, context=16))
            fitting = len(server.prompts)
            forecasts = method.predict([series.window(origin, 4) for origin in (120, 140, 160)])
        return set(server.prompts[:fitting]), set(server.prompts[fitting:]), [one.mean.tolist() for one in forecasts]

    values = seasonal(200)
    changed = np.concatenate([values[:140], values[124:140], seasonal(44, seed=5)])  # with a perfect match planted
    (fit, asked, forecasts), (other_fit, other_asked, other_forecasts) = sent(values, "one"), sent(changed, "other")
    assert fit == other_fit
    assert (len(asked), len(asked & other_asked)) == (3, 2)
    assert forecasts[:2] == other_forecasts[:2]


@every_variant
def test_the_forecast_is_the_reply_in_the_units_of_the_data(name, variant, monkeypatch, tmp_path):
    series = daily(1000 + 10 * seasonal(80))
    context = series.values[-16:]
    for level in (0.5, -1.25):
        monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / str(level)))
        forecast, _ = run(name, flat_reply(level), series, context=16, options={"variant": variant})
        expected = {
            ("llmtime", "full"): np.quantile(context, 0.3) * (level + np.sign(level) * 0.0005),
            ("promptcast", "sentence"): level,
        }.get((name, variant), context.mean() + level * context.std())
        assert forecast.mean == pytest.approx([expected] * 4)
        assert not forecast.fallback


@every_variant
def test_calls_match_the_estimate_and_the_table(name, variant):
    series = daily(seasonal(120))
    history = history_of(series, horizon=4, origin=100, context=16)
    windows = [series.window(origin, 4) for origin in (100, 110)]
    with scripted_llm(flat_reply(0)) as server:
        method = baseline(name, server, variant=variant)
        expected = method.estimate_usage(history, windows)
        assert not server.requests
        method.fit(history)
        fitting = len(server.requests)
        method.predict(windows)
    each, most_for_fit = {("llmtime", "full"): (10, 0), ("flairr-ts", "full"): (1, 23)}.get((name, variant), (1, 0))
    assert len(server.requests) - fitting == 2 * each
    assert fitting <= most_for_fit
    assert expected.calls == 2 * each + most_for_fit


@every_variant
@pytest.mark.parametrize(
    "values", [np.zeros(8), np.full(40, 1e-7), [*seasonal(20), *[np.nan] * 20]], ids=["short", "constant", "long gap"]
)
def test_awkward_series_get_a_finite_forecast_past_the_length_of_their_context(name, variant, values):
    forecast, prompts = run(name, flat_reply(0.5), daily(values), horizon=20, context=16, options={"variant": variant})
    assert forecast.mean.shape == (20,)
    assert np.isfinite(forecast.mean).all()
    assert not forecast.fallback
    assert not any("null" in prompt for prompt in prompts)


def test_every_variant_has_its_own_prompt(monkeypatch, tmp_path):
    prompts = {}
    for name, variant in VARIANTS:
        monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / name / variant))
        prompts[name, variant] = run(name, flat_reply(0), daily(seasonal(60)), context=16, options={"variant": variant})
    del prompts["flairr-ts", "full"]  # it is the retrieval prompt until it has instructions
    assert len({sent[-1] for _, sent in prompts.values()}) == len(prompts)


def test_garbage_gives_counted_fallbacks_that_score_as_naive_under_the_variants_name():
    with scripted_llm(lambda _: "I would rather not.") as server:
        scores = agentsf.evaluate(frame(), 3, methods=list(BASELINES), max_windows=2, **server.options)
    naive, *rest = scores.itertuples()
    assert [row.variant for row in rest] == ["full", "prompt only", "sentence", "pairs", "full"]
    assert [(row.fallbacks, row.windows, row.mse) for row in rest] == [(2, 2, naive.mse)] * 5


@pytest.mark.parametrize("name", BASELINES)
def test_a_refused_key_is_an_error_and_no_fallback(name):
    with pytest.raises(SetupError):
        run(name, lambda _: Fault(401), daily(seasonal(60)), context=16)


def test_a_series_that_had_not_begun_at_the_fit_is_forecast_from_its_own_past():
    known = daily(seasonal(60))
    late = replace(daily(seasonal(60, seed=1)), id="late")
    with scripted_llm(flat_reply(0)) as server:
        method = baseline("flairr-ts", server, variant="retrieval")
        method.fit(history_of(known, horizon=4, context=16))
        (forecast,) = method.predict([late.window(60, 4)])
    assert forecast.mean == pytest.approx([late.values[-16:].mean()] * 4)
    assert "Segment 2" in server.prompts[0]


def test_variants_reach_only_the_methods_that_have_them():
    options = BaselineOptions(variant="Plain, decompose")
    labels = [options.label_of(name) for name in (*BASELINES, "ragpot")]
    assert labels == ["plain", "prompt only", "sentence", "patches + decompose", "full", ""]


@pytest.mark.parametrize("variant, message", [("plane", "Did you mean 'plain'"), ("pairs,patches", "ablate baselines")])
def test_a_bad_variant_is_refused(variant, message):
    with pytest.raises(InputError, match=message):
        BaselineOptions(variant=variant)
