"""Which rows a model learned from, recognised by their times and values rather than by any name or unit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agentsf.core.arrays import Array, Integers
from agentsf.core.calendar import to_ticks
from agentsf.core.storage import digest
from agentsf.neural.examples import Part, Scaler

_BLOCK = 4  # rows in one mark
_MARKS = 48  # for each column
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def marks_of(column: Array, times: Integers) -> tuple[Integers, Integers]:
    """Two hashes of the block that starts at each row, with its time: of its values, and of its shape in any unit.

    Each is 0 where the block has a gap, or would match too many others.
    """
    if len(column) < _BLOCK:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    with np.errstate(all="ignore"):  # float32 forgives the last digits that saving a file again changes
        blocks = np.lib.stride_tricks.sliding_window_view(column.astype(np.float32) + np.float32(0), _BLOCK)
        shapes = ((blocks - blocks[:, :1]) / np.ptp(blocks, axis=1, keepdims=True)).round(3) + np.float32(0)
        changes = np.count_nonzero(np.diff(np.sort(blocks)), axis=1) * ~np.isnan(blocks).any(1)
    return _hashes(blocks, times) * (changes > 0), _hashes(shapes, times) * (changes > 1)


def _hashes(blocks: NDArray[np.float32], times: Integers) -> Integers:
    hashes = times[: len(blocks)].astype(np.uint64)
    for value in blocks.T:
        hashes = (hashes ^ (hashes >> np.uint64(31)) ^ value.view(np.uint32)) * _MIXER
    return hashes.view(np.int64)


@dataclass(frozen=True, eq=False, kw_only=True)
class Learned:
    """One series that a model was trained or validated on."""

    id: str
    rows: int
    last_time: str
    last_tick: int
    training_rows: int
    training_digest: str
    scaler: Scaler
    marks: Integers  # (mark, 3): its column, its time and its hash

    @classmethod
    def of(cls, part: Part) -> Learned:
        rows = part.table.shape[1]
        times = to_ticks(part.series.times[:rows], elapsed=True)
        marks = []
        for channel, column in enumerate(part.table):
            values, shapes = marks_of(column, times)
            hashes = np.where(shapes, shapes, values)
            starts = np.flatnonzero(hashes)
            if len(starts) > _MARKS:  # the first few, for a history that barely overlaps, then an even spread
                starts = starts[np.unique(np.r_[:4, np.linspace(0, len(starts) - 1, _MARKS - 4).astype(int)])]
            marks.append(np.column_stack([np.full(len(starts), channel), times[starts], hashes[starts]]))
        return cls(
            id=part.series.id,
            rows=rows,
            last_time=str(part.series.times[rows - 1]),
            last_tick=int(times[-1]),
            training_rows=part.training_rows,
            training_digest=digest(part.table[:, : part.training_rows]),
            scaler=part.scaler,
            marks=np.concatenate(marks),
        )


class LearnedRows:
    """An index of the marks of every series that a model learned from."""

    def __init__(self, learned: Sequence[Learned]) -> None:
        self._owners = [series for series in learned for _ in range(len(series.scaler.centre))]
        firsts = np.cumsum([0, *(len(series.scaler.centre) for series in learned)])
        marks = np.concatenate([series.marks + np.array([firsts[i], 0, 0]) for i, series in enumerate(learned)])
        self._columns, self._times, self._hashes = marks[np.argsort(marks[:, 2])].T.copy()

    def latest_match(self, columns: Sequence[Array], times: pd.Index) -> Learned | None:
        """The learned series that one of these columns is, if any: half of its marks in their span agree."""
        matches: list[Learned] = []
        stamps = to_ticks(times, elapsed=True)
        for column in columns:
            hashes = np.unique(marks_of(column, stamps))
            hashes = hashes[hashes != 0]
            first, last = (np.searchsorted(self._hashes, hashes, side) for side in ("left", "right"))
            found = [self._columns[a:b] for a, b in zip(first[last > first], last[last > first], strict=True)]
            if not found:
                continue
            agree = np.bincount(np.concatenate(found), minlength=len(self._owners))
            inside = (self._times >= stamps[0]) & (self._times <= stamps[-_BLOCK])
            possible = np.bincount(self._columns[inside], minlength=len(self._owners))
            matches += [self._owners[i] for i in np.flatnonzero((agree > 0) & (2 * agree >= possible))]
        return max(matches, key=lambda series: series.last_tick, default=None)
