"""The long-horizon protocol: fixed splits, every channel, every test window, scored a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from agentsf.classical.naive import Naive
from agentsf.core.arrays import Array, Integers, Mask, centre_and_scale
from agentsf.core.errors import InputError
from agentsf.core.method import CONTEXT, History, Method, UsageEstimate
from agentsf.core.metrics import Scales, seasonal_errors, window_losses
from agentsf.core.options.prediction import PredictionOptions
from agentsf.core.options.settings import Settings
from agentsf.core.progress import progress
from agentsf.core.series import Panel, Series, Window, numeric
from agentsf.engine.history import history_of
from agentsf.engine.predicting import fit, predict
from agentsf.evals.protocols.plan import Job, JobOutcome, Plan
from agentsf.graphs.resources import Resources

# 12, 4 and 4 months of 30 days. Later rows are not used.
_HOURLY_ENDS = (8640, 11520, 14400)
_ROWS_IN_AN_HOUR = {"ETTh1": 1, "ETTh2": 1, "ETTm1": 4, "ETTm2": 4}
_FORECASTS_AT_ONCE = 2048
_ASKED_AT_ONCE = 64  # of one channel: each answer holds 21 quantiles for every step


@runtime_checkable
class Joint(Protocol):
    """A method that forecasts every channel at once. Any other is asked channel by channel."""

    def predict_channels(self, windows: Sequence[Window]) -> list[Array]:
        """A (channel, step) forecast for each window: the target, then the numeric `past` columns."""


@dataclass(frozen=True, eq=False)
class Splits:
    """A dataset's channels, and the rows at which its training, validation and test parts end."""

    panel: Panel
    channels: Sequence[Series]
    horizon: int
    training_end: int
    validation_end: int
    test_end: int

    @classmethod
    def of(cls, panel: Panel, horizon: int) -> Splits:
        channels = _channels(panel)
        rows = len(channels[0])
        ends = [end * _ROWS_IN_AN_HOUR.get(panel.name, 0) for end in _HOURLY_ENDS]
        if not 0 < ends[-1] <= rows:
            ends = [int(0.7 * rows), rows - int(0.2 * rows), rows]
        if ends[2] - ends[1] < horizon:
            raise InputError(
                f"The long protocol tests on {ends[2] - ends[1]:,} of {panel.name}'s {rows:,} rows, too few for a "
                f"horizon of {horizon:,}. Use a shorter horizon, or --protocol latest."
            )
        return cls(panel, channels, horizon, *ends)

    @property
    def together(self) -> Series:
        first, *others = self.channels
        return replace(first, past={channel.id: channel.values for channel in others})

    def history(self, joint: bool, context: int | None = None) -> History:
        series = [self.together] if joint else self.channels
        known = [channel.window(self.validation_end, self.horizon) for channel in series]
        return replace(history_of(self.panel, known, context or CONTEXT, self.training_end), all_channels=joint)

    def origins(self, step: int = 1, most: int | None = None) -> Integers:
        return np.arange(self.validation_end, self.test_end - self.horizon + 1, step)[:most]


class LongPlan(Plan):
    """The windows on which the papers of ICTSP and TimeFK score. Each job cuts its own, from its `Splits`."""

    protocol = "long"
    keeps_sentinels = fits_each_horizon = windows_hold_all_series = True

    @classmethod
    def of(cls, panel: Panel, horizons: tuple[int, ...], settings: Settings) -> LongPlan:
        if settings.evaluation.scale not in (None, "train"):
            raise InputError("The long protocol always uses --scale train.")
        return cls(panel=panel, horizons=horizons, scale="train", step=settings.evaluation.step or 1)

    @classmethod
    def default_horizons(cls, dataset: str | None) -> tuple[int, ...]:
        return (24, 36, 48, 60) if dataset == "illness" else (96, 192, 336, 720)

    @classmethod
    def history(cls, panel: Panel, horizon: int, settings: Settings, *, dataset: str | None, joint: bool) -> History:
        return Splits.of(panel, horizon).history(joint, settings.prediction.context)

    def estimate_usage(self, job: Job, method: Method, shared: Resources) -> UsageEstimate:
        splits, origins = self._windows_of(job)
        windows = [channel.window(origin, splits.horizon) for channel in splits.channels for origin in origins.tolist()]
        return method.estimate_usage(
            splits.history(isinstance(method, Joint), job.entry.settings.prediction.context), windows
        )

    def score(self, job: Job, method: Method, shared: Resources, outcome: JobOutcome) -> None:
        """The losses are those of each window and channel. Predictions are kept only if they were asked for."""
        (splits, origins), settings = self._windows_of(job), job.entry.settings
        options = settings.prediction.without_limits()
        fit(method, splits.history(isinstance(method, Joint), options.context))
        scales = [_scales(channel, splits.training_end, origins) for channel in splits.channels]
        losses, predictions = [], []
        with progress(f"Scoring {job.entry.label}", len(origins) * len(splits.channels)) as advance:
            for index, folds, points, fell_back in _forecasts(splits, method, origins, options):
                channel, rows = splits.channels[index], origins[folds]
                truth = np.lib.stride_tricks.sliding_window_view(channel.values, splits.horizon)[rows]
                own = scales[index].of(folds)
                keys = pd.DataFrame({"unique_id": channel.id, "origin": rows, "fold": folds, "fallback": fell_back})
                scored = window_losses(truth=truth, point=points, scales=own, metric=job.metric)
                losses.append(pd.concat([scored, keys], axis=1))
                if settings.evaluation.predictions:
                    predictions.append(_predictions(channel, rows, truth, points))
                advance(len(rows))
        outcome.losses = pd.concat(losses, ignore_index=True).assign(horizon=splits.horizon)
        outcome.predictions = pd.concat(predictions, ignore_index=True) if predictions else None
        outcome.findings, outcome.rows_seen = list(method.findings()), method.rows_seen

    def predictions(self, outcomes: Mapping[str, JobOutcome]) -> pd.DataFrame:
        keys = ["unique_id", "ds", "cutoff"]
        frames = {name: outcome.predictions for name, outcome in outcomes.items()}
        kept = {name: frame.set_index(keys) for name, frame in frames.items() if frame is not None}
        if not kept:
            return pd.DataFrame(columns=[*keys, "y"])
        table = pd.concat({name: frame["forecast"] for name, frame in kept.items()}, axis=1)
        table.insert(0, "y", pd.concat([frame["y"] for frame in kept.values()], axis=1).bfill(axis=1).iloc[:, 0])
        return table.reset_index()

    def _windows_of(self, job: Job) -> tuple[Splits, Integers]:
        splits = Splits.of(self.panel, job.horizons[0])
        return splits, splits.origins(self.step, job.entry.settings.evaluation.max_windows)


