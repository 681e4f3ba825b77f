"""Splits what events and columns leave of a forecast into a slow trend and a season."""

import numpy as np

from agentsf.core.arrays import Array, carry_forward
from agentsf.core.calendar import DAY, Steps, cycle_of
from agentsf.core.series import Window, numeric

_YEAR = 365.25 * DAY
_CYCLES_SEEN, _SHORTEST_PIECE = 12, 28
_HARMONICS, _REPEATS = 4, 0.3  # and the correlation between two years at which a yearly shape counts


def season_of(window: Window, rest: Array) -> Array:
    """The trend is what it leaves of `rest`."""
    cycle, past = cycle_of(window.calendar, window.origin), _less_columns(window)
    yearly = _yearly(window, past, cycle)
    if cycle == 1:
        return yearly
    level = rest - yearly - np.resize(_profile(past, cycle), window.horizon)
    # A piece needs two cycles to show a slope that is no part of the season.
    pieces = window.horizon // max(2 * cycle, _SHORTEST_PIECE) or int(window.horizon >= 2 * cycle)
    lines = _pieces(window.horizon, pieces)
    phases = np.eye(cycle)[np.arange(window.horizon) % cycle] - 1 / cycle if pieces else np.zeros((window.horizon, 0))
    return rest - lines @ np.linalg.lstsq(np.hstack([lines, phases]), level)[0][: lines.shape[1]]


def _less_columns(window: Window) -> Array:
    """Or a column that follows the year, as temperature does, would count twice."""
    values = window.filled
    columns = [carry_forward(own[: window.origin]) for own in numeric(window.known).values()]
    if not columns or window.origin < 4 * len(columns) + 8:
        return values
    table = np.nan_to_num(np.array(columns).T)
    table -= np.median(table, axis=0)
    return values - table @ np.linalg.lstsq(np.diff(table, axis=0), np.diff(values))[0]


def _profile(past: Array, cycle: int) -> Array:
    """The coming cycle's shape, about 0, from the latest ones."""
    cycles = past[len(past) - min(len(past) // cycle, _CYCLES_SEEN) * cycle :].reshape(-1, cycle)
    slope = np.median(np.diff(cycles.mean(axis=1))) / cycle
    shape = np.median(cycles - cycles.mean(axis=1, keepdims=True), axis=0) - slope * np.arange(cycle)
    return shape - shape.mean()


def _yearly(window: Window, past: Array, cycle: int) -> Array:
    """On the coming rows, where the `cycle` is shorter than a year and two years show the same shape."""
    year = 0 if isinstance(window.calendar, Steps) else _YEAR / window.grid.spacing
    if year < 2 * cycle or year < 4 or len(past) < 1.9 * year:
        return np.zeros(window.horizon)
    past = past[-round(4 * year) :]
    lines, lag = _pieces(len(past), max(int(len(past) / year / 2), 1)), round(year)
    left = np.convolve(past - lines @ np.linalg.lstsq(lines, past)[0], np.ones(cycle), "valid")
    if left[lag:] @ left[:-lag] <= _REPEATS * np.linalg.norm(left[lag:]) * np.linalg.norm(left[:-lag]):
        return np.zeros(window.horizon)
    angles = 2 * np.pi / year * np.outer(np.arange(len(past) + window.horizon), np.arange(1, _HARMONICS + 1))
    waves = np.hstack([np.sin(angles), np.cos(angles)])
    return waves[len(past) :] @ np.linalg.lstsq(np.hstack([waves[: len(past)], lines]), past)[0][: waves.shape[1]]


def _pieces(rows: int, count: int) -> Array:
    """(row, knot) weights that make a line of `count` straight pieces, or with none a constant."""
    knots = np.linspace(0, rows - 1, count + 1)
    return np.array([np.interp(np.arange(rows), knots, own) for own in np.eye(count + 1)]).T
