"""What ICTSP and TimeFK share as methods: train or load, scale, and forecast in batches."""

import logging
import os
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from typing import Any, ClassVar, Generic, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from agentsf.backtest.windows import recent_past
from agentsf.core.arrays import Array
from agentsf.core.calendar import to_ticks
from agentsf.core.devices import bf16_is_native, model_used, pick_device, within_memory
from agentsf.core.errors import InputError
from agentsf.core.findings import Finding, Training
from agentsf.core.method import Forecast, History, Method
from agentsf.core.method_table import trained_settings
from agentsf.core.options.compute import ComputeOptions
from agentsf.core.options.neural import NeuralOptions, changes_for
from agentsf.core.options.neural_settings import NetworkSettings
from agentsf.core.past import PastWindow
from agentsf.core.series import Series, Window
from agentsf.core.storage import digest, home, prune
from agentsf.neural.checkpoints import CARD, FORMAT, Checkpoint
from agentsf.neural.examples import HELD_OUT, Examples, Scaler, TrainingData, columns_of, latest_rows
from agentsf.neural.given import Given, folders_by_horizon
from agentsf.neural.layers import Network
from agentsf.neural.learned import Learned
from agentsf.neural.training import Trainer, TrainingSetup, Weights

log = logging.getLogger(__name__)

S = TypeVar("S", bound=NetworkSettings)

_RECIPE = 1  # raise it when the same settings would train other weights, to retire the cached ones
_CACHED_BYTES = 2e9
_QUICK_STEPS = 1000
_PASSES_WITHOUT_VALIDATION = 30
_WINDOWS_AT_ONCE = 512


