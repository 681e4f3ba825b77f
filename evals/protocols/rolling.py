"""Rolling origins in each series, which the short and latest protocols share."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, Self

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array
from agentsf.core.errors import BudgetError, InputError
from agentsf.core.findings import merge
from agentsf.core.method import Forecast, History, Method, UsageEstimate
from agentsf.core.metrics import Scales, seasonal_errors, window_losses
from agentsf.core.options.settings import Settings
from agentsf.core.quantiles import at_levels, interval_levels
from agentsf.core.series import Panel, Series, Window
from agentsf.core.wording import listing
from agentsf.engine.edits import gather_edits, reading_usage
from agentsf.engine.history import history_of
from agentsf.engine.predicting import calibrated, fit, misses_of, predict, record_of
from agentsf.evals.levels import level_findings, shared_origins
from agentsf.evals.protocols.plan import Job, JobOutcome, Plan
from agentsf.evals.rival import Rival
from agentsf.events.placing import recut
from agentsf.graphs.resources import Resources

log = logging.getLogger(__name__)

_MOST_FITS = 4

Round = tuple[History, list[Window]]  # a fit, and the windows that it serves


@dataclass(frozen=True, eq=False)
class Origins:
    """Where one series' scored windows begin."""

    series: Series
    rows: Sequence[int]  # each window's first forecast row, oldest first
    training_rows: int

    @property
    def first_cutoff(self) -> object:
        """The last date that the first window sees."""
        return self.series.times[self.rows[0] - 1]


