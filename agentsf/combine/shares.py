"""Which tools suit a window, and their starting shares. It looks only at the window's own past.

Each tool is kept to the series on which it helped Chronos-2 in development. Fine-tuning gave no steady gain.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from agentsf.combine.views import Coarse, Increments, Lagged
from agentsf.combine.year import Year
from agentsf.core.arrays import Array
from agentsf.core.calendar import cycle_of
from agentsf.core.method import CHRONOS_ROWS
from agentsf.core.method_table import METHODS
from agentsf.core.series import Window, numeric

MAIN = "chronos-2"
ALONE, COARSE, LAGGED = f"{MAIN}-alone", f"{MAIN}-coarse", f"{MAIN}-lagged"
MIRRORED, RELATED, INCREMENTS = f"{MAIN}-mirrored", f"{MAIN}-related", f"{MAIN}-increments"
TOGETHER, YEAR = f"{MAIN}-together", "year"
DEFAULT_TOOLS = (MAIN, ALONE, COARSE, LAGGED, MIRRORED, RELATED, INCREMENTS, TOGETHER, YEAR, "ets", "theta", "naive")
# Beside Chronos-2's share of 1, for a tool that was named and has yet to show its worth.
NEWCOMER = 0.15

_SIDE_VIEWS = (COARSE, LAGGED, MIRRORED)  # of the target alone: only a backtest can tell what other columns are worth
_SHORT_ROWS, _SHORT_SEASON = 400, 12
_SHORT_SHARES = {name: spec.short_series_share for name, spec in METHODS.items() if spec.short_series_share}
_ETS_SEASONS = (1, 4, 12)
_OFTEN_ZERO = 0.25
_LEAP, _LATELY = 5.0, 14  # times an ordinary change, and within this many rows
_SMOOTH, _VERY_SMOOTH = 0.15, 0.04  # the variance of a step's change, as a share of the series' own
_WALK_ROWS, _WALK_LAGS, _WALK_SCORE = 250, (2, 4, 8, 16, 32, 64, 128), 2.5


def default_shares(
    window: Window, *, rows: int, thorough: bool, reads_columns: bool = True, has_company: bool = False
) -> dict[str, float]:
    """`rows` is the length of the series that the window stands for. Slow tools are used only when `thorough`.

    `reads_columns` is whether the main tool reads any column but the target, and `has_company` whether it can read
    other series beside this one.
    """
    if Increments.suits(window):  # no tool follows a sawtooth, whose values say little of the next one's
        return {INCREMENTS: 1.0}
    if window.known and reads_columns:  # the others cannot read those columns, and would water their effect down
        return {MAIN: 1.0, ALONE: 0.0}
    shares = {MAIN: 1.0}
    recent = window.filled[-CHRONOS_ROWS:]
    if _suits_smoothing(window, rows):
        with_ets = thorough and window.calendar.season in _ETS_SEASONS
        shares |= {"ets": 0.5, "theta": 0.5} if with_ets else {"theta": 0.6}
    elif (roughness := np.diff(recent).var() / (recent.var() or 1)) < _SMOOTH:
        shares |= {MIRRORED: 0.5} if thorough else {}
        if roughness < _VERY_SMOOTH and window.horizon >= 2 * Coarse.block(window):
            shares[COARSE] = 0.3
    elif thorough and reads_columns and Lagged.suits(window):
        shares[LAGGED] = 0.7
    if thorough and reads_columns and numeric(window.past):
        shares[RELATED] = 0.5
    if thorough and has_company:
        shares[TOGETHER] = sum(shares.values())
    if _is_random_walk(recent, window.calendar.season):
        shares["naive"] = sum(shares.values())
    elif Year.suits(window):
        shares[YEAR] = Year.share(window) * sum(shares.values())
    return shares


def named_shares(window: Window, names: Sequence[str], *, rows: int) -> dict[str, float]:
    proven = {MAIN: 1.0} | (_SHORT_SHARES if _suits_smoothing(window, rows) else {})
    return {name: proven.get(name, NEWCOMER) if MAIN in names else 1.0 for name in names}


def backtest_shares(shares: Mapping[str, float]) -> dict[str, float]:
    """The main tool stands in for its side views, which cost several times as much and err almost as it does."""
    if MAIN not in shares:
        return dict(shares)
    kept = {name: share for name, share in shares.items() if name not in _SIDE_VIEWS}
    return kept | {MAIN: sum(shares.get(name, 0.0) for name in (MAIN, *_SIDE_VIEWS))}


def _suits_smoothing(window: Window, rows: int) -> bool:
    """Short series do, unless they are often zero or have lately leapt, where a normal distribution is wrong."""
    short = rows <= _SHORT_ROWS and window.calendar.season <= _SHORT_SEASON
    return short and bool(np.mean(window.values == 0) < _OFTEN_ZERO) and not _has_leapt(window)


def _has_leapt(window: Window) -> bool:
    """Smoothing would carry a share of a spike or a closure on for ever."""
    values = window.filled[-4 * _LATELY :]
    steps, cycle = np.diff(values), cycle_of(window.calendar, len(values) - 1)
    changes = np.abs(steps[cycle:] - steps[:-cycle] if cycle > 1 else steps)
    if not len(changes):
        return False
    return bool(changes[-_LATELY:].max() > max(_LEAP * np.quantile(changes, 0.75), np.abs(values).mean() / 2))


def _is_random_walk(values: Array, season: int) -> bool:
    """Lo and MacKinlay's variance-ratio test: a walk's squared change grows in step with the lag."""
    if len(values) < _WALK_ROWS or not (step := np.mean(np.diff(values) ** 2)):
        return False
    for lag in (*_WALK_LAGS, season):
        if 1 < lag <= len(values) // 4:
            ratio = np.mean((values[lag:] - values[:-lag]) ** 2) / (lag * step)
            error = np.sqrt(2 * (2 * lag - 1) * (lag - 1) / (3 * lag * len(values)))
            if not np.exp(-_WALK_SCORE * error) < ratio < np.exp(_WALK_SCORE * error):
                return False
    return True
