"""Where each protocol puts the origins."""

import logging
import re
from collections.abc import Sequence
from datetime import time

import numpy as np
import pandas as pd

from agentsf.core.errors import InputError
from agentsf.core.method import CONTEXT
from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel, Series
from agentsf.core.wording import listing
from agentsf.data.dates import parse_time
from agentsf.evals.datasets import DATASETS, ProtocolName
from agentsf.evals.plan import Origins, Plan

log = logging.getLogger(__name__)

_SHORT_STEP, _SHORT_WINDOWS = 30, 100
_LATEST_WINDOWS, _LATEST_FEWEST, _LATEST_TOTAL = 20, 3, 1000


def context_for(lengths: Sequence[int], settings: Settings) -> int:
    """Half of a typical history at most, so that there is a past to compare the context with."""
    return settings.prediction.context or int(np.clip(np.median(lengths) // 2, 4, CONTEXT))


def protocol_for(name: str | None, settings: Settings) -> ProtocolName:
    options = settings.evaluation
    return options.protocol or (DATASETS[name].protocol if name and not options.cutoff else "latest")


def default_horizons(protocol: ProtocolName, name: str | None) -> tuple[int, ...]:
    if protocol == "long":
        return (24, 36, 48, 60) if name == "illness" else (96, 192, 336, 720)
    if name is None and protocol == "latest":
        raise InputError("Give --horizons, the steps ahead to score, such as --horizons 7 or --horizons 1,7,14.")
    return (1, 2, 4, 8, 16, 32)


def make_plan(panel: Panel, protocol: ProtocolName, horizons: tuple[int, ...], settings: Settings) -> Plan:
    options, longest = settings.evaluation, max(horizons)
    if protocol == "long":
        if options.scale not in (None, "train"):
            raise InputError("The long protocol always uses --scale train.")
        return Plan(panel=panel, protocol=protocol, horizons=horizons, scale="train", step=options.step or 1)
    if protocol == "short":
        step, context = options.step or _SHORT_STEP, settings.prediction.context or CONTEXT
        origins = [_short(one, longest, step, options.max_windows or _SHORT_WINDOWS) for one in panel.series]
    else:
        step = options.step or longest
        most = int(np.clip(_LATEST_TOTAL // len(panel.series), _LATEST_FEWEST, _LATEST_WINDOWS))
        origins = [_latest(one, longest, step, most, settings) for one in panel.series]

    skipped = [one.series for one in origins if not one.rows]
    if len(skipped) == len(origins):
        raise InputError(_no_windows(panel, protocol, longest, options.cutoff))
    if skipped:
        log.warning("No window fits in %s, which will not be scored.", listing(one.id for one in skipped))
    origins = [one for one in origins if one.rows]
    if protocol == "latest":
        context = context_for([one.rows[0] for one in origins], settings)
    scale = options.scale or ("train" if protocol == "short" else "none")
    return Plan(
        panel=panel,
        protocol=protocol,
        horizons=horizons,
        scale=scale,
        step=step,
        context=context,
        origins=origins,
    )


def _short(series: Series, horizon: int, step: int, most: int) -> Origins:
    training = int(0.1 * len(series))
    first = max(training + CONTEXT, series.first_origin)
    return Origins(series, range(first, len(series) - horizon + 1, step)[:most], training)


def _latest(series: Series, horizon: int, step: int, usual: int, settings: Settings) -> Origins:
    asked, cutoff = settings.evaluation.max_windows, settings.evaluation.cutoff
    last = len(series) - horizon
    if cutoff and not re.fullmatch(r"\d{1,2}:\d\d", cutoff.strip()):
        first = cutoff_rows(series, cutoff, settings)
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


def cutoff_rows(series: Series, cutoff: str, settings: Settings) -> int:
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


def _no_windows(panel: Panel, protocol: ProtocolName, horizon: int, cutoff: str | None) -> str:
    longest = max(panel.series, key=len)
    if cutoff:
        return (
            f"{panel.name} has no row at --cutoff {cutoff} with {horizon} rows after it. "
            f"Its rows run from {longest.times[0]} to {longest.times[-1]}."
        )
    needed = horizon + 2 if protocol == "latest" else int((CONTEXT + horizon) / 0.9) + 1
    other = "" if protocol == "latest" else ", or --protocol latest"
    return (
        f"{panel.name} has {len(longest):,} rows, and a horizon of {horizon:,} needs {needed:,} under the "
        f"{protocol} protocol. Use shorter --horizons{other}."
    )
