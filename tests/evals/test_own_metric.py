from functools import partial

import numpy as np
import pytest

import agentsf
from agentsf.commands import run_evaluation
from examples.pinball import pinball
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import is_refinement, playing
from tests.support.series import frame

VALUES = np.random.default_rng(1).normal(size=400).cumsum()


@pytest.mark.parametrize("metric", [pinball, "examples.pinball:pinball"])
def test_it_is_a_column_and_a_table_of_the_mean_over_windows(metric):
    results = run_evaluation(frame(VALUES), horizons=[1, 4], methods="naive", metric=metric, max_windows=5)
    windows = results.evaluation.predictions.groupby("cutoff")
    for horizon, score in zip([1, 4], results.frame["pinball"], strict=True):
        assert score == pytest.approx(np.mean([pinball(w["y"][:horizon], w["naive"][:horizon]) for _, w in windows]))
    assert any("pinball, in the data's units" in table.title for table in results.tables)


def test_a_name_that_the_tables_use_is_left_to_them():
    def mse(truth, forecast):
        return 7

    scores = agentsf.evaluate(frame(VALUES), 4, methods="naive", metric=mse, protocol="long", step=20)
    assert scores["own_mse"].tolist() == [7] != scores["mse"].tolist()


@pytest.mark.parametrize(("quantile", "kept"), [(0.9, "Aim higher."), (0.1, "Aim lower.")])
def test_it_decides_the_search(quantile, kept):
    with scripted_llm(playing({"Aim higher.": 0.5, "Aim lower.": -0.5}, bias=0)) as server:
        metric = partial(pinball, quantile=quantile)
        prompt = agentsf.optimize(frame(VALUES), 4, metric=metric, context=24, top_k=0, **server.options)
    assert prompt.texts[0] in (kept, *[t for t in prompt.texts if t.startswith("Raise" if quantile > 0.5 else "Lower")])
    assert prompt.held_out.error < 0.8 * prompt.held_out.starting_error
    assert prompt.metric == "pinball"
    assert "The score is pinball" in next(filter(is_refinement, server.prompts))


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("mape", "takes module:function"),
        ("examples.pinball:nothing", "Cannot load the metric"),
        (lambda truth: 0, "two arguments"),
        (lambda truth, forecast: -1, "gave -1"),
        (lambda truth, forecast: truth - forecast, "failed: TypeError"),
    ],
)
@pytest.mark.parametrize("command", [agentsf.evaluate, agentsf.optimize])
def test_a_bad_metric_is_refused_before_any_call(command, metric, message):
    with scripted_llm(playing()) as server, pytest.raises(agentsf.InputError, match=message):
        command(frame(VALUES), 4, metric=metric, **server.options)
    assert not server.prompts
