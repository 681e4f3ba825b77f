import json
from dataclasses import replace

import numpy as np
import pytest

from agentsf.core.errors import InputError
from agentsf.neural.checkpoints import CARD
from tests.support.neural import fitted, forecast_of, ictsp, in_new_process, waves
from tests.support.series import daily, history_of

SERIES = waves(400)
HISTORY = history_of(SERIES, horizon=4, origin=300)


@pytest.fixture
def saved(tmp_path):
    fitted(ictsp(), HISTORY).checkpoint.save(tmp_path / "model")
    return tmp_path / "model"


def test_each_phase_predicts_the_same_in_a_new_process(tmp_path):
    expected = {}
    for phase, warmup in {"linear": 10, "encoder": 0}.items():
        tool = fitted(ictsp(f"warmup_steps={warmup}"), HISTORY)
        tool.checkpoint.save(tmp_path / phase)
        assert json.loads((tmp_path / phase / CARD).read_text())["phase"] == phase
        expected[str(tmp_path / phase)] = forecast_of(tool, SERIES).tolist()
    printed = in_new_process(
        f"for folder in {list(expected)}:\n"
        "    tool = fitted(ictsp(checkpoint=folder), history_of(waves(400), horizon=4))\n"
        "    print(forecast_of(tool, waves(400)).tolist())"
    )
    np.testing.assert_allclose([json.loads(line) for line in printed.splitlines()], list(expected.values()), 1e-6)


def test_saving_again_leaves_only_json_and_the_new_weights(saved):
    (saved / "mine.safetensors").write_text("the user's")
    fitted(ictsp(seed=1), HISTORY).checkpoint.save(saved)
    assert sorted(path.suffix for path in saved.iterdir()) == [".json", ".safetensors", ".safetensors"]
    assert (saved / "mine.safetensors").exists()
    assert fitted(ictsp(checkpoint=saved), HISTORY).checkpoint.conditions["seed"] == 1


def rewritten(series, start=0):
    """The same rows under other names, with the last digits lost as a spreadsheet loses them."""
    return replace(series, id="b", values=series.values[start:].round(12), times=series.times[start:], past={})


@pytest.mark.parametrize(
    ("series", "origin"),
    [
        (SERIES, 299),
        (SERIES, 10),
        (rewritten(SERIES), 200),
        (rewritten(SERIES, start=100), 199),
        (daily(SERIES.past["x0"], id="x0"), 200),
        (replace(SERIES, values=SERIES.values * 1.8 + 32, past={}), 200),
    ],
    ids=["one row", "barely overlapping", "renamed", "start cut off", "another column", "another unit"],
)
def test_rows_that_were_learned_are_refused(saved, series, origin):
    with pytest.raises(InputError, match="learned from this data up to 2020-10-26"):
        ictsp(checkpoint=saved).fit(history_of(series, horizon=4, origin=origin))


def test_a_learned_window_is_refused_even_if_the_fit_never_saw_its_series(saved):
    tool = fitted(ictsp(checkpoint=saved), history_of(waves(seed=5, id="other"), horizon=4))
    with pytest.raises(InputError, match="learned from this data"):
        forecast_of(tool, SERIES, origin=250)


def test_later_rows_and_other_data_are_allowed_and_the_learned_rows_are_known(saved):
    tool = fitted(ictsp(checkpoint=saved), history_of(SERIES, horizon=4))
    assert [tool.learned_rows(s) for s in (SERIES, rewritten(SERIES, 100), waves(seed=9))] == [300, 200, 0]
    assert fitted(ictsp(), HISTORY).learned_rows(SERIES) == 300
    other = waves(200, seed=9)
    assert np.isfinite(forecast_of(fitted(ictsp(checkpoint=saved), history_of(other, horizon=4)), other)).all()


def test_unrelated_sparse_counts_on_the_same_dates_are_not_taken_for_learned_ones(tmp_path):
    rng = np.random.default_rng(0)
    known, others = ([daily(rng.poisson(0.3, 200), id=str(i)) for i in range(40)] for _ in range(2))
    fitted(ictsp(), history_of(*known, horizon=4)).checkpoint.save(tmp_path)
    tool = fitted(ictsp(checkpoint=tmp_path), history_of(*others, horizon=4, origin=150))
    assert {tool.learned_rows(series) for series in others} == {0}
    assert {tool.learned_rows(series) for series in known} == {200}


def test_a_checkpoint_serves_shorter_horizons_and_refuses_longer_ones(saved):
    tool = fitted(ictsp(checkpoint=saved), history_of(SERIES, horizon=2))
    assert np.array_equal(forecast_of(tool, SERIES, 2), forecast_of(tool, SERIES, 4)[:2])
    with pytest.raises(InputError, match="trained for a horizon of 4 and cannot forecast 5"):
        tool.fit(history_of(SERIES, horizon=5))


def test_settings_that_contradict_the_checkpoint_are_refused(saved):
    with pytest.raises(InputError, match="trained with layers=1"):
        ictsp("layers=2", checkpoint=saved).fit(HISTORY)


def weights_of(folder):
    return next(folder.glob("*.safetensors"))


def edit_card(folder, **changes):
    (folder / CARD).write_text(json.dumps(json.loads((folder / CARD).read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: weights_of(folder).unlink(), "damaged: weights.* is missing"),
        (lambda folder: weights_of(folder).write_bytes(weights_of(folder).read_bytes()[:-4] + b"1234"), "damaged"),
        (lambda folder: (folder / CARD).write_text("{"), "damaged: checkpoint.json cannot be read"),
        (lambda folder: (folder / CARD).write_text("[]"), "damaged"),
        (lambda folder: edit_card(folder, horizon=8), "has changed since it was saved"),
        (lambda folder: edit_card(folder, format=99), "newer agentsf"),
        (lambda folder: (folder / CARD).unlink(), "holds no checkpoint.json"),
    ],
)
def test_a_damaged_checkpoint_is_named(saved, damage, message):
    damage(saved)
    with pytest.raises(InputError, match=message):
        ictsp(checkpoint=saved).fit(HISTORY)
