"""What the adapters share: loading, scaling, batches, and the way from a model's quantiles to a forecast."""

import threading
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
import torch

from agentsf.core.arrays import Array
from agentsf.core.devices import model_used, pick_device, within_memory
from agentsf.core.findings import Columns, Finding
from agentsf.core.method import CHRONOS_ROWS, Forecast, History, Method
from agentsf.core.method_table import METHODS
from agentsf.core.options.compute import ComputeOptions
from agentsf.core.pretrained import file_stamps, load_pretrained, quiet_transformers
from agentsf.core.progress import progress
from agentsf.core.quantiles import LEVELS, at_levels
from agentsf.core.series import Window
from agentsf.neural.chronos.inputs import covariate_rows, standardised
from agentsf.neural.chronos.tool import mean_of
from agentsf.neural.pretrained.choice import weights_for

_BATCH_ROWS = {"cpu": 16_384, "cuda": 262_144}
_LENGTH_STEP = 32  # windows whose lengths round up to one multiple of this share a batch

_loading = threading.Lock()


@dataclass(frozen=True, eq=False)
class Scaled:
    """A window in units that float32 holds well."""

    values: Array  # NaN where unknown
    columns: Mapping[str, Array]  # those known in advance, over the same rows and the horizon
    centre: float
    scale: float


class PretrainedModel(Method):
    """A pretrained model as a method. A subclass loads it and asks it for a batch's quantiles."""

    name: ClassVar[str]  # in the table of methods
    default_model: ClassVar[str]
    reads_gaps: ClassVar[bool] = True
    rows_seen = CHRONOS_ROWS
    learns_in_fit = False

    def __init__(self, compute: ComputeOptions | None = None, base_model: str | None = None) -> None:
        self._device = pick_device((compute or ComputeOptions()).device)
        self._model = weights_for(self.name, base_model) or self.default_model
        self._reads_columns = METHODS[self.name].reads("known", with_llm=False)
        self._columns: dict[str, bool] = {}
        self._has_run = False

    @staticmethod
    @abstractmethod
    def load(name: str, device: torch.device, **where: Any) -> Any: ...

    @abstractmethod
    def quantiles(self, model: Any, batch: Sequence[Scaled], horizon: int) -> tuple[Sequence[float], torch.Tensor]:
        """The model's own levels, and its (window, level, step) quantiles. No window may affect another's."""

    def fit(self, history: History) -> None:
        self._columns = {}

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        with _loading:
            model = _load(type(self), self._model, self._device, tuple(file_stamps(self._model)))
        self._has_run = True
        found: dict[int, Array] = {}
        alike = defaultdict(list)
        for place, window in enumerate(windows):
            if scaled := self._scaled(window):
                length = len(scaled.values) + -len(scaled.values) % _LENGTH_STEP
                alike[length, window.horizon, tuple(scaled.columns)].append((place, scaled))
            else:
                found[place] = np.full((len(LEVELS), window.horizon), window.filled[-1])

        with progress(self.name, len(windows) - len(found)) as advance, within_memory(self._model):
            for (length, horizon, columns), group in alike.items():
                size = max(1, _BATCH_ROWS[self._device.type] // (length * (1 + len(columns))))
                for start in range(0, len(group), size):
                    places, batch = zip(*group[start : start + size], strict=True)
                    with torch.inference_mode():
                        levels, answers = self.quantiles(model, batch, horizon)
                    in_order = np.sort(answers.cpu().double().numpy(), axis=1)
                    for place, scaled, answer in zip(places, batch, at_levels(in_order, LEVELS, levels), strict=True):
                        found[place] = scaled.centre + scaled.scale * answer
                    advance(len(batch))
        return [
            Forecast(mean_of(found[place], window.filled[-CHRONOS_ROWS:]), found[place])
            for place, window in enumerate(windows)
        ]

    def findings(self) -> list[Finding]:
        ran = [model_used(self._model, self._device, bf16=False)] if self._has_run else []
        return [Columns(dict(self._columns), "known" if self._reads_columns else ""), *ran]

    def _scaled(self, window: Window) -> Scaled | None:
        """None if the window is flat."""
        context = (window.values if self.reads_gaps else window.filled)[-CHRONOS_ROWS:]
        values, centre, scale = standardised(context, len(context))
        if not scale:
            return None
        columns = covariate_rows(window, sorted(window.known), values) if self._reads_columns else {}
        for name in [*window.known, *window.past]:
            self._columns[name] = self._columns.get(name, False) or name in columns
        if np.nanmin(context) == 0:  # Chronos-3 treats such a series as counts, so zero must stay zero
            values, centre = context / scale, 0.0
        return Scaled(values, columns, centre, scale)


@lru_cache(maxsize=3)
def _load(adapter: type[PretrainedModel], name: str, device: torch.device, _stamps: object) -> Any:
    with quiet_transformers():
        return load_pretrained(
            lambda name, **where: adapter.load(name, device, **where),
            name,
            remedy="Or give --base-model a folder that holds the model.",
        )