def _channels(panel: Panel) -> list[Series]:
    """The columns of one series, or else several series side by side."""
    first, *others = panel.series
    for other in others:
        if not other.times.equals(first.times):
            raise InputError(
                f"The long protocol needs series with the same dates, and {first.id!r} and {other.id!r} differ. "
                "Use --protocol latest."
            )
    columns = [] if others else [replace(first, id=name, values=v) for name, v in numeric(first.past).items()]
    return [replace(channel, past={}) for channel in (first, *others, *columns)]


def _scales(channel: Series, training_end: int, origins: Integers) -> Scales:
    training = channel.values[:training_end]
    known = training[~np.isnan(training)]
    deviation = centre_and_scale(known)[1].item() if len(known) else 1.0
    absolute, squared = seasonal_errors(channel.values, channel.calendar.season, origins)
    return Scales(deviation=np.full(len(origins), deviation), seasonal_absolute=absolute, seasonal_squared=squared)


def _forecasts(
    splits: Splits, method: Method, origins: Integers, options: PredictionOptions
) -> Iterator[tuple[int, Integers, Array, Mask]]:
    """Batches of: a channel's index, places in `origins`, (window, step) forecasts, and which fell back."""
    joint, together = isinstance(method, Joint), splits.together
    latest = pd.DataFrame(np.column_stack([channel.values for channel in splits.channels])).ffill().fillna(0).to_numpy()
    size = max(_FORECASTS_AT_ONCE // len(splits.channels), 32) if joint else _FORECASTS_AT_ONCE
    for start in range(0, len(origins), size):
        folds = np.arange(start, min(start + size, len(origins)))
        rows = origins[folds]
        if isinstance(method, Joint):
            points = np.stack(method.predict_channels([together.window(row, splits.horizon) for row in rows.tolist()]))
        for index, channel in enumerate(splits.channels):
            repeated = np.broadcast_to(latest[rows - 1, index, None], (len(rows), splits.horizon))
            if joint:
                failed = np.count_nonzero(~np.isfinite(points[:, index]), axis=1) > 0
                yield index, folds, np.where(failed[:, None], repeated, points[:, index]), failed
            elif type(method) is Naive:  # every run scores it, and asking window by window is 8 times slower
                yield index, folds, repeated, np.zeros(len(rows), bool)
            else:
                yield index, folds, *_ask(method, channel, rows.tolist(), splits.horizon, options)


def _ask(
    method: Method, channel: Series, rows: Sequence[int], horizon: int, options: PredictionOptions
) -> tuple[Array, Mask]:
    points, fell_back = [], []
    for start in range(0, len(rows), _ASKED_AT_ONCE):
        windows = [channel.window(row, horizon) for row in rows[start : start + _ASKED_AT_ONCE]]
        forecasts = predict(method, windows, options)
        points.append(np.stack([forecast.mean for forecast in forecasts]))
        fell_back += [bool(forecast.fallback) for forecast in forecasts]
    return np.concatenate(points), np.array(fell_back)


def _predictions(channel: Series, rows: Integers, truth: Array, points: Array) -> pd.DataFrame:
    horizon = truth.shape[1]
    return pd.DataFrame(
        {
            "unique_id": channel.id,
            "ds": channel.times[np.add.outer(rows, np.arange(horizon)).ravel()],
            "cutoff": channel.times[np.repeat(rows - 1, horizon)],
            "y": truth.ravel(),
            "forecast": points.ravel(),
        }
    )
