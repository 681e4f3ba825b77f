import json
from dataclasses import replace

import numpy as np
import pytest

from agentsf.core.errors import InputError
from agentsf.neural.timefk.backbone import Backbone
from tests.support.neural import fitted, forecast_of, in_new_process, timefk, waves
from tests.support.series import daily, history_of, seasonal

SERIES = waves(60)
HISTORY = history_of(SERIES, horizon=4, context=16)


@pytest.fixture
def embedded(monkeypatch):
    """The prompts that reach a backbone."""
    seen, tokens = [], Backbone.tokens
    monkeypatch.setattr(Backbone, "tokens", lambda self, prompts: seen.extend(prompts) or tokens(self, prompts))
    return seen


def test_the_cache_is_shared_across_horizons_seeds_and_ablations(small_gpt2, small_qwen, embedded):
    def new_prompts(changes="", *, rows=45, horizon=4, **options):
        embedded.clear()
        history = history_of(SERIES, horizon=horizon, context=16, training_rows=rows, all_channels=True)
        timefk(f"backbone={small_gpt2},{changes}", **options).fit(history)
        return len(embedded)

    everything = new_prompts()
    assert everything == 2 * (26 + 12) + 1
    assert [new_prompts(horizon=6), new_prompts(seed=1), new_prompts("fuzzy=off")] == [0, 0, 0]
    assert new_prompts("background=terse") == new_prompts(describe="A shop.") == 1
    assert new_prompts("statistical=mean") == everything - 1
    assert new_prompts("backbone_depth=2") == new_prompts(f"backbone={small_qwen}") == everything
    assert new_prompts(rows=40) > everything / 2


def test_the_no_text_control_loads_no_backbone(tmp_path):
    tool = fitted(timefk(f"text=off,backbone={tmp_path}"), HISTORY)
    assert np.isfinite(forecast_of(tool, SERIES)).all()


def test_every_ablation_changes_the_forecast(small_gpt2, small_qwen):
    switches = "backbone_depth=0 backbone_depth=2 patching=off fuzzy=off statistical=off background=off text=off"
    switches += f" statistical=values background=formal decoder_layers=2 text_layers=1 backbone={small_qwen}"
    forecasts = [
        forecast_of(fitted(timefk(f"backbone={small_gpt2},{switch}"), HISTORY), SERIES)
        for switch in ["", *switches.split()]
    ]
    assert len({tuple(forecast) for forecast in forecasts}) == len(forecasts)


def test_rows_after_the_origin_change_neither_prompt_nor_forecast(small_gpt2, embedded, monkeypatch, tmp_path):
    altered = replace(SERIES, values=np.where(np.arange(60) < 50, SERIES.values, 1e3))
    results = []
    for number, series in enumerate((SERIES, altered)):
        monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / str(number)))
        embedded.clear()
        tool = fitted(timefk(f"backbone={small_gpt2}"), history_of(series, horizon=4, training_rows=40))
        forecast = tool.predict([series.window(50, 4), series.window(60, 4)])[0].mean
        results.append((forecast.tolist(), embedded[:-2]))
    assert results[0] == results[1]


def test_a_window_gets_the_same_prompt_in_training_and_in_forecasting(small_gpt2, embedded):
    tool = fitted(timefk(f"backbone={small_gpt2}"), HISTORY)
    embedded.clear()
    forecast_of(tool, SERIES, origin=30)
    assert not embedded


def test_with_real_gpt2_a_short_fit_halves_naive_and_reloads_in_a_new_process(tmp_path):
    series, origins = waves(260, helpers=0), range(200, 253, 4)
    history = history_of(series, horizon=7, origin=200, context=16)
    tool = fitted(timefk("learning_rate=0.003,stride=3,backbone_depth=1", max_steps=80), history)
    forecasts = np.stack([forecast.mean for forecast in tool.predict([series.window(o, 7) for o in origins])])
    truth = np.stack([series.values[origin : origin + 7] for origin in origins])
    naive = series.values[np.array(origins) - 1, None]
    assert ((forecasts - truth) ** 2).mean() < 0.5 * ((naive - truth) ** 2).mean()
    tool.checkpoint.save(tmp_path)
    printed = in_new_process(
        f"tool = fitted(timefk(checkpoint={str(tmp_path)!r}), history_of(waves(260, 0), horizon=7))\n"
        "print(forecast_of(tool, waves(260, 0), 7, origin=252).tolist())"
    )
    np.testing.assert_allclose(json.loads(printed), forecasts[-1], 1e-6)


def test_short_unequal_series_with_gaps_are_forecast_and_too_few_rows_are_refused(small_gpt2):
    values = seasonal(36)
    values[[0, 20, 35]] = np.nan
    series = [daily(values), daily(seasonal(3), id="b")]
    tool = fitted(timefk(f"backbone={small_gpt2}"), history_of(*series, horizon=12))
    assert all(np.abs(forecast_of(tool, one, 12) - 20).max() < 10 for one in series)
    with pytest.raises(InputError, match="at least 28 training rows"):
        tool.fit(history_of(waves(27), horizon=12))
