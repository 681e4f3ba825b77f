"""What `run.json` says of a run: enough to repeat it, and no secret."""

import os
import platform
import shlex
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pyarrow

from agentsf.core.method import Method
from agentsf.core.options.base import flag
from agentsf.core.options.reading import ArrowTable
from agentsf.core.series import Panel
from agentsf.core.storage import digest
from agentsf.engine.entries import Entry
from agentsf.evals.evaluation import Evaluation
from agentsf.evals.sources import data_hash
from agentsf.graphs.resources import Resources
from agentsf.llm.usage import Usage

_LIBRARIES = ("agentsf", "numpy", "pandas", "torch", "transformers", "langgraph", "chromadb", "statsforecast")
# By name, so that no key can be among them. The data's folder is left out, as the data's hash says more.
_ENVIRONMENT = ("AGENTSF_BF16", "AGENTSF_CHRONOS")
_INPUTS = ("notes", "prompt", "templates", "checkpoint")


def run_facts(
    command: Sequence[str],
    options: Mapping[str, Any],
    entries: Sequence[Entry],
    panels: Sequence[Panel],
    shared: Resources,
) -> dict[str, Any]:
    facts = opening_facts(command, options, entries)
    return facts | _influence_facts(facts["llms"], shared) | {"datasets": list(map(_panel_facts, panels))}


def opening_facts(command: Sequence[str], options: Mapping[str, Any], entries: Sequence[Entry]) -> dict[str, Any]:
    shown = {name: _shown(name, value) for name, value in options.items() if value is not None}
    words = ["agentsf", *command]
    for name, value in shown.items():
        if name in ("note", "notes") and isinstance(value, list):
            words += [word for text in value for word in (flag(name), text)]
            continue
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        words += [text] if name == "file" else [flag(name)] if value is True else [flag(name), text]
    environment = _environment(llm_from_it="llm" not in shown and any(entry.llm for entry in entries))
    return {
        "command": command[0],
        "methods": list(dict.fromkeys(entry.label for entry in entries)),
        "llms": list(dict.fromkeys(entry.llm for entry in entries if entry.llm)),
        "options": shown,
        "environment": environment,
        "repeat": "".join(f"{name}={shlex.quote(value)} " for name, value in environment.items()) + shlex.join(words),
        "folder": str(Path.cwd()),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
    }


def evaluation_facts(evaluation: Evaluation) -> dict[str, Any]:
    facts = {"summary": evaluation.summary.to_dict("records")}
    return facts | ({"status": "incomplete", "error": "\n".join(evaluation.failures)} if evaluation.failures else {})


def _influence_facts(llms: Sequence[str], resources: Resources) -> dict[str, Any]:
    """What shapes the numbers and is not plain from the options: the LLMs' servers, and what the input files held."""
    servers = {name: _address(server) for name in llms if (server := resources.llm.with_model(name).server)}
    chosen = resources.settings.chosen()
    return {"llm_servers": servers, "input_hashes": {name: _hash(chosen[name]) for name in _INPUTS if name in chosen}}


def _panel_facts(panel: Panel) -> dict[str, Any]:
    return {
        "name": panel.name,
        "data_hash": data_hash(panel),
        "series": len(panel.series),
        "rows": sum(map(len, panel.series)),
        "repairs": panel.repairs,
        "read_as": {name: how for name, how in {**panel.columns, "date_order": panel.date_order}.items() if how},
        "omits_zeros": panel.omits_zeros,
    }


def usage_facts(usage: Usage) -> dict[str, Any]:
    facts = usage.as_dict()
    return {"llm_calls": facts.pop("calls"), "llm_version": facts.pop("model_version"), **facts}


def _environment(*, llm_from_it: bool) -> dict[str, str]:
    names = (*_ENVIRONMENT, "AGENTSF_LLM") if llm_from_it else _ENVIRONMENT
    return {name: os.environ[name] for name in names if os.environ.get(name)}


def _address(url: str) -> str:
    """Without the parts that can carry a password or a key."""
    address = urlsplit(url)
    return address._replace(netloc=address.netloc.rpartition("@")[2], query="", fragment="").geturl()


def _hash(source: Any) -> str:
    """Of a table, a file, the files of a folder, or several of these."""
    if isinstance(source, tuple):
        return digest(*map(_hash, source))
    if isinstance(source, ArrowTable):
        return digest((source if isinstance(source, pd.DataFrame) else pyarrow.table(source).to_pandas()).to_csv())
    path = Path(source).expanduser()
    files = [path, *path.glob("*.json"), *path.glob("*.safetensors"), *path.rglob("*.jinja")]
    return digest(*(np.fromfile(file, np.uint8) for file in sorted(files) if file.is_file()))


def _shown(name: str, value: Any) -> Any:
    if name == "llm_url":
        return _address(value)
    if name == "notes" and isinstance(value, tuple) and len(value) == 1:
        return _shown(name, value[0])
    if isinstance(value, list | tuple):
        return [_shown(name, item) for item in value]
    if isinstance(value, Method):
        return f"{type(value).__module__}:{type(value).__name__}"
    if name == "metric" and hasattr(value, "__name__"):
        return f"{value.__module__}:{value.__name__}"
    if isinstance(value, ArrowTable):
        return "FRAME"
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, bool | int | float) else str(value)
