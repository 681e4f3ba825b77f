"""The one training loop: phases, early stopping, mixed precision, and resuming after a kill."""

import json
import logging
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from agentsf.core.arrays import Integers
from agentsf.core.errors import InputError
from agentsf.core.options.neural_settings import NetworkSettings
from agentsf.core.progress import progress
from agentsf.core.storage import atomic
from agentsf.neural.examples import Examples
from agentsf.neural.layers import Network

log = logging.getLogger(__name__)

Weights = dict[str, Tensor]
_SAVE_AFTER_S = 5.0


@dataclass(frozen=True)
class Phase:
    """A stage of training. Each phase has a fresh optimiser. Only the last one stops early."""

    name: str
    steps: int
    decays: bool = False

    def rate_factor(self, step: int) -> float:
        if not self.decays:
            return 1.0
        rise = max(round(0.002 * self.steps), 1)
        return 0.1 + 0.9 * step / rise if step < rise else (self.steps - step) / (self.steps - rise)


@dataclass(frozen=True, eq=False)
class TrainingSetup:
    """A network, with the examples and phases that it is to be trained on."""

    label: str
    network: Network
    training: Examples
    validation: Examples
    phases: Sequence[Phase]
    settings: NetworkSettings


@dataclass
class TrainingRecord:
    """How training has gone so far."""

    steps: int = 0
    seconds: float = 0.0
    stopped_by: str = ""
    checks_without_gain: int = 0
    best_step: dict[str, int] = field(default_factory=dict)  # by phase
    validation_mse: dict[str, float] = field(default_factory=dict)  # by phase; empty without validation

    @property
    def best_phase(self) -> str:
        scores = self.validation_mse
        return min(scores, key=scores.__getitem__) if scores else list(self.best_step)[-1]


