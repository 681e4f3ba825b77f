"""Cuts a horizon into the blocks that --sum-over adds up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agentsf.core.calendar import DAY, MONDAY, MONTH, WEEK, to_ticks
from agentsf.core.errors import InputError
from agentsf.core.series import Window

_LENGTHS = {"week": WEEK, "month": MONTH, "quarter": 3 * MONTH, "year": 12 * MONTH}


@dataclass(frozen=True)
class Block:
    """Steps of the horizon that are added up. A whole block has `whole` rows, of which it may hold only some."""

    start: int
    stop: int
    whole: int
    past: int = 0  # of its rows, which come before the horizon

    @property
    def steps(self) -> slice:
        return slice(self.start, self.stop)

    def __len__(self) -> int:
        return self.stop - self.start


def blocks_of(windows: Sequence[Window], sum_over: int | str) -> dict[tuple[Block, ...], list[int]]:
    """The places of the windows, by the blocks that they share."""
    by_end: dict[tuple[object, object], tuple[Block, ...]] = {}
    places: dict[tuple[Block, ...], list[int]] = {}
    for place, window in enumerate(windows):
        end = (window.calendar, window.times.values[-1]) if isinstance(sum_over, str) else (None, None)
        if end not in by_end:
            by_end[end] = _periods(window, sum_over) if isinstance(sum_over, str) else _runs(window.horizon, sum_over)
        places.setdefault(by_end[end], []).append(place)
    return places


def _runs(horizon: int, rows: int) -> tuple[Block, ...]:
    if rows > horizon:
        raise InputError(
            f"--sum-over {rows} is longer than the horizon of {horizon}. Use --horizon {rows}, or a shorter block."
        )
    return tuple(Block(start, min(start + rows, horizon), rows) for start in range(0, horizon, rows))


def _periods(window: Window, period: str) -> tuple[Block, ...]:
    """A row belongs to the period that its date is in. Weeks start on Monday."""
    grid, horizon = window.grid, window.horizon
    if not isinstance(window.times, pd.DatetimeIndex):
        raise InputError(f"--sum-over {period} needs dates, and the data has step numbers. Give a number of rows.")
    if grid.spacing > _LENGTHS[period] + DAY:
        raise InputError(
            f"--sum-over {period} is shorter than a row of {window.id!r}, which is {grid.label}. Use a longer period."
        )
    margin = (_LENGTHS[period] + 4 * DAY) // grid.spacing + 1
    first = int(grid.floor(grid.ticks(window.times[-1:]))[0]) + 1
    ticks = to_ticks(grid.at(np.arange(first - margin, first + horizon + margin)))
    months = ticks.view("M8[us]").astype("M8[M]").astype(np.int64)
    numbers = (ticks - MONDAY) // WEEK if period == "week" else months // (_LENGTHS[period] // MONTH)
    touched, starts, rows = np.unique(numbers[margin:-margin], return_index=True, return_counts=True)
    wholes = np.searchsorted(numbers, touched, side="right") - np.searchsorted(numbers, touched)
    if horizon < wholes.min():
        enough = wholes[0] if numbers[margin - 1] != touched[0] else np.sum(numbers[margin:] == touched[0]) + wholes[-1]
        raise InputError(
            f"--sum-over {period} is longer than the horizon of {horizon}. Use --horizon {enough}, or a shorter block."
        )
    past = np.maximum(margin - np.searchsorted(numbers, touched), 0)
    return tuple(Block(*map(int, block)) for block in zip(starts, starts + rows, wholes, past, strict=True))
