"""Which method runs the model that --base-model names, and with which weights."""

import json
from pathlib import Path
from typing import Any

from agentsf.core.errors import InputError
from agentsf.core.method_table import METHODS, methods_where
from agentsf.core.pretrained import load_pretrained

_BY_ARCHITECTURE = {spec.architecture: name for name, spec in methods_where(lambda spec: spec.architecture).items()}
_NAMES = ", ".join(_BY_ARCHITECTURE.values())


def method_for(base_model: str) -> str:
    """The method that runs a method's name, a hub name or a folder. It reads only the model's `config.json`."""
    if base_model.lower() in _BY_ARCHITECTURE.values():
        return base_model.lower()
    if not Path(base_model).is_dir() and (base_model.count("/") != 1 or base_model.startswith((".", "/"))):
        raise InputError(f"--base-model {base_model} is not a folder, a hub name (OWNER/MODEL) or one of {_NAMES}.")
    architecture = load_pretrained(_architecture, base_model)
    if architecture not in _BY_ARCHITECTURE:
        raise InputError(f"--base-model {base_model} is a {architecture}. Name a model of one of these: {_NAMES}.")
    return _BY_ARCHITECTURE[architecture]


def weights_for(method: str, base_model: str | None) -> str | None:
    """The base model, if it is a hub name or a folder of the kind that this method runs."""
    return base_model if base_model and base_model.lower() not in METHODS and method_for(base_model) == method else None


def _architecture(name: str, **where: Any) -> str:
    from huggingface_hub import hf_hub_download

    file = Path(name, "config.json")
    if not Path(name).is_dir():
        file = Path(hf_hub_download(name, file.name, **where))
    return (json.loads(file.read_bytes()).get("architectures") or ["model of no stated kind"])[0]
