"""Reads --config: a TOML file of one command's options, by their names."""

import tomllib
from collections.abc import Collection
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from agentsf.core.errors import InputError
from agentsf.core.options.base import held_type
from agentsf.core.options.settings import EvaluateOptions, ForecastOptions, OptimizeOptions
from agentsf.core.paths import user_path
from agentsf.core.wording import did_you_mean

_ONE_PATH = ("actuals", "out", "report", "future", "save_notes", "templates")
_PATHS = (*_ONE_PATH, "file", "dataset", "notes", "prompt", "checkpoint")
_KINDS = {"method": str} | {
    spec.name: held_type(spec)
    for group in (*ForecastOptions.mro(), *EvaluateOptions.mro(), *OptimizeOptions.mro())
    if is_dataclass(group)
    for spec in fields(group)
}


def read_config(file: str | Path, command: str, names: Collection[str]) -> dict[str, Any]:
    """Keyed as keywords are. Its paths are relative to its own folder."""
    path = user_path(file)
    try:
        given = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check --config.") from None
    except ValueError as error:
        raise InputError(
            f"{path} is not TOML in UTF-8: {error}. Write lines such as horizon = 14, with text and paths in "
            "'single quotes'."
        ) from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Give each option a value or a plain list.") from None
    options: dict[str, Any] = {}
    for key, value in given.items():
        name = key.lstrip("-").replace("-", "_")
        if name not in names or name == "config":
            choices = (known_name.replace("_", "-") for known_name in names if known_name != "config")
            raise InputError(f"{path}: {command} has no option {key!r}.{did_you_mean(key, choices)}")
        if name in options:
            raise InputError(f"{path} gives {key!r} twice. Keep one.")
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
        if any(isinstance(item, list | dict) for item in items):
            raise InputError(f"{path}: {key!r} is nested too deeply. Give it a value or a plain list.")
        if name in _ONE_PATH and not isinstance(value, str):
            raise InputError(f"{path}: {key!r} takes one path, in 'single quotes'.")
        options[name] = _beside(path.parent, name, value) if name in _PATHS else _as_typed(name, value)
    return options


def _as_typed(name: str, value: Any) -> Any:
    """An option that takes text gets text, as on the command line, so that `sheet = 2024` names a sheet."""
    texts = list(map(str, value if isinstance(value, list) else [value]))
    if _KINDS.get(name) is str:
        return ",".join(texts)
    if _KINDS.get(name) == tuple[str, ...]:
        return texts if isinstance(value, list) else texts[0]
    return value


def _beside(folder: Path, name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_beside(folder, name, item) for item in value]
    place = folder / user_path(text := str(value))
    if name in ("checkpoint", "dataset") and "," in text and not place.exists():
        return _beside(folder, name, [part.strip() for part in text.split(",")])
    is_a_name = name in ("file", "dataset") and not (place.suffix or place.exists())  # as of one of our datasets
    return text if text == "-" or is_a_name else str(place)
