"""Trains one neural tool and saves it."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from agentsf.core.errors import InputError
from agentsf.core.findings import Finding, traced
from agentsf.core.method import History
from agentsf.engine.entries import Entry, method_of, method_span
from agentsf.engine.predicting import fit
from agentsf.graphs.resources import Resources


@dataclass(frozen=True, eq=False)
class Trained:
    """The result of `train`: a row for each training phase, and how it went."""

    phases: pd.DataFrame
    findings: Sequence[Finding]


def train_tool(entry: Entry, history: History, folder: Path, resources: Resources) -> Trained:
    tool: Any = method_of(entry, resources)
    with method_span(entry, history.name, [history.horizon]) as current:
        try:
            with tempfile.TemporaryFile(dir=next(path for path in (folder, *folder.parents) if path.exists())):
                pass  # fails now, rather than after the training
            fit(tool, history)
            tool.checkpoint.save(folder)
        except OSError as error:
            raise InputError(f"Cannot save a checkpoint in {folder}: {error.strerror}. Give --out a folder.") from None
        current.outputs = traced(findings := tool.findings())
    record = tool.checkpoint.record
    phases = pd.DataFrame(
        {"phase": phase, "step": step, "validation_mse": record.validation_mse.get(phase, float("nan"))}
        for phase, step in record.best_step.items()
    )
    return Trained(phases.assign(used=phases["phase"] == record.best_phase), findings)
