"""Intervals for the methods that give only a point forecast."""

import numpy as np
import pytest

import agentsf
from tests.support.llm_server import scripted_llm
from tests.support.neural import TINY
from tests.support.ragpot_llm import playing
from tests.support.series import frame, seasonal

# Its cycle is not the calendar's, so naive and seasonal naive err far more than a method that finds it.
WAVES = frame(seasonal(1500, period=17, noise=0.5))


def coverage(data, method, **options):
    return agentsf.evaluate(data, 8, methods=[method], max_windows=40, **options)["coverage"].iloc[-1]


@pytest.mark.parametrize(
    ("method", "options"), [("analog", {}), ("ictsp", {"max_steps": 300, "set": f"{TINY},learning_rate=0.01"})]
)
def test_a_method_that_beats_naive_gets_intervals_as_narrow_as_its_errors(method, options):
    assert 0.7 < coverage(WAVES, method, **options) < 0.92


@pytest.mark.parametrize("refine", ["once", "off"])
def test_a_method_that_strays_gets_intervals_that_still_hold_the_truth(refine):
    walk = frame(100 + np.random.default_rng(0).normal(size=1500).cumsum())
    with scripted_llm(playing(bias=3.0)) as server:
        assert coverage(walk, "ragpot", llm="m", llm_url=server.url, refine=refine, top_k=0) > 0.7
