"""Small array helpers that every method needs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

# A spread this far below the level is rounding noise, not signal.
_FLAT = 1e-13
_MOST_OFTEN = 0.35  # a flag that is on more often is a state, not an event
_OFTEN_ZERO = 0.25


def carry_forward(values: Array) -> Array:
    """Fill each gap with the last known value, leading gaps with the first, and no values with 0."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    if missing.all():
        return np.zeros_like(values)
    return values[np.maximum.accumulate(np.where(missing, missing.argmin(), np.arange(len(values))))]


def centre_and_scale(values: Array) -> tuple[Array, Array]:
    """Mean and deviation along the last axis, which is kept. A flat stretch gets a deviation of 1."""
    centre = values.mean(axis=-1, keepdims=True)
    spread = values.std(axis=-1, keepdims=True)
    return centre, np.where(spread > _FLAT * np.abs(centre), spread, 1.0)


def unit_vectors(values: Array) -> Array:
    """Centre and normalise along the last axis, so that a dot product is Pearson's r. Flat gives 0."""
    centre = values.mean(axis=-1, keepdims=True)
    centred = values - centre
    length = np.linalg.norm(centred, axis=-1, keepdims=True)
    varies = length > _FLAT * np.abs(centre) * np.sqrt(values.shape[-1])
    return np.divide(centred, length, out=np.zeros_like(centred), where=varies)


def sliding_correlation(values: Array, query: Array) -> Array:
    """Pearson's r of `query` with the stretch that starts at each row. Flat gives 0."""
    near, ones = values - values[-1], np.ones(len(query))
    squares = np.correlate(near**2, ones)
    spread = squares - np.correlate(near, ones) ** 2 / len(query)
    varies = spread > _FLAT * squares
    return np.correlate(near, unit_vectors(query)) * varies / np.sqrt(np.where(varies, spread, 1))


def is_flag(column: Array) -> bool:
    return bool(((column == 0) | (column == 1) | np.isnan(column)).all())


def is_occasional(on: Mask, cycle: int) -> bool:
    """Unlike "is a Monday", which the season already covers."""
    again = cycle > 1 and (on[cycle:] & on[:-cycle]).sum() > 0.9 * on[cycle:].sum()
    return bool(on.any() and on.mean() <= _MOST_OFTEN and not again)


def is_slow_mover(values: Array, season: int) -> bool:
    """Whether it is often zero, in no pattern: not every Sunday, and not for one long spell."""
    if np.count_nonzero(values == 0) < _OFTEN_ZERO * len(values) or (values < 0).any():
        return False
    places, sold = np.arange(len(values)) % season, values > 0
    is_open = np.bincount(places, sold, season) > 0
    if sold.sum() >= 5 * is_open.sum():  # enough sales to tell the places that never have one
        sold = sold[is_open[places] & ~np.isnan(values)]
    share = sold.mean() if sold.any() else 0.0
    changes = np.count_nonzero(sold[1:] != sold[:-1])
    return bool(0 < share <= 1 - _OFTEN_ZERO and changes >= 0.8 * share * (1 - share) * len(sold))


def runs(places: Integers) -> list[tuple[int, int]]:
    """The first and last of each unbroken stretch of rising places."""
    parts = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
    return [(int(part[0]), int(part[-1])) for part in parts if len(part)]


def round_up(count: int, step: int) -> int:
    return -(-count // step) * step


def sum_by_ends(rows: Sequence[Array]) -> Array:
    """Of arrays that end together. One that had not begun counts as 0."""
    total = np.zeros(max(map(len, rows)))
    for values in rows:
        total[len(total) - len(values) :] += values
    return total
