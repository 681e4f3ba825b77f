"""What `run.json` says of a run: enough to repeat it, and no secret."""

import platform
import shlex
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from itertools import chain
from typing import Any
from urllib.parse import urlsplit

from agentsf.core.method import Findings, Method
from agentsf.core.options.base import flag
from agentsf.core.options.reading import ArrowTable
from agentsf.core.series import Panel
from agentsf.engine.entries import Entry
from agentsf.evals.evaluation import Evaluation
from agentsf.evals.sources import data_hash
from agentsf.llm.usage import Usage

_LIBRARIES = ("agentsf", "numpy", "pandas", "torch", "transformers", "langgraph", "chromadb", "statsforecast")


def opening_facts(command: Sequence[str], options: Mapping[str, Any], entries: Sequence[Entry]) -> dict[str, Any]:
    shown = {name: _shown(name, value) for name, value in options.items() if value is not None}
    words = ["agentsf", *command]
    for name, value in shown.items():
        if name == "note":
            words += [word for text in value for word in (flag(name), text)]
            continue
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        words += [text] if name == "file" else [flag(name)] if value is True else [flag(name), text]
    return {
        "command": command[0],
        "methods": list(dict.fromkeys(entry.label for entry in entries)),
        "llms": list(dict.fromkeys(entry.llm for entry in entries if entry.llm)),
        "options": shown,
        "repeat": shlex.join(words),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
    }


def evaluation_facts(evaluation: Evaluation) -> dict[str, Any]:
    found = [findings_facts(job.plan.panel, job.entry, outcome.findings) for job, outcome in evaluation.results]
    facts = {"summary": evaluation.summary.to_dict("records"), "findings": list(chain(*found))}
    return facts | ({"status": "incomplete", "error": "\n".join(evaluation.failures)} if evaluation.failures else {})


def findings_facts(panel: Panel, entry: Entry, findings: Sequence[Findings]) -> list[dict[str, Any]]:
    about = {"dataset": panel.name, "method": entry.label, "seed": entry.seed}
    return [about | vars(found) for found in findings if found.lines or found.details]


def panel_facts(panel: Panel) -> dict[str, Any]:
    return {
        "name": panel.name,
        "data_hash": data_hash(panel),
        "series": len(panel.series),
        "rows": sum(map(len, panel.series)),
        "repairs": panel.repairs,
    }


def usage_facts(usage: Usage) -> dict[str, Any]:
    facts = usage.as_dict()
    return {"llm_calls": facts.pop("calls"), "llm_version": facts.pop("model_version"), **facts}


def _shown(name: str, value: Any) -> Any:
    if name == "llm_url":  # an address can carry a password or a key
        address = urlsplit(value)
        return address._replace(netloc=address.netloc.rpartition("@")[2], query="", fragment="").geturl()
    if isinstance(value, list | tuple):
        return [_shown(name, item) for item in value]
    if isinstance(value, Method):
        return f"{type(value).__module__}:{type(value).__name__}"
    if isinstance(value, ArrowTable):
        return "FRAME"
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, bool | int | float) else str(value)
