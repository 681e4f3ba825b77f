"""Chronos-2 as a method: windows in, batches through the network, quantiles out."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from agentsf.core.arrays import Array, round_up
from agentsf.core.devices import pick_device, within_memory
from agentsf.core.findings import Columns, Finding, ModelUsed
from agentsf.core.lanes import in_lanes, lane_count
from agentsf.core.linear import Precision, fastest_precision
from agentsf.core.method import CHRONOS_ROWS, Forecast, History, Method
from agentsf.core.options.compute import ComputeOptions
from agentsf.core.pretrained import load_pretrained
from agentsf.core.progress import Advance, progress
from agentsf.core.quantiles import LEVELS, MEAN_WEIGHTS, MEDIAN
from agentsf.core.series import Window
from agentsf.core.storage import digest
from agentsf.neural.chronos import answers
from agentsf.neural.chronos.inputs import covariate_rows, standardised
from agentsf.neural.chronos.network import ChronosNetwork, has_fast_path
from agentsf.neural.chronos.stock import StockNetwork
from agentsf.neural.pretrained.choice import weights_for

MODEL = "amazon/chronos-2"
Network = ChronosNetwork | StockNetwork

# On a CPU, a batch whose activations stay in cache is the fastest.
_BATCH_TOKENS = {"cpu": 1100, "cuda": 32768}
# Windows are prepared this many at a time, so memory does not grow with their number.
_WINDOWS_AT_ONCE = 1024
_TAIL = np.log(5) / np.log(2)  # from 95% to 99% in an exponential tail, over the reach from 90% to 95%

_loading = threading.Lock()


class _Input(NamedTuple):
    rows: np.ndarray  # (member, row), in whole patches
    horizon: int  # how many of the rows are to come
    targets: int  # how many of the members are forecast


class Chronos2(Method):
    """Chronos-2 as a method. Reads the columns known in advance, and with `past_covariates` the other columns too.

    Those are left out by default, since alone they made its forecasts worse.
    With `remember`, an input that it has met lately is answered from disk.
    """

    rows_seen = CHRONOS_ROWS
    learns_in_fit = False

    def __init__(
        self,
        compute: ComputeOptions | None = None,
        base_model: str | None = None,
        *,
        past_covariates: bool = False,
        remember: bool = False,
    ) -> None:
        self._device = pick_device((compute or ComputeOptions()).device)
        self._model = weights_for("chronos-2", base_model)
        self._past_covariates, self._remember = past_covariates, remember
        self._columns: dict[str, bool] = {}  # whether any window's forecast read it
        self._ran_in: Precision | None = None

    def fit(self, history: History) -> None:
        self._columns = {}

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        return [made for [made] in self.predict_groups([[window] for window in windows])]

    def predict_groups(self, groups: Sequence[Sequence[Window]]) -> list[list[Forecast]]:
        """The members of a group attend to one another, in place of their other columns."""
        forecasts: list[list[Forecast]] = []
        with progress("Chronos-2", len(groups)) as advance:
            for start in range(0, len(groups), _WINDOWS_AT_ONCE):
                chunk = groups[start : start + _WINDOWS_AT_ONCE]
                done = dict(self._quantiles(chunk, advance))
                forecasts += (
                    [_forecast(window, done[place, window]) for window in group] for place, group in enumerate(chunk)
                )
        return forecasts

    def findings(self) -> list[Finding]:
        columns = Columns(dict(self._columns), "all" if self._past_covariates else "known")
        name = self._model or _model_name()
        ran = [ModelUsed(name, self._device.type, self._ran_in)] if self._ran_in else []
        return [columns, *ran]

    def _quantiles(
        self, groups: Sequence[Sequence[Window]], advance: Advance
    ) -> Iterator[tuple[tuple[int, Window], Array]]:
        """By each group's place and member."""
        network = _network(self._device, self._model)
        self._ran_in = network.precision
        inputs, scalings = [], []
        for place, group in enumerate(groups):
            members, scaled = [], []
            for window in group:
                context = window.values[-min(CHRONOS_ROWS, network.longest_context) :]
                target, centre, scale = standardised(context, len(context))
                if scale:
                    members.append(self._rows(window, target)[: None if len(group) == 1 else 1])
                    scaled.append((place, window, centre, scale))
                else:
                    yield (place, window), np.full((len(LEVELS), window.horizon), window.filled[-1])
            if members:
                inputs.append(_in_patches(members, group[0].horizon, network.patch))
                scalings.append(scaled)
        advance(len(groups) - len(inputs))
        for scaled, answer in zip(scalings, self._answers(network, inputs, advance), strict=True):
            for (place, window, centre, scale), own in zip(scaled, np.hsplit(answer, len(scaled)), strict=True):
                yield (place, window), centre + scale * own[:, : window.horizon]

    def _answers(self, network: Network, inputs: Sequence[_Input], advance: Advance) -> list[Array]:
        """(level, step), with the steps of an input's targets end to end."""
        keys = [digest(network.identity, rows.horizon, rows.rows, *range(1, rows.targets)) for rows in inputs]
        known = answers.recall(keys) if self._remember else {}
        # Made at once: a small array kept from each batch would pin megabytes of heap.
        found = [
            known.get(key, np.empty((len(LEVELS), rows.horizon * rows.targets)))
            for key, rows in zip(keys, inputs, strict=True)
        ]
        missing = {index: inputs[index] for index, key in enumerate(keys) if key not in known}
        advance(len(keys) - len(missing))

        def answer(batch: list[int]) -> int:
            rows, (_, horizon, targets) = np.stack([inputs[index].rows for index in batch]), inputs[batch[0]]
            each = np.split(_roll_forward(network, rows, horizon, targets), len(batch))
            for index, quantiles in zip(batch, each, strict=True):
                found[index][:] = np.hstack(list(quantiles))
            return len(batch)

        batches = _batches(missing, _BATCH_TOKENS[self._device.type] * network.patch, lane_count(self._device))
        with within_memory("Chronos-2"):
            for count in in_lanes(answer, batches, self._device):
                advance(count)
        if self._remember and missing:
            answers.keep({keys[index]: found[index] for index in missing})
        return found

    def _rows(self, window: Window, target: Array) -> Array:
        names = [*window.known, *(window.past if self._past_covariates else ())]
        covariates = covariate_rows(window, sorted(names), target)
        for name in [*window.known, *window.past]:
            self._columns[name] = self._columns.get(name, False) or name in covariates
        return np.stack([np.concatenate([target, np.full(window.horizon, np.nan)]), *covariates.values()])


