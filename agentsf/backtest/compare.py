"""Whether a change helped, from the losses of the same cases without it and with it. Every decision reads this."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentsf.core.arrays import Array

_FEWEST_BLOCKS = 3


@dataclass(frozen=True)
class Comparison:
    """Mean losses before and after a change, and the standard error of their difference, which is NaN if unknown."""

    cases: int
    before: float
    after: float
    standard_error: float
    freedom: float

    @property
    def gain(self) -> float:
        return self.before - self.after

    @property
    def change(self) -> float:
        """As a share of the loss before, so -0.2 is a fifth less."""
        return self.after / self.before - 1 if self.before else math.inf if self.after else 0.0

    @property
    def chance_better(self) -> float:
        """By Student's t. Too few cases leave it even."""
        from scipy.special import stdtr

        if not self.gain or math.isnan(self.standard_error):
            return 0.5
        return float(stdtr(self.freedom, self.gain / self.standard_error) if self.standard_error else self.gain > 0)

    @property
    def bounds(self) -> tuple[float, float]:
        """The 95% interval of `change`, or NaNs. A loss cannot fall by more than all of it.

        An interval on the logarithm would be narrower, but marks a winner among equals up to 11% of the time.
        """
        from scipy.special import stdtrit

        reach = stdtrit(self.freedom, 0.975) * self.standard_error * np.array([-1, 1])
        with np.errstate(divide="ignore", invalid="ignore"):  # a perfect start makes any real gap infinite
            low, high = np.maximum((reach - self.gain) / self.before, -1).tolist()
        return low, high

    @property
    def interval(self) -> tuple[float, float] | None:
        """The bounds, if both are finite."""
        return self.bounds if np.isfinite(self.bounds).all() else None


def compare(before: Array | Sequence[float], after: Array | Sequence[float], *, overlap: int = 0) -> Comparison:
    """Cases are taken as independent, unless they are in time order and one horizon spans `overlap` of them.

    It then rests on the circular block bootstrap, whose variance has a closed form, so nothing is drawn.
    """
    count, differences = len(before), np.subtract(after, before)
    means = (float(np.mean(before)), float(np.mean(after))) if count else (0.0, 0.0)
    block = max(2 * overlap - 1, round(math.sqrt(count))) if overlap and count >= 3 * _FEWEST_BLOCKS else overlap or 1
    if count < _FEWEST_BLOCKS * block:
        return Comparison(count, *means, math.nan, math.nan)
    centred = differences - differences.mean()
    totals = np.cumsum(np.concatenate([[0], centred, centred[: block - 1]]))
    block_means = (totals[block:] - totals[:-block]) / block
    freedom = count / block - 1  # few blocks understate the variance
    return Comparison(count, *means, math.sqrt((block_means**2).mean() / freedom), freedom)
