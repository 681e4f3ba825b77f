from dataclasses import replace

import pytest
import torch

from agentsf.core.errors import InputError
from agentsf.core.options.neural_settings import IctspSettings
from agentsf.neural.ictsp.model import Ictsp, TemporalWise
from agentsf.neural.ictsp.retrieval import merge, tiers
from agentsf.neural.ictsp.tool import with_lengths
from tests.support.plain_ictsp import plain_forward, plain_merge, plain_tasks

SIZES = IctspSettings(layers=2, width=32, heads=4, feed_forward=32, dropout=0.1)


def network(input_rows=96, horizon=8, **changes):
    built = Ictsp(with_lengths(replace(SIZES, **changes), input_rows, horizon), horizon).eval()
    generator = torch.Generator().manual_seed(1)
    for parameter in built.parameters():  # fresh weights are so small that a wrong token would not show
        parameter.data += 0.1 * torch.randn(parameter.shape, generator=generator)
    return built


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize(
    ("input_rows", "horizon", "lookback", "step", "examples"),
    [
        *[(1440, h, 512, 8, n) for h, n in {96: 105, 192: 93, 336: 75, 720: 27}.items()],
        *[(96, h, 32, 2, n) for h, n in {1: 32, 2: 32, 4: 31, 8: 29, 16: 25}.items()],
        (96, 32, 32, 1, 33),
        (326, 24, 108, 8, 25),
        (168, 96, 56, 1, 17),
    ],
)
def test_tokens_are_slices_that_end_on_the_last_row(input_rows, horizon, lookback, step, examples):
    model = network(input_rows, horizon)
    assert (model.lookback, model.step, model.examples) == (lookback, step, examples)
    ramp = torch.arange(2 * input_rows, dtype=torch.float64).view(1, 2, -1) ** 2
    tasks = model.tasks(model.source(ramp), torch.arange(2 * examples)[None])
    slices = plain_tasks(ramp, lookback, horizon, step)
    assert torch.equal(tasks, slices - slices[..., lookback - 1, None])
    assert torch.equal(tasks[0, -1], ramp[0, 1, -lookback - horizon :] - ramp[0, 1, -horizon - 1])


def test_the_training_shift_covers_a_step_and_always_leaves_an_example():
    ramp = torch.arange(96.0).view(1, 1, -1)
    model, tight = network().train(), network(example_step=64, lookback=85).train()
    assert {95 - int(model.source(ramp).max()) for _ in range(60)} == {0, 1, 2}
    assert {tight.source(ramp).shape[-1] for _ in range(30)} == {93}


@pytest.mark.parametrize(("channels", "before", "after"), [(7, 742, 86), (21, 2226, 245)])
def test_retrieval_cuts_the_token_count(channels, before, after):
    model, values = network(1440, 96), noise(1, channels, 1440)
    assert (model.examples + 1) * channels == before
    assert model.context(values, model.targets(values)).shape[1] + channels == after


def test_merging_equals_a_slow_loop_and_no_group_is_empty():
    for count in [*range(1, 201), 735, 6000]:
        tokens, scores = noise(2, count, 3, seed=count), noise(2, count, seed=count + 1).sigmoid()
        plan = tiers(count)
        chosen = scores.argsort(1, descending=True)[:, : plan[-1].ranks.stop]
        merged = merge(tokens[torch.arange(2)[:, None], chosen], scores.gather(1, chosen), plan)
        torch.testing.assert_close(merged, plain_merge(tokens, scores))
        assert merged.abs().sum(-1).all()


def test_the_ranking_depends_on_the_window_being_forecast():
    model, source, labels = network(), noise(1, 7, 96), torch.zeros(29 * 7, 32)
    first, second = (
        model.ranking(source, labels, model.targets(noise(1, 7, 96, seed=seed))[..., :16]) for seed in (1, 2)
    )
    assert not torch.equal(first[:, :20], second[:, :20])