@dataclass(frozen=True, eq=False, kw_only=True)
class RollingPlan(Plan):
    """One dataset's scored windows: the fits that serve them, their truth, and what errors are divided by."""

    origins: Sequence[Origins] = ()
    _rounds: dict[int, list[Round]] = field(default_factory=dict, init=False, repr=False)  # of the last horizon asked

    def __getstate__(self) -> dict[str, Any]:
        """Each window would be sent to a worker as a copy of its series."""
        return vars(self) | {"_rounds": {}}

    @classmethod
    @abstractmethod
    def of(cls, panel: Panel, horizons: tuple[int, ...], settings: Settings) -> Self: ...

    @classmethod
    def history(cls, panel: Panel, horizon: int, settings: Settings, *, dataset: str | None, joint: bool) -> History:
        return cls.of(panel, (horizon,), settings).rounds(horizon)[0][0]

    def estimate_usage(self, job: Job, method: Method, shared: Resources) -> UsageEstimate:
        rounds = self.rounds(max(job.horizons))
        reading = (reading_usage(self.panel, history, job.entry, shared, windows) for history, windows in rounds)
        return sum((*reading, *(method.estimate_usage(*work) for work in rounds)), UsageEstimate())

    def score(self, job: Job, method: Method, shared: Resources, outcome: JobOutcome) -> None:
        options = job.entry.settings.prediction
        if self.follows_a_paper:
            options = options.without_limits()
        asked: list[Window] = []
        outcome.levels = () if isinstance(method, Rival) else sorted(set(options.level))
        try:
            for history, windows in self.rounds(max(job.horizons)):
                edited = gather_edits(self.panel, history, job.entry, shared, windows)
                if edited.panel is not self.panel:
                    history = replace(history, series=recut(edited.panel, history.series))
                    windows = recut(edited.panel, windows)
                asked += windows
                fit(method, history)
                outcome.rows_seen = method.rows_seen
                calibration = calibrated(record := record_of(method, history))
                if job.entry.settings.output.totals and not outcome.forecasts:  # the first fit precedes every window
                    misses = misses_of(record, options, calibration)
                ask = partial(predict, method, options=options, calibration=calibration)
                _predict_until_capped(ask, windows, outcome.forecasts)
                outcome.findings = merge([*outcome.findings, *method.findings(), *edited.findings])
        except BudgetError:
            if outcome.forecasts:
                outcome.losses = self._losses(job, outcome.forecasts)
            raise
        outcome.losses = self._losses(job, outcome.forecasts)
        if job.entry.settings.output.totals and not isinstance(method, Rival):
            scored = (asked, outcome.forecasts, misses, job.horizons)
            outcome.findings += level_findings(self.panel, history, *scored, job.entry, shared)

    def predictions(self, outcomes: Mapping[str, JobOutcome]) -> pd.DataFrame:
        windows, longest = self.truth.shape
        rows = [(origins.series.times, np.repeat(origins.rows, longest)) for origins in self.ordered]
        steps = [times[at + np.arange(len(at)) % longest] for times, at in rows]
        cutoffs = [times[at - 1] for times, at in rows]
        table = pd.DataFrame(
            {
                "unique_id": np.repeat(self.windows["unique_id"].to_numpy(), longest),
                "ds": steps[0].append(steps[1:]),
                "cutoff": cutoffs[0].append(cutoffs[1:]),
                "y": self.truth.ravel(),
            }
        )
        for name, outcome in outcomes.items():
            points = np.full((windows, longest), np.nan)
            for row, forecast in zip(points, outcome.forecasts, strict=False):
                row[: len(forecast.mean)] = forecast.mean
            table[name] = points.ravel()
        for name, outcome in outcomes.items():
            for level in outcome.levels:
                bounds = np.full((windows, 2, longest), np.nan)
                for own, made in zip(bounds, outcome.forecasts, strict=False):
                    low, high = at_levels(np.asarray(made.quantiles), interval_levels(level))
                    own[:, : len(low)] = np.minimum(low, made.mean), np.maximum(high, made.mean)
                table[f"{name}-lo-{level:g}"], table[f"{name}-hi-{level:g}"] = (
                    bounds[:, 0].ravel(),
                    bounds[:, 1].ravel(),
                )
        return table

    @property
    def mixes_units(self) -> bool:
        return self.scale == "none" and len(self.origins) > 1 and bool(np.isfinite(self.scales.seasonal_absolute).any())

    def check_totals(self, totals: Sequence[str]) -> None:
        shared_origins(
            self.panel, [window for _, windows in self.rounds(max(self.horizons)) for window in windows], totals
        )

    def latest_windows(self) -> list[Window]:
        screened = (origins for origins in self.origins if origins.series.screen)
        return [origins.series.window(origins.rows[-1], max(self.horizons)) for origins in screened]

    def rounds(self, horizon: int) -> list[Round]:
        """A fit holds no row dated after any of its windows. Jobs share them, and so what windows have worked out."""
        if (rounds := self._rounds.get(horizon)) is None:
            self._rounds.clear()
            rounds = self._rounds[horizon] = [self._round(group, horizon) for group in self._groups]
        return rounds

    @cached_property
    def windows(self) -> pd.DataFrame:
        """A row for each window, in the order of `rounds`. A series' latest window is in fold 0."""
        rows = [
            (origins.series.id, row, len(origins.rows) - 1 - index)
            for origins in self.ordered
            for index, row in enumerate(origins.rows)
        ]
        return pd.DataFrame(rows, columns=["unique_id", "origin", "fold"])

    @cached_property
    def ordered(self) -> list[Origins]:
        return [origins for group in self._groups for origins in group]

    @cached_property
    def truth(self) -> Array:
        steps = np.arange(max(self.horizons))
        return np.concatenate([origins.series.values[np.add.outer(origins.rows, steps)] for origins in self.ordered])

    @cached_property
    def scales(self) -> Scales:
        seasonal = [
            seasonal_errors(origins.series.values, origins.series.calendar.season, origins.rows)
            for origins in self.ordered
        ]
        absolute, squared = (np.concatenate(side) for side in zip(*seasonal, strict=True))
        deviation = np.concatenate([self._deviations(origins) for origins in self.ordered])
        return Scales(deviation=deviation, seasonal_absolute=absolute, seasonal_squared=squared)

    def _training_rows(self, group: Sequence[Origins]) -> int | None:
        """Where a fit's training part ends, if the protocol says."""
        return None

    def _round(self, group: Sequence[Origins], horizon: int) -> Round:
        if len(self.panel.series) == 1:  # by position, since a benchmark's dates may repeat
            cuts = [group[0].series.window(group[0].rows[0], horizon)]
        else:
            moment = group[0].first_cutoff
            ends = [(series, series.rows_until(moment)) for series in self.panel.series]
            cuts = [series.window(rows, horizon) for series, rows in ends if rows >= series.first_origin]
        history = history_of(self.panel, [cut for cut in cuts if len(cut)], self.context, self._training_rows(group))
        return history, [origins.series.window(row, horizon) for origins in group for row in origins.rows]

    def _losses(self, job: Job, forecasts: Sequence[Forecast]) -> pd.DataFrame:
        done = len(forecasts)
        point = np.stack([forecast.mean for forecast in forecasts])
        quantiles = np.array([forecast.quantiles for forecast in forecasts])
        scales = self.scales.of(slice(done))
        windows = self.windows[:done].assign(fallback=[bool(forecast.fallback) for forecast in forecasts])
        level = job.entry.settings.prediction.level[0]
        by_horizon = [
            window_losses(
                truth=self.truth[:done, :h],
                point=point[:, :h],
                quantiles=None if isinstance(job.entry.method, Rival) else quantiles[..., :h],
                scales=scales,
                level=level,
                metric=job.metric,
            ).assign(horizon=h, **windows)
            for h in job.horizons
        ]
        return pd.concat(by_horizon, ignore_index=True)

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
        for origins in sorted(self.origins, key=attrgetter("first_cutoff")):
            fewest = max(0.8 * origins.rows[0], origins.series.first_origin)
            if not groups or origins.series.rows_until(groups[-1][0].first_cutoff) < fewest:
                groups.append([])
            groups[-1].append(origins)
        while len(groups) > _MOST_FITS:
            smallest = min(range(1, len(groups)), key=lambda index: len(groups[index]))
            groups[smallest - 1].extend(groups.pop(smallest))
        return groups


def with_windows(placed: Sequence[Origins], why_none: str) -> list[Origins]:
    """Leave out the series in which no window fits."""
    skipped = [origins.series.id for origins in placed if not origins.rows]
    if len(skipped) == len(placed):
        raise InputError(why_none)
    if skipped:
        log.warning("No window fits in %s, which will not be scored.", listing(skipped))
    return [origins for origins in placed if origins.rows]


def too_short(panel: Panel, horizon: int, needed: int, protocol: str) -> str:
    return (
        f"{panel.name} has {max(map(len, panel.series)):,} rows, and a horizon of {horizon:,} needs {needed:,} under "
        f"the {protocol} protocol. Use shorter --horizons"
    )


def _predict_until_capped(
    ask: Callable[[Sequence[Window]], list[Forecast]], windows: Sequence[Window], forecasts: list[Forecast]
) -> None:
    try:
        forecasts += ask(windows)
    except BudgetError:
        for window in windows:  # collects what was paid for from the cache, then meets the cap again
            forecasts += ask([window])


def _deviation(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.std()) if len(known) else 0.0
