"""The sizes and switches that `--set` reaches. None is worked out from the data."""

import math
from collections.abc import Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any, Literal, get_args, get_origin

from agentsf.core.errors import InputError, unknown_name
from agentsf.core.options.base import members

_SWITCH = {"on": True, "off": False, "true": True, "false": False}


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


TOOLS: dict[str, type[NetworkSettings]] = {"ictsp": IctspSettings, "timefk": TimefkSettings}


def changes_for(tool: str, assignments: Sequence[str]) -> dict[str, Any]:
    """What `--set` asks of one tool. `layers=2` is for every tool that has layers, `ictsp.layers=2` for one."""
    known = {owner: {spec.name: spec for spec in fields(kind)} for owner, kind in TOOLS.items()}
    shared: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in str(assignment).partition("="))
        if not equals or not text:
            raise InputError(f"--set takes NAME=VALUE pairs, such as layers=2, not {assignment!r}.")
        prefix, _, name = key.lower().replace("-", "_").rpartition(".")
        if prefix and prefix not in TOOLS:
            raise unknown_name("--set tool", prefix, TOOLS)
        owners = [prefix] if prefix else list(TOOLS)
        names = sorted({name for owner in owners for name in known[owner]})
        if name not in names:
            raise unknown_name("--set name", name, names)
        if tool in owners and name in known[tool]:
            (own if prefix else shared)[name] = _read(known[tool][name], text)
    return shared | own


def _read(spec: Field[Any], text: str) -> Any:
    kind = members(spec.type)[0]
    if get_origin(kind) is Literal:
        if text.lower() not in get_args(kind):
            raise unknown_name(f"--set {spec.name} value", text, get_args(kind))
        return text.lower()
    if kind is bool:
        if text.lower() not in _SWITCH:
            raise InputError(f"--set {spec.name} takes on or off, not {text!r}.")
        return _SWITCH[text.lower()]
    if kind is str:
        return text
    least, below = spec.metadata["least"], spec.metadata["below"]
    try:
        number = kind(text)
    except ValueError:
        number = math.nan
    if not least <= number < below:
        wanted = "a whole number" if kind is int else "a number"
        bounds = f"of {least:g} or more" + (f" and below {below:g}" if below < math.inf else "")
        raise InputError(f"--set {spec.name} takes {wanted} {bounds}, not {text!r}.")
    return number
