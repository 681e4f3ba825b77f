import numpy as np
import pytest

from agentsf.combine.gate import Outcome, judge
from tests.support.gate_trials import share_let_in

ERRORS = np.random.default_rng(0).normal(size=(12, 8))


def ruling(llm):
    return judge([[Outcome(*pair)] for pair in zip(ERRORS, llm, strict=True)])


def test_an_equal_llm_is_seldom_let_in_and_one_that_halves_the_error_nearly_always():
    assert share_let_in(size=1, persistence=0.8, shared=0) <= 0.05
    assert share_let_in(size=0.5, persistence=0.8, shared=0) >= 0.9


@pytest.mark.parametrize(("times", "weight"), [(0, 1), (0.5, 1), (-0.5, 2 / 3), (1, 0), (2, 0)])
def test_the_weight_is_the_one_that_would_have_done_best(times, weight):
    assert ruling(times * ERRORS).weight == pytest.approx(weight)


def test_one_disaster_outweighs_many_gains():
    llm = 0.1 * ERRORS
    llm[5] = 5 * ERRORS[5]
    assert ruling(llm).interval[1] < 0
    assert ruling(llm).weight == 0


def test_copies_of_a_series_at_one_origin_add_no_evidence():
    llm = 0.9 * ERRORS[::-1]
    copied = judge([[Outcome(*pair)] * 50 for pair in zip(ERRORS, llm, strict=True)])
    assert copied.interval == pytest.approx(ruling(llm).interval)