def masked_squares(forecasts: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The sum of squared errors over the labels that are known, and their count."""
    known = ~labels.isnan()
    return ((forecasts - labels.nan_to_num()) * known).square().sum(), known.sum()


class Trainer:
    """Trains one network, and can resume after a kill."""

    def __init__(self, setup: TrainingSetup, *, device: torch.device, bf16: bool, seed: int, state_file: Path) -> None:
        self.setup, self.network = setup, setup.network.to(device)
        self.record = TrainingRecord()
        self.best: dict[str, Weights] = {}
        self._device, self._bf16, self._seed, self._state_file = device, bf16, seed, state_file
        self._parameters = list(self.network.parameters())
        self._last_good = [parameter.detach().clone() for parameter in self._parameters]
        self._optimiser = self._new_optimiser()
        self._order: tuple[int, Integers] | None = None

    def run(self) -> None:
        """Leaves each phase's best weights in `best`."""
        self._resume()
        self._started, self._saved = time.monotonic() - self.record.seconds, time.monotonic()
        record, end = self.record, 0
        for phase in self.setup.phases:
            first, end, self.network.phase = end, end + phase.steps, phase.name
            if record.stopped_by or record.steps >= end:
                continue
            # A bar for each phase, since their steps differ too much in cost to share a time estimate.
            label = f"{self.setup.label} ({phase.name})" if len(self.setup.phases) > 1 else self.setup.label
            with progress(label, end - record.steps) as advance:
                while not record.stopped_by and record.steps < end:
                    self._advance(phase, record.steps - first)
                    advance(1)
        record.stopped_by = record.stopped_by or "the step limit"
        record.seconds = time.monotonic() - self._started
        if not self.best:
            raise InputError(
                f"{self.setup.label} failed: the loss was never a number. Look for extreme values in the data, "
                "or lower the rate with --set learning_rate=0.0001."
            )

    def step(self, rate: float) -> bool:
        """One update. If the loss is not a number it restores the last weights for which it was."""
        network = self.network if self.network.training else self.network.train()
        network.noise.start_step(self.record.steps)
        (values, *side), labels = self._on_device(self.setup.training, self._next_batch())
        values, labels = network.augment(values, labels)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16):
            forecasts = network(values, *side)
        squares, count = masked_squares(forecasts, labels)
        loss = squares / count.clamp_min(1)
        finite = bool(loss.isfinite())
        with torch.no_grad():
            for weights, good in zip(self._parameters, self._last_good, strict=True):
                good.copy_(weights) if finite else weights.copy_(good)
        if finite:
            self._optimiser.param_groups[0]["lr"] = rate
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step()
            self.record.steps += 1
        return finite

    def _advance(self, phase: Phase, step: int) -> None:
        record, settings = self.record, self.setup.settings
        assert settings.validate_every
        if step == 0:
            self._optimiser, record.checks_without_gain = self._new_optimiser(), 0
        if not self.step(settings.learning_rate * phase.rate_factor(step)):
            record.stopped_by = "a loss that was not a number"
            log.warning("The loss was not a number at step %d. Keeping the last good weights.", record.steps + 1)
            if step:
                self._check(phase)
        elif (step + 1) % settings.validate_every == 0 or step + 1 == phase.steps:
            self._check(phase)
            if phase is self.setup.phases[-1] and record.checks_without_gain >= settings.patience:
                record.stopped_by = "early stopping"
            if time.monotonic() - self._saved >= _SAVE_AFTER_S:
                self._save()

    def _check(self, phase: Phase) -> None:
        """Keep the weights if they are the phase's best. Without validation, the latest are."""
        record = self.record
        if not all(parameter.isfinite().all() for parameter in self._parameters):
            return
        if len(self.setup.validation):
            score = self._validate()
            log.debug("Step %d (%s): validation MSE %.4f", record.steps, phase.name, score)
            if not score < record.validation_mse.get(phase.name, math.inf):
                record.checks_without_gain += 1
                return
            record.validation_mse[phase.name], record.checks_without_gain = score, 0
        record.best_step[phase.name] = record.steps
        self.best[phase.name] = {name: w.to("cpu", copy=True) for name, w in self.network.state_dict().items()}

    @torch.no_grad()
    def _validate(self) -> float:
        self.network.eval()
        size, total, known = self.setup.settings.batch_size, 0.0, 0
        for start in range(0, len(self.setup.validation), size):
            inputs, labels = self._on_device(self.setup.validation, slice(start, start + size))
            squares, count = masked_squares(self.network(*inputs)[:, : labels.shape[1]], labels)
            total, known = total + float(squares), known + int(count)
        return total / known

    def _on_device(self, examples: Examples, chosen: Integers | slice) -> tuple[list[Tensor], Tensor]:
        inputs, labels = examples.batch(chosen)
        return [part.to(self._device) for part in inputs], labels.to(self._device)

    def _next_batch(self) -> Integers:
        windows = len(self.setup.training)
        size = min(self.setup.settings.batch_size, windows)
        epoch, place = divmod(self.record.steps, windows // size)
        if self._order is None or self._order[0] != epoch:
            self._order = epoch, np.random.default_rng([self._seed, epoch, 1]).permutation(windows)
        return self._order[1][place * size : (place + 1) * size]

    def _new_optimiser(self) -> torch.optim.Adam:
        return torch.optim.Adam(self._parameters, fused=True)

    def _save(self) -> None:
        self._saved = time.monotonic()
        self.record.seconds = self._saved - self._started
        groups = {
            "now": self.network.state_dict(),
            **{f"best {phase}": weights for phase, weights in self.best.items()},
            **{f"adam {index}": state for index, state in self._optimiser.state_dict()["state"].items()},
        }
        with atomic(self._state_file) as draft:
            save_file(flatten(groups), draft, metadata={"record": json.dumps(asdict(self.record))})

    def _resume(self) -> None:
        if not self._state_file.exists():
            return
        try:
            with safe_open(self._state_file, "pt") as stored:
                record = TrainingRecord(**json.loads(stored.metadata()["record"]))
                groups = grouped({name: stored.get_tensor(name).clone() for name in stored.keys()})  # noqa: SIM118
        except (SafetensorError, ValueError):
            log.warning("The saved state of an interrupted training is damaged. Starting again.")
            return
        self.record = record
        self.network.load_state_dict(groups["now"])
        self._last_good = [parameter.detach().clone() for parameter in self._parameters]
        self.best = {phase: groups[f"best {phase}"] for phase in record.best_step}
        moments = {int(name.split()[1]): state for name, state in groups.items() if name.startswith("adam ")}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        log.info("%s resumes after step %d.", self.setup.label, record.steps)


def flatten(groups: Mapping[str, Mapping[str, Tensor]]) -> Weights:
    """A safetensors file holds one flat table of names."""
    return {f"{group}/{name}": w.cpu().contiguous() for group, part in groups.items() for name, w in part.items()}


def grouped(tensors: Mapping[str, Tensor]) -> dict[str, Weights]:
    groups: dict[str, Weights] = {}
    for key, tensor in tensors.items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = tensor
    return groups