def _forecast(window: Window, quantiles: Array) -> Forecast:
    return Forecast(mean_of(quantiles, window.filled[-CHRONOS_ROWS:]), quantiles)


def _in_patches(members: Sequence[Array], horizon: int, patch: int) -> _Input:
    """Each target's rows, padded so that all their contexts end together, on a patch's edge."""
    width, after = round_up(max(rows.shape[1] for rows in members) - horizon, patch) + horizon, -horizon % patch
    padded = [np.pad(rows, ((0, 0), (width - rows.shape[1], after)), constant_values=np.nan) for rows in members]
    return _Input(np.concatenate(padded).astype(np.float32), horizon + after, len(members))


def mean_of(quantiles: Array, seen: Array) -> Array:
    """Outside the range seen so far, the outermost quantiles count for no more than an exponential tail's."""
    tamed, (lowest, highest) = quantiles.copy(), _reach(seen)
    tamed[0] = np.maximum(tamed[0], np.minimum(tamed[1] - _TAIL * (tamed[2] - tamed[1]), lowest))
    tamed[-1] = np.minimum(tamed[-1], np.maximum(tamed[-2] + _TAIL * (tamed[-2] - tamed[-3]), highest))
    return tamed[MEDIAN] + MEAN_WEIGHTS @ (tamed - tamed[MEDIAN])


def _reach(seen: Array) -> tuple[float, float]:
    """The range of the values, less one at either end that lies further out than three times that of the rest."""
    if len(seen) < 4:
        return seen.min(), seen.max()
    lowest, low, high, highest = np.partition(seen, [0, 1, -2, -1])[[0, 1, -2, -1]]
    far = 3 * (high - low)
    return low if low - lowest > far else lowest, high if highest - high > far else highest


def _batches(inputs: Mapping[int, _Input], most_values: int, lanes: int) -> list[list[int]]:
    """Only inputs of one shape share a batch, so none is padded. The largest go first, so lanes finish together."""
    alike = defaultdict(list)
    for index, rows in inputs.items():
        alike[rows.rows.shape, rows.horizon, rows.targets].append(index)
    most_values = min(most_values, sum(rows.rows.size for rows in inputs.values()) // lanes)
    batches = []
    for group in alike.values():
        size = max(1, most_values // inputs[group[0]].rows.size)
        batches += [group[start : start + size] for start in range(0, len(group), size)]
    return sorted(batches, key=lambda batch: -len(batch) * inputs[batch[0]].rows.size)


def _roll_forward(network: Network, rows: np.ndarray, horizon: int, targets: int) -> Array:
    """Past the model's longest horizon, each stretch continues from the median of the one before.

    The model takes that median for fact, so intervals are held at least as wide as they had become.
    """
    context = rows.shape[-1] - horizon
    stretches: list[Array] = []
    for start in range(0, horizon, network.longest_horizon):
        steps = min(network.longest_horizon, horizon - start)
        seen = rows[..., start : context + start + steps]
        quantiles = np.sort(network(torch.from_numpy(seen), steps, targets).numpy(), axis=1)
        median = quantiles[:, MEDIAN, None]
        if stretches:
            before = (stretches[-1] - stretches[-1][:, MEDIAN, None])[..., -8 * network.patch :]
            reached = before.mean(axis=-1, keepdims=True)
            quantiles = median + np.where(abs(quantiles - median) > abs(reached), quantiles - median, reached)
        seen[:, :targets, -steps:] = median.reshape(len(rows), targets, steps)
        stretches.append(quantiles)
    return np.concatenate(stretches, axis=-1)


def _model_name() -> str:
    return os.environ.get("AGENTSF_CHRONOS") or MODEL


def _network(device: torch.device, model: str | None = None) -> Network:
    with _loading:
        return _load(model or _model_name(), device, fastest_precision(device, many_rows=True))


@cache
def _load(name: str, device: torch.device, precision: Precision) -> Network:
    def load(name: str, **where: Any) -> Network:
        from huggingface_hub import snapshot_download

        if not (folder := Path(name)).is_dir():
            folder = Path(snapshot_download(name, allow_patterns=["config.json", "model.safetensors"], **where))
        return ChronosNetwork(folder, device, precision) if has_fast_path(folder) else StockNetwork(folder, device)

    return load_pretrained(load, name, remedy="Or set AGENTSF_CHRONOS to a folder that holds the model.")
