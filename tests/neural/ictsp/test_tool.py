from dataclasses import replace

import numpy as np
import pytest

from agentsf.core.errors import InputError
from agentsf.core.options.neural import NeuralOptions
from agentsf.evals.multi import multi_panel
from agentsf.neural.examples import TrainingData
from agentsf.neural.ictsp.tool import IctspTool
from tests.support.neural import fitted, forecast_of, ictsp, same_weights, waves
from tests.support.series import daily, history_of, seasonal

SERIES = waves(300, helpers=6)
HISTORY = history_of(SERIES, horizon=4)


def blanked_from(series, row):
    def blank(column):
        return np.where(np.arange(len(column)) < row, column, np.nan)

    return replace(series, values=blank(series.values), past={k: blank(v) for k, v in series.past.items()})


@pytest.mark.parametrize(
    ("rows", "horizon", "protocol", "fraction", "input_rows"),
    [
        (11520, 96, {"training_rows": 8640, "all_channels": True}, 1, 1440),
        (11520, 96, {"training_rows": 8640, "all_channels": True}, 0.05, 168),
        (773, 24, {"training_rows": 676, "all_channels": True}, 1, 326),
        (1838, 32, {"training_rows": 1742}, 1, 96),
        (500, 12, {}, 1, 244),
    ],
)
def test_the_input_length_follows_the_rows(rows, horizon, protocol, fraction, input_rows):
    history = history_of(waves(rows, helpers=0), horizon=horizon, **protocol)
    assert fitted(ictsp(max_steps=1, train_fraction=fraction), history).rows_seen == input_rows


def test_too_few_rows_names_how_many_are_needed():
    with pytest.raises(InputError, match="at least 50 training rows for a horizon of 12, and there are 49"):
        ictsp().fit(history_of(waves(49), horizon=12))
    assert fitted(ictsp(), history_of(waves(50), horizon=12)).rows_seen == 19


def test_many_short_series_of_unequal_length_and_a_new_one_are_forecast():
    series = [daily(seasonal(rows, rows), id=str(i)) for i, rows in enumerate([36] * 8 + [1, 5, 20])]
    tool = fitted(ictsp(), history_of(*series, horizon=12))
    series += [daily(1e6 * seasonal(9), id="new"), daily([3e-9] * 40, id="flat"), daily([np.nan], id="none")]
    *known, new, flat, none = tool.predict([one.window(len(one), 12) for one in series])
    assert all(np.abs(forecast.mean - 20).max() < 8 for forecast in known)
    assert np.abs(new.mean / 1e6 - 20).max() < 8
    assert (flat.mean == 3e-9).all()
    assert none.fallback


def test_training_windows_end_where_validation_windows_begin():
    history = history_of(SERIES, horizon=4, training_rows=200, all_channels=True)
    training, validation = TrainingData(history).examples("ictsp", 50)
    assert training.origins.tolist() == list(range(50, 197))
    assert validation.origins.tolist() == list(range(200, 297))
    training, validation = TrainingData(history, 0.5).examples("ictsp", 50)
    assert (training.origins[-1], validation.origins[0], validation.origins[-1]) == (76, 80, 96)


@pytest.mark.parametrize(("all_channels", "fraction", "budget"), [(True, 0.5, 120), (False, 1, 240)])
def test_rows_outside_the_budget_change_no_weight(monkeypatch, tmp_path, all_channels, fraction, budget):
    tools = []
    for rows in (300, budget, budget - 30):
        monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / str(rows)))
        history = history_of(blanked_from(SERIES, rows), horizon=4, training_rows=240, all_channels=all_channels)
        tools.append(fitted(ictsp(train_fraction=fraction), history))
    assert same_weights(tools[0], tools[1])
    assert np.array_equal(forecast_of(tools[0], SERIES), forecast_of(tools[1], SERIES))
    assert not same_weights(tools[0], tools[2])


def test_a_forecast_ignores_later_rows_and_the_other_windows():
    tool = fitted(ictsp(), history_of(SERIES, horizon=4, origin=200))
    together = tool.predict([SERIES.window(origin, 4) for origin in (220, 260, 300)])[0].mean
    np.testing.assert_allclose(together, forecast_of(tool, blanked_from(SERIES, 220), origin=220), 1e-6)


@pytest.mark.parametrize("channels", [1, 21])
def test_zero_shot_forecasts_other_channel_counts_with_the_same_weights(tmp_path, channels):
    source = fitted(ictsp(), HISTORY)
    source.checkpoint.save(tmp_path)
    target = waves(200, helpers=channels - 1, seed=40)
    tool = fitted(ictsp(checkpoint=tmp_path), history_of(target, horizon=4, all_channels=True))
    (forecast,) = tool.predict_channels([target.window(200, 4)])
    assert forecast.shape == (channels, 4)
    assert np.abs(forecast - 20).max() < 8
    assert same_weights(source, tool)


def test_every_ablation_changes_the_forecast():
    switches = "layout=series layout=temporal retrieval=off example_step=8 phase=linear channels_alone=on"
    switches += " warmup_steps=0 channel_drop=off channel_shuffle=on shuffle_futures=on input_rows=64 layers=2"
    forecasts = [
        forecast_of(fitted(ictsp(f"phase=encoder,{switch}", max_steps=5), HISTORY), SERIES)
        for switch in ["", *switches.split()]
    ]
    assert len({tuple(forecast) for forecast in forecasts}) == len(forecasts)


def test_on_multi_the_followers_are_learned_and_the_leader_is_not():
    (series,) = multi_panel(4000, lags=(8, 12, 16, 24)).series
    table, origins = np.stack([series.values, *series.past.values()]), range(3200, 3993, 2)
    truth = np.stack([table[:, origin : origin + 8] for origin in origins])
    history = history_of(series, horizon=8, origin=3200, training_rows=2800, all_channels=True)

    def leader_and_followers(forecasts):
        errors = ((forecasts - truth) ** 2).mean((0, 2))
        return errors[0], errors[1:].mean()

    def trained(changes):
        changes += ",input_rows=96,channel_drop=off,learning_rate=0.003,warmup_steps=0,validation_windows=50"
        tool = fitted(IctspTool(NeuralOptions(max_steps=400, set=changes)), history)
        return leader_and_followers(np.stack(tool.predict_channels([series.window(o, 8) for o in origins])))

    naive = leader_and_followers(np.stack([table[:, origin - 1, None] for origin in origins]))
    joint, alone = trained("batch_size=16"), trained("batch_size=16,channels_alone=on,example_step=8")
    assert joint[1] < 0.6 * min(naive[1], alone[1])
    assert joint[0] > 0.9 * naive[0]
