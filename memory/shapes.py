"""The encoder of shapes: segments of a window's past, which are alike as far as they correlate."""

import hashlib
import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from agentsf.core.arrays import Array, carry_forward, centre_and_scale, unit_vectors
from agentsf.core.series import Window, numeric
from agentsf.memory.bank import MOST_RECORDS, DatedRecord


def variables(window: Window, multivariate: bool) -> Array:
    """(variable, row): the target first, then for a multivariate memory every other numeric column."""
    others = numeric({**window.past, **window.known}) if multivariate else {}
    return np.stack([window.filled, *(carry_forward(others[name][: len(window)]) for name in sorted(others))])


def similarity_vectors(contexts: Array) -> Array:
    """(..., variable, row) to vectors whose dot product is half the target's r and half the others' mean r."""
    vectors = unit_vectors(contexts)
    others = contexts.shape[-2] - 1
    if others:
        vectors *= np.sqrt([0.5, *[0.5 / others] * others])[:, None]
    return vectors.reshape(*contexts.shape[:-2], -1)


def spread_starts(rows: int, span: int, most: int | None) -> range:
    """Where segments start. The stride changes rarely as rows are added, so descriptions are reused."""
    possible = max(0, rows - span + 1)
    if most is None:
        return range(max(0, possible - MOST_RECORDS), possible)
    return range(0, possible, max(1, math.ceil(possible / most)))


class Shapes:
    """The segments of one series' variables. A name depends on nothing but the segment and its future."""

    def __init__(self, values: Array, context: int, horizon: int) -> None:
        self.values, self._context, self._span = values, context, context + horizon
        self.space, self._ids = (context, horizon, len(values)), dict[int, str]()

    def grow(self, values: Array) -> bool:
        """Take in another cut of the same rows. False if they differ, and need Shapes of their own."""
        shared = min(values.shape[1], self.values.shape[1])
        if not np.array_equal(values[:, :shared], self.values[:, :shared]):
            return False
        self.values = max(self.values, values, key=np.size)
        return True

    def records(self, window: Window, starts: range) -> list[DatedRecord]:
        """Those of `starts` that this cut of the rows holds whole."""
        ends = window.grid.ticks(window.times)[starts.start + self._span - 1 :: starts.step].tolist()
        return [DatedRecord(self._id(start), end, start) for start, end in zip(starts, ends, strict=False)]

    def _id(self, start: int) -> str:
        if start not in self._ids:
            content = self.values[:, start : start + self._span].tobytes()
            self._ids[start] = hashlib.sha256(content).hexdigest()[:32]
        return self._ids[start]

    def encode(self, places: Sequence[int]) -> tuple[Array, list[list[float]]]:
        """Each keeps its z-scored future."""
        contexts = sliding_window_view(self.values, self._context, axis=1)[:, list(places)].swapaxes(0, 1)
        return similarity_vectors(contexts), self.z_scored(list(places))[1].round(3).tolist()

    def z_scored(self, starts: list[int]) -> tuple[Array, Array]:
        """The target's segments and their futures, each by the segment's own mean and deviation."""
        stretches = sliding_window_view(self.values[0], self._span)[starts]
        centre, scale = centre_and_scale(stretches[:, : self._context])
        scored = (stretches - centre) / scale
        return scored[:, : self._context], scored[:, self._context :]
