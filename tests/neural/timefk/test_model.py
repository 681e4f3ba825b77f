import math
from dataclasses import replace

import pytest
import torch

from agentsf.core.options.neural_settings import TimefkSettings
from agentsf.neural.timefk.model import DecoderLayer, Timefk

SETTINGS = TimefkSettings(lookback=36, layers=2, width=16, heads=2, feed_forward=16, dropout=0.1)


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)


def network(**changes):
    return Timefk(replace(SETTINGS, **changes), 8, text_width=24, background=noise(5, 24)).double().eval()


def inputs(variables):
    return noise(3, variables, 36, seed=1), noise(3, variables, 24, seed=2)


def text_gradients(model, variables):
    model(*inputs(variables)).square().mean().backward()
    return [
        float(weights.grad.norm())
        for branch in (model.statistical, model.background)
        for weights in (branch.project.weight, branch.mapping.centre, branch.mapping.raw_spread)
    ]


@pytest.fixture
def no_null_key(monkeypatch):
    monkeypatch.setattr(DecoderLayer, "with_null", lambda _, keys, values: (keys, values))


@pytest.mark.parametrize("variables", [1, 7])
def test_both_text_branches_get_a_gradient(variables):
    assert min(text_gradients(network(), variables)) > 1e-10


def test_without_the_null_key_one_variable_gives_the_text_no_gradient(no_null_key):
    assert max(text_gradients(network(), 1)) < 1e-10


def test_without_the_null_key_only_the_gelu_keeps_the_background_from_cancelling(no_null_key):
    linear = network()
    linear.fusion[1] = torch.nn.Identity()
    assert max(text_gradients(linear, 7)[3:]) < 1e-10 < min(text_gradients(network(), 7))


@pytest.mark.parametrize("variables", [1, 7])
@pytest.mark.parametrize("values_zeroed", [False, True])
def test_each_text_changes_the_forecast_and_only_through_the_keys(variables, values_zeroed):
    model, (values, vectors) = network(), inputs(variables)
    if values_zeroed:
        for parameter in model.decoder[0].over_variables.value.parameters():
            parameter.data.zero_()
    before = model(values, vectors)
    other_statistics = model(values, noise(*vectors.shape, seed=7))
    model.background.states = noise(5, 24, seed=8)
    for after in (other_statistics, model(values, vectors)):
        assert bool((after - before).abs().max() > 1e-9) != values_zeroed


def test_permuting_the_variables_permutes_the_forecast():
    model, (values, vectors), order = network(), inputs(7), [3, 0, 6, 1, 5, 2, 4]
    torch.testing.assert_close(model(values[:, order], vectors[:, order]), model(values, vectors)[:, order])


@torch.no_grad()
def test_memberships_are_gaussian():
    mapping = network().statistical.mapping
    assert mapping.spread.tolist() == pytest.approx([1] * 16)
    mapping.raw_spread += noise(16)
    anywhere = mapping.membership(10 * noise(100, 16))
    assert ((anywhere >= 0) & (anywhere <= 1)).all()
    assert mapping.membership(mapping.centre).tolist() == [1] * 16
    assert mapping.membership(mapping.centre + mapping.spread).tolist() == pytest.approx([math.exp(-0.5)] * 16)


def test_a_constant_window_gives_about_that_constant():
    values, vectors = inputs(2)
    assert (network()(torch.full_like(values, 3), vectors) - 3).abs().max() < 0.02


@pytest.mark.parametrize(("lookback", "patches"), [(96, 12), (36, 4), (16, 8), (4, 4)])
def test_the_patch_count(lookback, patches):
    model = network(lookback=lookback)
    assert len(model.position) == patches
    assert model(noise(1, 2, lookback), noise(1, 2, 24)).shape == (1, 2, 8)
