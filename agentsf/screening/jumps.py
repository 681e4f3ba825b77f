"""How far each row jumps from its neighbours and from like rows of nearby cycles."""

from functools import cached_property, lru_cache

import numpy as np

from agentsf.core.arrays import Array, Integers, Mask, carry_forward

_LIKE_ROWS = 5
_NEAR_ZERO = 0.005  # of the typical value: ratios between smaller values mean little
_FEW = 1.0  # the same, for counts
_QUIETER = 0.5
_BESIDE = np.array([-3, -2, -1, -1, -1, 1, 1, 1, 2, 3])  # the nearest count most


class Jumps:
    """Sizes are logarithms of ratios, but for values near zero, where they are differences."""

    def __init__(self, values: Array, cycle: int) -> None:
        self._values, filled = values, carry_forward(values)
        sizes = np.sort(np.abs(filled[filled != 0]))
        typical = sizes[len(sizes) // 2] if len(sizes) else 1.0
        if np.count_nonzero(filled < 0) > len(filled) / 50 + 1:  # it crosses zero, so being near it is no jump
            self._unit = typical
        else:
            self._unit = max(_NEAR_ZERO * typical, _FEW if (sizes == np.rint(sizes)).all() else 0)
        self._logs = np.arcsinh(filled / self._unit)
        steps = np.concatenate([[0], self._logs[1:] - self._logs[:-1]])
        self._like = like = _like_rows(len(values), cycle if len(values) >= 3 * cycle else 1)
        self._usual, usual_steps = np.sort(np.stack([self._logs, steps])[:, like])[..., like.shape[1] // 2]
        self._steps = steps - usual_steps
        self._steps[0] = self._logs[0] - self._usual[0]
        # Each row's jump from the row before, as far as it also takes it away from its like rows.
        self.into = _agreed(self._steps, self._logs - self._usual)
        self.into[np.isnan(values)] = 0

    @cached_property
    def lone(self) -> Array:
        """The part of each jump that the next row takes back. The last row has none."""
        back = np.append(-self._steps[1:], 0)
        before_a_gap = np.append(np.isnan(self._values[1:]), False)
        return np.where(before_a_gap, self.into, _agreed(self.into, back))

    def noise(self, row: int) -> float:
        """The size of an ordinary jump: the upper quartile, since many are 0 by construction."""
        return float(np.quantile(np.abs(self._steps[self._peers(row)]), 0.75))

    def rival(self, row: int, skipped: int, share: float) -> float:
        """The largest other jump in this row's direction, but for `skipped` of them and a `share` of the rows."""
        others = np.sort(self.into[self._peers(row)] * np.sign(self.into[row]))
        return float(others[-1 - skipped - int(share * len(others))])

    def _peers(self, row: int) -> Mask:
        """The other rows that are about as busy or busier, since quiet ones jump more."""
        peers = self._usual >= min(self._usual[row] - _QUIETER, np.median(self._usual))
        peers[row] = False
        return peers

    def is_level(self, row: int) -> bool:
        """Whether it is like the row before, and so a jump only in that a usual peak failed to come."""
        return bool(row and abs(self._logs[row] - self._logs[row - 1]) < 0.1 * abs(self.into[row]))

    def expected(self, row: int) -> float:
        """The like rows, each moved by how its neighbours differ from this row's."""
        lags, reach = self._like[row, :, None] - row, np.abs(self._like[row] - row).max() + len(_BESIDE)
        logs = np.pad(self._logs, reach, constant_values=np.nan)
        logs[at := reach + row] = np.nan
        guess = np.nanmedian(
            [*(logs[at + lags] + logs[at + _BESIDE] - logs[at + lags + _BESIDE]).flat, self._usual[row]]
        )
        return float(self._unit * np.sinh(guess))


def _agreed(first: Array, second: Array) -> Array:
    """The smaller of two sizes, or 0 where their signs differ."""
    return np.minimum(np.maximum(first, np.minimum(second, 0)), np.maximum(second, 0))


@lru_cache(maxsize=16)
def _like_rows(rows: int, cycle: int) -> Integers:
    """(row, like row): the same place in the nearest cycles, the row itself among them."""
    cycles, places = np.divmod(np.arange(rows), cycle)
    count = _LIKE_ROWS if rows >= _LIKE_ROWS * cycle else 3
    first = np.clip(cycles - count // 2, 0, (rows - 1 - places) // cycle + 1 - count)
    return (first[:, None] + np.arange(count)) * cycle + places[:, None]
