"""What `run.json` says of a run: enough to repeat it, and no secret."""

import platform
import shlex
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

import pandas as pd

from agentsf.core.method import Method
from agentsf.core.options.base import flag
from agentsf.core.series import Panel
from agentsf.evals.evaluation import Evaluation
from agentsf.evals.forecasting import Outlook
from agentsf.evals.jobs import Entry
from agentsf.evals.sources import data_hash
from agentsf.llm.usage import Usage

_LIBRARIES = ("agentsf", "numpy", "pandas", "torch", "transformers", "langgraph", "chromadb", "statsforecast")


def opening_facts(
    command: str, options: Mapping[str, Any], entries: Sequence[Entry], argument: str | None = None
) -> dict[str, Any]:
    """`argument` names the option that the command takes without a flag."""
    shown = {name: _shown(name, value) for name, value in options.items() if value is not None}
    words = ["agentsf", command]
    for name, value in shown.items():
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        words += [text] if name == argument else [flag(name)] if value is True else [flag(name), text]
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    methods = list(dict.fromkeys(entry.label for entry in entries))
    llms = list(dict.fromkeys(entry.llm for entry in entries if entry.llm))
    return {
        "methods": methods,
        "llms": llms,
        "options": shown,
        "repeat": shlex.join(words),
        "versions": versions,
    }


def evaluation_facts(evaluation: Evaluation) -> dict[str, Any]:
    findings = [
        {"dataset": job.plan.panel.name, "method": job.entry.label, "seed": job.entry.seed, **vars(found)}
        for job, outcome in evaluation.results
        for found in outcome.findings
        if found.lines or found.details
    ]
    facts = {
        "summary": evaluation.summary.to_dict("records"),
        "findings": findings,
        **usage_facts(evaluation.usage),
    }
    if evaluation.failures:
        facts |= {"status": "incomplete", "error": "\n".join(evaluation.failures)}
    return facts


def outlook_facts(outlook: Outlook) -> dict[str, Any]:
    about = {"dataset": outlook.panel.name, "method": outlook.entry.label, "seed": outlook.entry.seed}
    return {
        "findings": [about | vars(outlook.findings)],
        "remarks": outlook.remarks,
        **usage_facts(outlook.usage),
    }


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
    if isinstance(value, pd.DataFrame):
        return "FRAME"
    return value if isinstance(value, bool | int | float) else str(value)