class TrainedTool(Method, Generic[S]):
    """A method that trains a network on the history, or loads a checkpoint of one."""

    rows_needed = 4
    name: ClassVar[str]
    long_steps: ClassVar[int]  # the default step limit when every channel is scored

    def __init__(self, options: NeuralOptions | None = None, compute: ComputeOptions | None = None) -> None:
        self.options, self.compute = options or NeuralOptions(), compute or ComputeOptions()
        self.device = pick_device(self.compute.device)
        self._changes = changes_for(self.name, self.options.set)
        self._folders = folders_by_horizon(self.name, self.options.checkpoint)

    @abstractmethod
    def _settle(self, asked: S, data: TrainingData) -> S:
        """Work out the sizes that were left open."""

    @abstractmethod
    def _setup(self, settings: S, data: TrainingData) -> TrainingSetup: ...

    @abstractmethod
    def _rebuild(self, settings: S, horizon: int, weights: Weights) -> Network:
        """A network that these weights fit."""

    def _other_influences(self, settings: S, data: TrainingData) -> Any:
        """What shapes the weights besides the settings and the values."""
        return None

    def _side_inputs(self, settings: S, values: Tensor, places: Sequence[tuple[Series, int]]) -> tuple[Tensor, ...]:
        """The network's further inputs for these scaled (window, channel, row) values."""
        return ()

    def _phase(self) -> str:
        return self.checkpoint.record.best_phase

    @property
    def is_pretrained(self) -> bool:
        return bool(self._folders)

    @property
    def learns_in_fit(self) -> bool:
        return not self.is_pretrained

    def fit(self, history: History) -> None:
        data = TrainingData(history, self.options.train_fraction)
        self._all_channels = history.all_channels
        with self._enough_memory():
            self._given = given = self._load(history.horizon) if self.is_pretrained else None
            self.checkpoint = given.checkpoint if given else self._trained(data)
            self.settings = cast(S, replace(self.checkpoint.settings, **self._forecasting_changes()))
            weights = self.checkpoint.weights[self._phase()]
            self.network = self._rebuild(self.settings, self.checkpoint.horizon, weights)
            self.network.load_state_dict(weights)
            self.network.to(self.device).eval().phase = self._phase()
        self.rows_seen = self.network.input_rows
        self._learned = {series.id: series for series in self.checkpoint.learned}
        self._scalers = {
            part.series.id: (given and given.scaler_for(part.series)) or part.scaler for part in data.parts
        }
        if given:
            given.refuse_leak(history.series)

    def learned_rows(self, series: Series) -> int:
        """How many of the series' first rows training or early stopping saw. Origins below it are in-sample."""
        match = self._given.match(series) if self._given else self._learned.get(series.id)
        return int(np.searchsorted(to_ticks(series.times, elapsed=True), match.last_tick, "right")) if match else 0

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        forecasts = []
        for window, channels in zip(windows, self.predict_channels(windows), strict=True):
            if np.isnan(window.values).all():
                forecasts.append(Forecast(np.zeros(window.horizon), fallback="no known value"))
            elif np.isfinite(channels[0]).all():
                forecasts.append(Forecast(channels[0].copy()))
            else:
                forecasts.append(Forecast.last_value(window, f"{self.name} gave no number"))
        return forecasts

    def predict_channels(self, windows: Sequence[Window]) -> list[Array]:
        """A (channel, step) forecast for each window: the target, then the numeric `past` columns."""
        self._check_horizon(max((window.horizon for window in windows), default=0), self.checkpoint.horizon)
        if self._given:
            self._given.refuse_leak(windows)
        return self._channels(windows)

    def _channels(self, windows: Sequence[Window]) -> list[Array]:
        alike: dict[int, list[int]] = {}
        for index, window in enumerate(windows):
            alike.setdefault(len(columns_of(window, self._all_channels)), []).append(index)
        answers: dict[int, Array] = {}
        with self._enough_memory():
            for indices in alike.values():
                for start in range(0, len(indices), _WINDOWS_AT_ONCE):
                    chosen = indices[start : start + _WINDOWS_AT_ONCE]
                    answers.update(zip(chosen, self._forecast([windows[i] for i in chosen]), strict=True))
        return [answers[index][:, : window.horizon] for index, window in enumerate(windows)]

    def track_record(self, history: History) -> Iterable[tuple[PastWindow, Forecast]]:
        """Windows after the rows that the weights were fitted to. Validation rows only chose among weights."""
        held_out = HELD_OUT if self.checkpoint.record.validation_mse else 0
        recent = recent_past(history.series, history.horizon, share=HELD_OUT)
        ids = {past.window.id for past in recent}
        learned = {series.id: self.learned_rows(series) for series in history.series if series.id in ids}
        unseen = [past for past in recent if past.window.origin >= (1 - held_out) * learned[past.window.id]]
        answers = self._channels([past.window for past in unseen])
        return zip(unseen, (Forecast(channels[0]) for channels in answers), strict=True)

    def findings(self) -> list[Finding]:
        record, conditions = self.checkpoint.record, self.checkpoint.conditions
        training = Training(
            trained_on=conditions["data"],
            steps=record.steps,
            step_limit=conditions["step_limit"],
            seconds=record.seconds,
            device=conditions["device"],
            precision=conditions["precision"],
            stopped_by=record.stopped_by,
            phase=self._phase(),
            best_step=record.best_step,
            validation_mse=record.validation_mse,
            settings=asdict(self.settings),
        )
        return [training, model_used(self.name, self.device, bf16=False)]

    def _uses_bf16(self, settings: S) -> bool:
        return settings.precision == "auto" and bf16_is_native(self.device)

    def _step_limit(self, data: TrainingData, training: Examples, validation: Examples, batch_size: int) -> int:
        if self.options.max_steps:
            return self.options.max_steps
        limit = self.long_steps if data.history.all_channels else _QUICK_STEPS
        if len(validation):
            return limit
        return min(limit, max(_PASSES_WITHOUT_VALIDATION * len(training) // batch_size, 100))

    def _trained(self, data: TrainingData) -> Checkpoint:
        settings = self._settle(cast(S, trained_settings()[self.name](**self._changes)), data)
        parts = [part for part in data.parts if part.training_rows]
        key = digest(
            [_RECIPE, FORMAT, settings.for_training(), self._other_influences(settings, data)],
            [data.horizon, data.history.all_channels, data.has_own_validation, self.options.max_steps],
            [self.compute.seed, self.device.type, self._uses_bf16(settings)],
            [(part.series.id, part.training_rows) for part in parts],
            *(part.table for part in parts),
            *(to_ticks(part.series.times[: part.table.shape[1]], elapsed=True) for part in parts),
        )
        folder = home("trained") / f"{self.name}-{key}"
        if (folder / CARD).exists():
            os.utime(folder)
            try:
                return Checkpoint.load(folder)
            except InputError:
                log.warning("The cached %s model is damaged. Training it again.", self.name)
        setup, bf16 = self._setup(settings, data), self._uses_bf16(settings)
        state_file = folder.with_suffix(".unfinished.safetensors")
        trainer = Trainer(setup, device=self.device, bf16=bf16, seed=self.compute.seed, state_file=state_file)
        trainer.run()
        conditions = {
            "data": data.history.name,
            "train_fraction": data.fraction,
            "training_windows": len(setup.training),
            "validation_windows": len(setup.validation),
            "step_limit": int(sum(phase.steps for phase in setup.phases)),
            "seed": int(self.compute.seed),
            "device": self.device.type,
            "precision": "bf16" if bf16 else "float32",
        }
        checkpoint = Checkpoint(
            tool=self.name,
            horizon=int(data.horizon),
            settings=replace(setup.settings, **self._forecasting_defaults()),
            conditions=conditions,
            record=trainer.record,
            learned=[Learned.of(part) for part in parts],
            weights=trainer.best,
        )
        checkpoint.save(folder)
        state_file.unlink(missing_ok=True)
        prune(folder.parent, _CACHED_BYTES)
        return checkpoint

    def _forecasting_defaults(self) -> dict[str, Any]:
        defaults = trained_settings()[self.name]()
        return {name: value for name, value in asdict(defaults).items() if name not in defaults.for_training()}

    def _forecasting_changes(self) -> dict[str, Any]:
        return {name: self._changes[name] for name in self._forecasting_defaults() if name in self._changes}

    def _load(self, horizon: int) -> Given:
        self._check_horizon(horizon, max(self._folders))
        shortest = min(trained for trained in self._folders if trained >= horizon)
        return Given(self._folders[shortest], self._changes, self._all_channels)

    def _check_horizon(self, wanted: int, trained: int) -> None:
        if wanted > trained:
            raise InputError(
                f"This {self.name} model was trained for a horizon of {trained:,} and cannot forecast "
                f"{wanted:,} rows. Train one with --horizon {wanted}, or ask for {trained:,} or fewer."
            )

    def _forecast(self, windows: Sequence[Window]) -> Array:
        rows, scalers = [], []
        for window in windows:
            table = latest_rows(columns_of(window, self._all_channels), self.network.input_rows)
            scaler = self._scalers.get(window.id)
            if scaler is None or len(scaler.centre) != len(table):
                scaler = Scaler.of(table)
            rows.append(table)
            scalers.append(scaler.completed_from(table))
        scaler = Scaler(np.stack([s.centre for s in scalers]), np.stack([s.spread for s in scalers]))
        tables = np.stack(rows)
        values = torch.from_numpy(scaler.scale(tables))
        inputs = [values, *self._side_inputs(self.settings, values, [(window, window.origin) for window in windows])]
        with torch.no_grad():
            batches = zip(*(part.split(self.settings.batch_size) for part in inputs), strict=True)
            scaled = torch.cat([self.network(*(p.to(self.device) for p in batch)).cpu() for batch in batches])
        last = tables[..., -1:]
        never_moved = (tables == last).all(-1, keepdims=True)
        return np.where(never_moved, last, scaled.numpy() * scaler.spread + scaler.centre)

    def _enough_memory(self) -> AbstractContextManager[None]:
        return within_memory(self.name, "batch (--set batch_size=8)")


def with_defaults(settings: S, **defaults: Any) -> S:
    """Fill in the settings that were left open."""
    return replace(settings, **{k: value for k, value in defaults.items() if getattr(settings, k) is None})