@pytest.mark.parametrize(
    ("layout", "phase", "reads_old_rows"),
    [("ictsp", "encoder", True), ("ictsp", "linear", False), ("series", "encoder", False)],
)
def test_only_the_full_model_reads_rows_before_the_lookback(layout, phase, reads_old_rows):
    model, values = network(layout=layout), noise(2, 7, 96)
    model.phase = phase
    changed = torch.cat([noise(2, 7, 64, seed=5), values[..., 64:]], -1)
    assert torch.equal(model(values), model(changed)) != reads_old_rows


def test_the_encoder_gets_a_gradient_only_after_the_warm_up():
    model = network().train()
    model.phase = "linear"
    model(noise(2, 7, 96)).square().sum().backward()
    assert all(parameter.grad is None for parameter in model.encoder.parameters())
    model.zero_grad()
    model.phase = "encoder"
    model(noise(2, 7, 96)).square().sum().backward()
    first = model.encoder.layers[0].attention.query
    for weights in (first.weight, model.scorer.context.weight, model.scorer.target.weight, model.placeholder):
        assert weights.grad.norm() > 1e-6


def test_a_constant_added_to_one_channel_moves_only_its_forecast():
    model, values = network(), noise(2, 7, 96)
    shift = torch.tensor([0, 0, 5.0, 0, 0, 0, 0])[:, None]
    torch.testing.assert_close(model(values + shift), model(values) + shift, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("channels", "retrieval"), [(1, True), (7, True), (21, True), (7, False)])
def test_the_fast_pass_and_its_gradient_match_the_plain_one(channels, retrieval):
    model, values = network(retrieval=retrieval), noise(3, channels, 96)
    fast, plain = model(values), plain_forward(model, values)
    torch.testing.assert_close(fast, plain, atol=1e-5, rtol=0)
    parameters = list(model.parameters())
    gradients = [torch.autograd.grad(y.square().mean(), parameters, materialize_grads=True) for y in (fast, plain)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-4)


def test_a_forecast_repeats_and_does_not_depend_on_its_batch():
    model, values = network(), noise(5, 7, 96)
    assert torch.equal(model(values), model(values))
    torch.testing.assert_close(model(values), torch.cat([model(one[None]) for one in values]))


def test_context_96_works_at_every_horizon_to_32():
    for horizon in range(1, 33):
        assert network(96, horizon).train()(noise(1, 7, 96)).shape == (1, 7, horizon)


def test_channels_alone_hides_the_other_channels():
    values = noise(1, 3, 96)
    changed = torch.cat([values[:, :1], noise(1, 2, 96, seed=3)], 1)
    alone, joint = network(channels_alone=True), network()
    torch.testing.assert_close(alone(values)[:, 0], alone(changed)[:, 0])
    assert not torch.allclose(joint(values)[:, 0], joint(changed)[:, 0])


def test_drop_and_shuffle_treat_inputs_and_labels_alike_and_keep_a_channel():
    model, channels = network(channel_shuffle=True), torch.arange(1.0, 6).view(1, 5, 1)
    draws = [model.augment(channels.expand(2, 5, 96), channels.expand(2, 5, 8)) for _ in range(200)]
    assert all(torch.equal(inputs[..., :8], labels) for inputs, labels in draws)
    assert {int(labels[0, :, 0].count_nonzero()) for _, labels in draws} == {1, 2, 3, 4, 5}
    assert {int(labels[0, 0, 0]) for _, labels in draws} == {0, 1, 2, 3, 4, 5}


def test_dropout_keeps_the_mean_and_differs_between_calls():
    source = network().noise
    first, second = (source.dropout(torch.ones(100, 1000), 0.1) for _ in range(2))
    assert float((first == 0).float().mean()) == pytest.approx(0.1, abs=0.01)
    assert float(first.mean()) == pytest.approx(1, abs=0.01)
    assert float(((first == 0) & (second == 0)).float().mean()) == pytest.approx(0.01, abs=0.003)


def test_the_temporal_wise_model_is_tied_to_its_channel_count():
    model = TemporalWise(with_lengths(SIZES, 96, 8), 8, channels=3)
    assert model(noise(2, 3, 32)).shape == (2, 3, 8)
    with pytest.raises(InputError, match="trained on 3 columns"):
        model(noise(2, 4, 32))
