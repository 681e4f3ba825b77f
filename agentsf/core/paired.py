"""Whether a difference between two methods' errors, origin by origin, is real."""

import math

import numpy as np

from agentsf.core.arrays import Array

_FEWEST_BLOCKS = 3


def paired_interval(differences: Array, overlap: int, confidence: float = 0.95) -> tuple[float, float]:
    """An interval for the mean of time-ordered `differences`, or NaNs if there are too few.

    It rests on the circular block bootstrap, whose variance has a closed form, so nothing is drawn.
    `overlap` is the number of origins that one horizon spans. A block is at least that long.
    """
    from scipy.special import stdtrit

    count = len(differences)
    block = max(2 * overlap - 1, round(math.sqrt(count)), 1) if count >= 3 * _FEWEST_BLOCKS else overlap
    if count < _FEWEST_BLOCKS * block:
        return math.nan, math.nan
    mean = float(differences.mean())
    totals = np.cumsum(np.concatenate([[0], differences - mean, differences[: block - 1] - mean]))
    block_means = (totals[block:] - totals[:-block]) / block
    # Few blocks understate the variance, hence Bessel's correction and Student's t.
    freedom = count / block - 1
    reach = stdtrit(freedom, 0.5 + confidence / 2) * math.sqrt((block_means**2).mean() / freedom)
    return mean - reach, mean + reach


def change_interval(losses: Array, reference: Array, overlap: int) -> tuple[float, float]:
    """The paired interval as a share of the reference's mean loss, which cannot fall by more than all of it.

    An interval on the logarithm would be narrower, but marks a winner among equals up to 11% of the time.
    """
    with np.errstate(divide="ignore", invalid="ignore"):  # a perfect reference makes any real gap infinite
        low, high = np.maximum(np.divide(paired_interval(losses - reference, overlap), reference.mean()), -1)
    return float(low), float(high)
