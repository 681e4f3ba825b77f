"""Reads --config: a TOML file of one command's options, by their names."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from agentsf.core.errors import InputError
from agentsf.core.wording import did_you_mean

_PATHS = (
    "file",
    "dataset",
    "actuals",
    "out",
    "report",
    "notes",
    "future",
    "save_notes",
    "prompt",
    "templates",
    "checkpoint",
)


def read_config(file: str | Path, command: str, names: Collection[str]) -> dict[str, Any]:
    """Keyed as keywords are. Its paths are relative to its own folder."""
    path = Path(file).expanduser()
    try:
        given = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check --config.") from None
    except ValueError as error:
        raise InputError(
            f"{path} is not TOML in UTF-8: {error}. Write lines such as horizon = 14, with text and paths in "
            "'single quotes'."
        ) from None
    options: dict[str, Any] = {}
    for key, value in given.items():
        name = key.lstrip("-").replace("-", "_")
        if name not in names or name == "config":
            choices = (known_name.replace("_", "-") for known_name in names if known_name != "config")
            raise InputError(f"{path}: {command} has no option {key!r}.{did_you_mean(key, choices)}")
        if name in options:
            raise InputError(f"{path} gives {key!r} twice. Keep one.")
        options[name] = _beside(path.parent, name, value) if name in _PATHS else value
    return options


def _beside(folder: Path, name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_beside(folder, name, item) for item in value]
    place = folder / Path(text := str(value)).expanduser()
    if name in ("checkpoint", "dataset") and "," in text and not place.exists():
        return _beside(folder, name, [part.strip() for part in text.split(",")])
    is_a_name = name in ("file", "dataset") and not (place.suffix or place.exists())  # as of one of our datasets
    return text if text == "-" or is_a_name else str(place)
