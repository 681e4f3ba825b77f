"""The latest protocol: the last windows of each series, or those from --cutoff on."""

import re
from dataclasses import replace
from datetime import time
from typing import Self

import numpy as np
import pandas as pd

from agentsf.core.errors import InputError
from agentsf.core.method import History
from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel, Series
from agentsf.data.dates import parse_time
from agentsf.engine.history import context_for, whole_history
from agentsf.evals.protocols.rolling import Origins, RollingPlan, too_short, with_windows

_MOST_WINDOWS, _FEWEST_WINDOWS, _TOTAL_WINDOWS = 20, 3, 1000


class LatestPlan(RollingPlan):
    """A backtest of the user's own data, on the windows nearest its end."""

    protocol = "latest"
    follows_a_paper = False

    @classmethod
    def of(cls, panel: Panel, horizons: tuple[int, ...], settings: Settings) -> Self:
        options, longest = settings.evaluation, max(horizons)
        step = options.step or longest
        usual = int(np.clip(_TOTAL_WINDOWS // len(panel.series), _FEWEST_WINDOWS, _MOST_WINDOWS))
        placed = [_origins(series, longest, step, usual, settings) for series in panel.series]
        usable = with_windows(placed, _why_no_window(panel, longest, options.cutoff))
        return cls(
            panel=panel,
            horizons=horizons,
            scale=options.scale or "none",
            step=step,
            context=context_for([origins.rows[0] for origins in usable], settings),
            origins=usable,
        )

    @classmethod
    def default_horizons(cls, dataset: str | None) -> tuple[int, ...]:
        if dataset is None:
            raise InputError("Give --horizons, the steps ahead to score, such as --horizons 7 or --horizons 1,7,14.")
        return super().default_horizons(dataset)

    @classmethod
    def history(cls, panel: Panel, horizon: int, settings: Settings, *, dataset: str | None, joint: bool) -> History:
        if cutoff := settings.evaluation.cutoff:
            ends = ((series, _cutoff_rows(series, cutoff, settings)) for series in panel.series)
            cuts = [series.window(rows, horizon) for series, rows in ends if rows >= max(series.first_origin, 1)]
            if not cuts:
                raise InputError(f"{panel.name} has no row up to --cutoff {cutoff}.")
            return whole_history(replace(panel, series=cuts), horizon, settings)
        if dataset:
            return super().history(panel, horizon, settings, dataset=dataset, joint=joint)
        return whole_history(panel, horizon, settings)


def _origins(series: Series, horizon: int, step: int, usual: int, settings: Settings) -> Origins:
    asked, cutoff = settings.evaluation.max_windows, settings.evaluation.cutoff
    last = len(series) - horizon
    if cutoff and not re.fullmatch(r"\d{1,2}:\d\d", cutoff.strip()):
        first = _cutoff_rows(series, cutoff, settings)
        rows = range(first, last + 1, step)[:asked] if first else range(0)
    else:
        if cutoff:
            last = _last_origin_after(series, cutoff, last)
        # Keep half of the rows as history, unless only one window fits or more were asked for.
        earliest = min(len(series) // (4 if asked else 2), last)
        rows = range(last, max(earliest, 2) - 1, -step)[: asked or usual][::-1]
    seen = np.flatnonzero(~np.isnan(series.values))
    usable = [row for row in rows if len(seen) and row > seen[0] and row >= series.first_origin]
    return Origins(series, usable, usable[0] if usable else 0)


def _cutoff_rows(series: Series, cutoff: str, settings: Settings) -> int:
    """A date with no time of day includes that whole day."""
    moment = parse_time(cutoff, series.times, order=settings.reading.date_order)
    if isinstance(moment, pd.Timestamp) and ":" not in cutoff:
        return int(series.times.searchsorted(moment + pd.DateOffset(days=1)))
    return series.rows_until(moment)


def _last_origin_after(series: Series, clock: str, last: int) -> int:
    hour, minute = map(int, clock.split(":"))
    if not isinstance(series.times, pd.DatetimeIndex) or hour > 23 or minute > 59:
        raise InputError(f"--cutoff {clock} needs a valid time of day, and data that has times of day.")
    rows = series.times[: max(last, 0)].indexer_at_time(time(hour, minute))
    return int(rows[-1]) + 1 if len(rows) else 0


def _why_no_window(panel: Panel, horizon: int, cutoff: str | None) -> str:
    if not cutoff:
        return f"{too_short(panel, horizon, horizon + 2, LatestPlan.protocol)}."
    longest = max(panel.series, key=len)
    return (
        f"{panel.name} has no row at --cutoff {cutoff} with {horizon} rows after it. "
        f"Its rows run from {longest.times[0]} to {longest.times[-1]}."
    )
