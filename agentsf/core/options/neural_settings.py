"""The sizes and switches that `--set` reaches. None is worked out from the data."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, Literal


def _number(default: Any, least: float, below: float = math.inf) -> Any:
    return field(default=default, metadata={"least": least, "below": below})


def _when_forecasting(default: Any) -> Any:
    return field(default=default, metadata={"trains": False})


@dataclass(frozen=True, kw_only=True)
class NetworkSettings:
    """The sizes and switches that every trained tool has."""

    lookback: int | None = _number(None, 4)
    layers: int | None = _number(None, 1)
    width: int | None = _number(None, 2)
    heads: int | None = _number(None, 1)
    feed_forward: int | None = _number(None, 1)
    dropout: float | None = _number(None, 0, below=1)
    batch_size: int = _number(32, 1)
    validate_every: int | None = _number(None, 1)
    validation_windows: int = _number(600, 1)
    precision: Literal["auto", "float32"] = "auto"
    learning_rate: float = _number(5e-4, 0)
    patience: int = _number(30, 1)

    def for_training(self) -> dict[str, Any]:
        """Those that shape the weights."""
        return {s.name: getattr(self, s.name) for s in fields(self) if s.metadata.get("trains", True)}


@dataclass(frozen=True, kw_only=True)
class IctspSettings(NetworkSettings):
    """ICTSP's sizes and switches."""

    layout: Literal["ictsp", "series", "temporal"] = "ictsp"
    input_rows: int | None = _number(None, 8)
    example_step: int | None = _number(None, 1)
    retrieval: bool = True
    warmup_steps: int | None = _number(None, 0)
    channel_drop: bool = True
    channel_shuffle: bool | None = None
    channels_alone: bool = False
    phase: Literal["best", "linear", "encoder"] = _when_forecasting("best")
    shuffle_futures: bool = _when_forecasting(False)


@dataclass(frozen=True, kw_only=True)
class TimefkSettings(NetworkSettings):
    """TimeFK's sizes and switches."""

    learning_rate: float = _number(1e-4, 0)
    patience: int = _number(3, 1)
    decoder_layers: int = _number(1, 1)
    text_layers: int = _number(2, 1)
    patching: bool = True
    fuzzy: bool = True
    text: bool = True
    statistical: Literal["trend", "values", "mean", "length", "off"] = "trend"
    background: Literal["plain", "paraphrase", "terse", "formal", "off"] = "plain"
    backbone: str = "openai-community/gpt2"
    backbone_depth: int = _number(4, 0)
    stride: int | None = _number(None, 1)
