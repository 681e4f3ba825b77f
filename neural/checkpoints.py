"""A trained model on disk: `checkpoint.json` and one safetensors file. Nothing is pickled."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from agentsf.core.errors import InputError
from agentsf.core.method_table import trained_settings
from agentsf.core.options.neural_settings import NetworkSettings
from agentsf.core.storage import atomic, digest
from agentsf.neural.examples import Scaler
from agentsf.neural.learned import Learned
from agentsf.neural.training import TrainingRecord, Weights, flatten, grouped

FORMAT = 2
CARD = "checkpoint.json"
_ROW_FIELDS = ("id", "rows", "last_time", "last_tick", "training_rows", "training_digest")


@dataclass(frozen=True, eq=False, kw_only=True)
class Checkpoint:
    """A trained model: its weights, its settings, and the rows that it learned from."""

    tool: str
    horizon: int
    settings: NetworkSettings
    conditions: Mapping[str, Any]  # the data's name, the seed, the limits, the device and the precision
    record: TrainingRecord
    learned: Sequence[Learned]
    weights: Mapping[str, Weights]  # the best of each phase

    def save(self, folder: Path) -> None:
        """The weights are named by their hash and go first, so a kill leaves any earlier checkpoint whole."""
        rows = {
            f"series {index}": {
                "marks": torch.tensor(series.marks),
                "centre": torch.tensor(series.scaler.centre),
                "spread": torch.tensor(series.scaler.spread),
            }
            for index, series in enumerate(self.learned)
        }
        content = save(flatten({**self.weights, **rows}))
        card = {
            "format": FORMAT,
            "tool": self.tool,
            "horizon": self.horizon,
            "phase": self.record.best_phase,
            "settings": asdict(self.settings),
            "conditions": self.conditions,
            "training": asdict(self.record),
            "learned_from": [{name: getattr(series, name) for name in _ROW_FIELDS} for series in self.learned],
            "weights_sha256": hashlib.sha256(content).hexdigest(),
        }
        earlier = _earlier_weights(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with atomic(_weights_file(folder, card)) as draft:
            draft.write_bytes(content)
        with atomic(folder / CARD) as draft:
            draft.write_text(json.dumps(card | {"digest": digest(card)}, indent=2, default=int), "utf-8")
        if earlier and earlier != _weights_file(folder, card):
            earlier.unlink(missing_ok=True)

    @classmethod
    def load(cls, folder: Path) -> Checkpoint:
        card = read_card(folder)
        path = _weights_file(folder, card)
        try:
            content = path.read_bytes()
            if hashlib.sha256(content).hexdigest() != card["weights_sha256"]:
                raise _damaged(folder, f"{path.name} is not the file that was saved")
            groups = grouped(load(content))
        except (OSError, SafetensorError):
            raise _damaged(folder, f"{path.name} is missing or cannot be read") from None
        learned = []
        for index, rows in enumerate(card["learned_from"]):
            arrays = {name: np.array(tensor.numpy()) for name, tensor in groups.pop(f"series {index}").items()}
            learned.append(Learned(**rows, marks=arrays.pop("marks"), scaler=Scaler(**arrays)))
        return cls(
            tool=card["tool"],
            horizon=card["horizon"],
            settings=trained_settings()[card["tool"]](**card["settings"]),
            conditions=card["conditions"],
            record=TrainingRecord(**card["training"]),
            learned=learned,
            weights=groups,
        )


def read_card(folder: Path) -> dict[str, Any]:
    if not (folder / CARD).is_file():
        raise InputError(f"{folder} holds no {CARD}. Give --checkpoint a folder that `agentsf train` wrote.")
    try:
        card = json.loads((folder / CARD).read_bytes())
        newer, expected = card["format"] > FORMAT, card.pop("digest", None)
    except (OSError, ValueError, KeyError, TypeError):
        raise _damaged(folder, f"{CARD} cannot be read") from None
    if newer:
        raise InputError(f"The checkpoint in {folder} was written by a newer agentsf. Upgrade to use it.")
    if digest(card) != expected:
        raise _damaged(folder, f"{CARD} has changed since it was saved")
    return card


def _weights_file(folder: Path, card: Mapping[str, Any]) -> Path:
    return folder / f"weights-{card['weights_sha256'][:8]}.safetensors"


def _earlier_weights(folder: Path) -> Path | None:
    try:
        return _weights_file(folder, read_card(folder))
    except InputError:
        return None


def _damaged(folder: Path, fault: str) -> InputError:
    return InputError(f"The checkpoint in {folder} is damaged: {fault}. Copy it again, or train it again.")
