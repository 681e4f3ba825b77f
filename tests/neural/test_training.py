import logging
from contextlib import contextmanager

import numpy as np
import pytest
import torch

from agentsf.core.errors import InputError, SetupError
from agentsf.core.progress import showing_progress
from agentsf.neural import training
from agentsf.neural.examples import TrainingData
from agentsf.neural.ictsp.model import Ictsp
from agentsf.neural.training import Phase, masked_squares
from tests.support.neural import fitted, forecast_of, ictsp, same_weights, waves
from tests.support.series import daily, history_of, seasonal

HISTORY = history_of(waves(), horizon=4)


@contextmanager
def counting_steps(stop_at=None):
    steps = []

    @contextmanager
    def display(label, total):
        def advance(count):
            steps.append(count)
            if len(steps) == stop_at:
                raise KeyboardInterrupt

        yield advance

    with showing_progress(display):
        yield steps


def test_a_seed_repeats_and_another_differs(monkeypatch, tmp_path):
    first, other = fitted(ictsp(), HISTORY), fitted(ictsp(seed=1), HISTORY)
    monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / "elsewhere"))
    assert same_weights(first, fitted(ictsp(), HISTORY))
    assert not same_weights(first, other)


@pytest.mark.parametrize(("stop_at", "left"), [(7, 25), (12, 20), (23, 10)])
def test_an_interrupted_run_resumes_to_the_same_weights(monkeypatch, tmp_path, stop_at, left):
    monkeypatch.setattr(training, "_SAVE_AFTER_S", 0)
    changes = "warmup_steps=10,validate_every=5"
    whole = fitted(ictsp(changes, max_steps=30), HISTORY)
    monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / "elsewhere"))
    with counting_steps(stop_at), pytest.raises(KeyboardInterrupt):
        ictsp(changes, max_steps=30).fit(HISTORY)
    with counting_steps() as steps:
        resumed = fitted(ictsp(changes, max_steps=30), HISTORY)
    assert len(steps) == left
    assert same_weights(whole, resumed)
    assert resumed.checkpoint.record.validation_mse == whole.checkpoint.record.validation_mse


def test_a_damaged_state_or_cached_model_is_trained_again(monkeypatch, isolated_home):
    monkeypatch.setattr(training, "_SAVE_AFTER_S", 0)
    with counting_steps(stop_at=5), pytest.raises(KeyboardInterrupt):
        ictsp().fit(HISTORY)
    for _ in range(2):
        (stored,) = isolated_home.rglob("*.safetensors")
        stored.write_bytes(stored.read_bytes()[:-9])
        with counting_steps() as steps:
            ictsp().fit(HISTORY)
        assert len(steps) == 10


def test_a_trained_model_is_cached_by_data_and_settings():
    ictsp().fit(HISTORY)
    cases = [
        (ictsp(), HISTORY, False),
        (ictsp("phase=linear"), HISTORY, False),
        (ictsp("dropout=0.2"), HISTORY, True),
        (ictsp(max_steps=11), HISTORY, True),
        (ictsp(), history_of(waves(seed=1), horizon=4), True),
        (ictsp(), history_of(waves(), horizon=5), True),
    ]
    for tool, history, trains in cases:
        with counting_steps() as steps:
            tool.fit(history)
        assert bool(steps) == trains


def test_early_stopping_counts_only_after_the_warm_up():
    tool = fitted(ictsp("learning_rate=0,warmup_steps=8,validate_every=1,patience=2", max_steps=50), HISTORY)
    record = tool.checkpoint.record
    assert (record.steps, record.stopped_by) == (11, "early stopping")
    assert record.best_step == {"linear": 1, "encoder": 9}


def test_the_weights_kept_are_those_that_scored_best(caplog):
    with caplog.at_level(logging.DEBUG, training.__name__):
        tool = fitted(ictsp("learning_rate=0.5,warmup_steps=0,validate_every=1", max_steps=20), HISTORY)
    scores = [entry.args[2] for entry in caplog.records if entry.levelno == logging.DEBUG]
    _, validation = TrainingData(HISTORY).examples("ictsp", tool.rows_seen)
    (values,), labels = validation.batch(slice(None))
    with torch.no_grad():
        score = float((tool.network(values)[:, :1] - labels).square().mean())
    assert score == pytest.approx(min(scores), rel=1e-4)
    assert min(scores) < scores[-1]


def test_a_loss_that_turns_to_nan_stops_with_the_last_good_weights(monkeypatch, caplog):
    forward, seen = Ictsp.forward, []

    def spoiled(network, values):
        if network.training:
            if len(seen) == 6:
                network.head.weight.data.fill_(torch.nan)
            seen.append(network.head.weight.detach().clone())
        return forward(network, values)

    monkeypatch.setattr(Ictsp, "forward", spoiled)
    tool = fitted(ictsp("warmup_steps=0", max_steps=20), HISTORY)
    assert "not a number" in tool.checkpoint.record.stopped_by
    assert "Keeping the last good weights" in caplog.text
    assert torch.equal(tool.network.head.weight, seen[5])


def test_a_loss_that_is_never_a_number_is_an_error(monkeypatch):
    monkeypatch.setattr(Ictsp, "forward", lambda network, values: values[..., :4] * torch.nan)
    with pytest.raises(InputError, match="never a number"):
        ictsp().fit(HISTORY)


def test_missing_labels_add_nothing_to_the_loss_or_its_gradient():
    forecasts = torch.tensor([1.0, 50.0, 3.0], requires_grad=True)
    squares, count = masked_squares(forecasts, torch.tensor([0.0, torch.nan, 1.0]))
    squares.backward()
    assert (squares.item(), int(count), forecasts.grad.tolist()) == (5, 2, [2, 0, 4])


def test_gaps_are_filled_in_inputs_and_left_open_in_labels():
    values = seasonal(300)
    values[::7] = values[150:170] = np.nan
    history = history_of(daily(values), horizon=4)
    (inputs,), labels = TrainingData(history).examples("ictsp", 50)[0].batch(slice(None))
    assert inputs.isfinite().all()
    assert labels.isnan().any()
    assert not labels.isnan().all(-1).any()
    assert np.abs(forecast_of(fitted(ictsp(), history), daily(values)) - 20).max() < 8


def test_the_rate_rises_from_a_tenth_and_falls_to_about_nothing():
    rates = [Phase("encoder", 5000, decays=True).rate_factor(step) for step in (0, 5, 10, 2505, 4999)]
    assert rates == pytest.approx([0.1, 0.55, 1, 0.5, 0], abs=1e-3)


def test_running_out_of_gpu_memory_names_the_ways_out(monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(Ictsp, "forward", exhausted)
    with pytest.raises(SetupError, match=r"ran out of memory.*batch_size.*--device cpu"):
        ictsp().fit(HISTORY)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_cuda_without_a_gpu_is_refused_before_any_work():
    with pytest.raises(SetupError, match="--device cpu"):
        ictsp(device="cuda")
