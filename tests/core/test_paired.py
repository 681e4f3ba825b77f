import numpy as np
import pytest

from agentsf.core.paired import change_interval, paired_interval


def marked_winner(losses, overlap):
    best = losses.mean(axis=1).argmin()
    return all(change_interval(rival, losses[best], overlap)[0] > 0 for rival in np.delete(losses, best, axis=0))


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
    assert change_interval(best * [*[0.8] * 19, 300], best, overlap=1)[0] == -1


def test_too_few_blocks_give_no_interval():
    assert np.isnan(paired_interval(np.arange(10.0), overlap=4)).all()
