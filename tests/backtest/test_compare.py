import numpy as np
import pytest
from scipy.stats import ttest_rel

from agentsf.backtest.compare import compare


def marked_winner(losses, overlap):
    best = losses.mean(axis=1).argmin()
    return all(compare(losses[best], rival, overlap=overlap).bounds[0] > 0 for rival in np.delete(losses, best, axis=0))


def losses_of(rng, methods, windows, overlap):
    """Squared errors of windows that share steps, in calm and wild spells common to all methods."""
    steps = rng.normal(size=(methods, windows + overlap - 1))
    spells = np.exp(np.convolve(rng.normal(size=steps.shape[1] + 4), np.ones(5) / 5, "valid"))
    return np.lib.stride_tricks.sliding_window_view((steps * spells) ** 2, overlap, axis=1).mean(axis=2)


@pytest.mark.parametrize(
    ("methods", "windows", "overlap"), [(2, 5, 1), (2, 20, 1), (2, 100, 2), (2, 100, 8), (2, 600, 96), (5, 100, 2)]
)
def test_among_equals_a_winner_is_marked_about_one_time_in_twenty_at_most(methods, windows, overlap):
    rng = np.random.default_rng(0)
    marked = np.mean([marked_winner(losses_of(rng, methods, windows, overlap), overlap) for _ in range(1500)])
    print(f"{methods} methods, {windows} windows, overlap {overlap}: {marked:.1%}")
    assert marked <= 0.06


def test_a_method_with_a_third_of_the_error_is_mostly_marked():
    rng = np.random.default_rng(0)
    assert np.mean([marked_winner(losses_of(rng, 3, 200, 2) * [[1], [3], [3]], 2) for _ in range(200)]) > 0.8


def test_a_change_never_goes_below_minus_100_percent():
    best = np.random.default_rng(0).uniform(0.5, 1.5, 20)
    assert compare(best, best * [*[0.8] * 19, 300], overlap=1).interval[0] == -1


def test_too_few_blocks_give_no_interval():
    found = compare(np.ones(10), np.arange(10.0), overlap=4)
    assert (found.interval, found.chance_better) == (None, 0.5)


@pytest.mark.parametrize("cases", [3, 12, 200])
def test_on_independent_cases_it_is_the_paired_t_test(cases):
    before, after = np.random.default_rng(cases).uniform(1, 2, (2, cases))
    found, test = compare(before, after), ttest_rel(after, before)
    assert found.chance_better == pytest.approx(ttest_rel(after, before, alternative="greater").pvalue)
    assert found.interval == pytest.approx(np.divide(test.confidence_interval(), before.mean()))


def test_no_change_is_even_and_the_same_gain_on_every_case_is_sure():
    before = np.array([2.0, 3, 4])
    assert [compare(before, before + shift).chance_better for shift in (-1, 0, 1)] == [1, 0.5, 0]
