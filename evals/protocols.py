"""Where the origins lie, what a method may be fitted on, and what errors are divided by."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import time
from functools import cached_property, lru_cache
from operator import attrgetter

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array
from agentsf.core.errors import InputError, listing
from agentsf.core.method import History
from agentsf.core.metrics import Scales, seasonal_errors
from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel, Series, Window
from agentsf.data.read import parse_time
from agentsf.evals.datasets import DATASETS, ProtocolName

log = logging.getLogger(__name__)

CONTEXT = 96
_SHORT_STEP, _SHORT_WINDOWS = 30, 100
_LATEST_WINDOWS, _LATEST_FEWEST, _LATEST_TOTAL = 20, 3, 1000
_MOST_FITS = 4


@dataclass(frozen=True, eq=False)
class Origins:
    series: Series
    rows: Sequence[int]  # each window's first forecast row, oldest first
    training_rows: int

    @property
    def first_cutoff(self) -> object:
        """The last date that the first window sees."""
        return self.series.times[self.rows[0] - 1]


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    """The scored windows of one dataset. The long protocol cuts its own, so its `origins` are empty."""

    panel: Panel
    protocol: ProtocolName
    horizons: tuple[int, ...]
    scale: str
    step: int
    context: int = CONTEXT
    origins: Sequence[Origins] = ()

    @lru_cache(maxsize=1)  # noqa: B019 - one plan at a time, and not on the plan, which is sent to workers
    def rounds(self, horizon: int) -> list[tuple[History, list[Window]]]:
        """Each fit, and the windows that it serves. A fit holds no row dated after any of them."""
        rounds = []
        for group in self._groups:
            if len(self.panel.series) == 1:  # by position, since a benchmark's dates may repeat
                cut = [group[0].series.window(group[0].rows[0], horizon)]
            else:
                moment = group[0].first_cutoff
                cut = [one.window(one.rows_until(moment), horizon) for one in self.panel.series]
            training = min(one.training_rows for one in group) if self.protocol == "short" else None
            history = history_of(self.panel, [one for one in cut if len(one)], self.context, training)
            rounds.append((history, [one.series.window(row, horizon) for one in group for row in one.rows]))
        return rounds

    @cached_property
    def windows(self) -> pd.DataFrame:
        """A row for each window, in the order of `rounds`. A series' latest window is in fold 0."""
        rows = [
            (one.series.id, row, len(one.rows) - 1 - index)
            for one in self.ordered
            for index, row in enumerate(one.rows)
        ]
        return pd.DataFrame(rows, columns=["unique_id", "origin", "fold"])

    @cached_property
    def ordered(self) -> list[Origins]:
        return [one for group in self._groups for one in group]

    @cached_property
    def truth(self) -> Array:
        steps = np.arange(max(self.horizons))
        return np.concatenate([one.series.values[np.add.outer(one.rows, steps)] for one in self.ordered])

    @cached_property
    def scales(self) -> Scales:
        seasonal = [seasonal_errors(o.series.values, o.series.calendar.season, o.rows) for o in self.ordered]
        absolute, squared = (np.concatenate(side) for side in zip(*seasonal, strict=True))
        deviation = np.concatenate([self._deviations(one) for one in self.ordered])
        return Scales(deviation=deviation, seasonal_absolute=absolute, seasonal_squared=squared)

    def _deviations(self, origins: Origins) -> Array:
        if self.scale == "none":
            return np.ones(len(origins.rows))
        values = origins.series.values
        training = _deviation(values[: origins.training_rows]) or 1.0
        if self.scale == "train":
            return np.full(len(origins.rows), training)
        contexts = [_deviation(values[max(0, row - self.context) : row]) for row in origins.rows]
        return np.maximum(contexts, 0.01 * training)

    @cached_property
    def _groups(self) -> list[list[Origins]]:
        """Series whose first origins lie far apart get separate fits, or the later ones would lose their past."""
        groups: list[list[Origins]] = []
        for one in sorted(self.origins, key=attrgetter("first_cutoff")):
            if not groups or one.series.rows_until(groups[-1][0].first_cutoff) < 0.8 * one.rows[0]:
                groups.append([])
            groups[-1].append(one)
        while len(groups) > _MOST_FITS:
            smallest = min(range(1, len(groups)), key=lambda index: len(groups[index]))
            groups[smallest - 1].extend(groups.pop(smallest))
        return groups


def history_of(panel: Panel, series: Sequence[Window], context: int, training_rows: int | None = None) -> History:
    return History(
        series=series,
        horizon=series[0].horizon,
        context=context,
        training_rows=training_rows,
        name=panel.name,
        target=panel.target,
        description=panel.description,
    )


def whole_history(panel: Panel, horizon: int, settings: Settings) -> History:
    windows = [series.window(len(series), horizon) for series in panel.series]
    return history_of(panel, windows, context_for([len(window) for window in windows], settings))


def learning_history(panel: Panel, name: str | None, horizon: int, settings: Settings) -> History:
    """The rows up to --cutoff. Without it, all of a file, or a named dataset's rows before its scored windows."""
    cutoff = settings.evaluation.cutoff
    if name and not cutoff:
        protocol: ProtocolName = "short" if DATASETS[name].protocol == "short" else "latest"
        return make_plan(panel, protocol, (horizon,), settings).rounds(horizon)[0][0]
    if cutoff:
        cut = [one.window(_cutoff_rows(one, cutoff, settings), horizon) for one in panel.series]
        panel = replace(panel, series=[one for one in cut if len(one)])
        if not panel.series:
            raise InputError(f"{panel.name} has no row up to --cutoff {cutoff}.")
    return whole_history(panel, horizon, settings)


def context_for(lengths: Sequence[int], settings: Settings) -> int:
    """Half of a typical history at most, so that there is a past to compare the context with."""
    return settings.prediction.context or int(np.clip(np.median(lengths) // 2, 4, CONTEXT))


def protocol_for(name: str | None, settings: Settings) -> ProtocolName:
    return settings.evaluation.protocol or (DATASETS[name].protocol if name else "latest")


def default_horizons(protocol: ProtocolName, name: str | None) -> tuple[int, ...]:
    if protocol == "long":
        return (24, 36, 48, 60) if name == "illness" else (96, 192, 336, 720)
    if name is None and protocol == "latest":
        raise InputError("Give --horizons, the steps ahead to score, such as --horizons 7 or --horizons 1,7,14.")
    return (1, 2, 4, 8, 16, 32)


def make_plan(panel: Panel, protocol: ProtocolName, horizons: tuple[int, ...], settings: Settings) -> Plan:
    options, longest = settings.evaluation, max(horizons)
    if options.cutoff and protocol != "latest":
        raise InputError(f"--cutoff does not apply to the {protocol} protocol. Add --protocol latest.")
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
    return Origins(series, range(training + CONTEXT, len(series) - horizon + 1, step)[:most], training)


def _latest(series: Series, horizon: int, step: int, usual: int, settings: Settings) -> Origins:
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
    usable = [row for row in rows if len(seen) and row > seen[0]]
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


def _deviation(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.std()) if len(known) else 0.0
