"""Trains one neural tool on the rows that a protocol permits, and saves it."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from agentsf.core.errors import InputError, unknown_name
from agentsf.core.method import History, Method
from agentsf.core.options.compute import ComputeOptions
from agentsf.core.options.neural import NeuralOptions
from agentsf.core.options.neural_settings import TOOLS, changes_for
from agentsf.core.options.reading import ReadOptions
from agentsf.core.options.settings import Settings
from agentsf.core.switches import set_switches
from agentsf.data.limits import check_horizon
from agentsf.evals.datasets import ProtocolName
from agentsf.evals.long import Splits
from agentsf.evals.protocols import make_plan, protocol_for, whole_history
from agentsf.evals.sources import Source, named, open_source, sole_source
from agentsf.graphs import neural_tools
from agentsf.graphs.resources import Resources

TRAIN_GROUPS = (ReadOptions, NeuralOptions, ComputeOptions)


def train(
    tool: str,
    dataset: Source,
    horizon: int,
    *,
    out: str | Path,
    protocol: ProtocolName | None = None,
    cutoff: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Train `ictsp` or `timefk`, and save a checkpoint for `forecast` and `evaluate` to reuse.

    Parameters
    ----------
    dataset : A frame, a file's path or a dataset's name.
    out : The folder to write. Give it to later calls as `checkpoint`.
    protocol : Train only on the rows that `evaluate` permits under it. `latest` takes every row.
    cutoff : Under `latest`, the last date to learn from.
    options : Any other option of `agentsf train`, such as `max_steps=1500` or `set="layers=2"`.

    Returns
    -------
    A row for each training phase: its best step, its validation MSE, and whether forecasts use it.
    `attrs["messages"]` says how training went.

    Raises
    ------
    AgentsfError : The input or the set-up is wrong. The message says how to put it right.
    """
    set_switches()
    tool = tool.lower()
    if tool not in TOOLS:
        raise unknown_name("tool to train", tool, TOOLS)
    settings = Settings.of(options, TRAIN_GROUPS).changed({"protocol": protocol, "cutoff": cutoff})
    if settings.neural.checkpoint:
        raise InputError("train takes no checkpoint. An interrupted training resumes when it is run again.")
    changes_for(tool, [f"{tool}.{item}" for item in settings.neural.set if "." not in item.partition("=")[0]])
    check_horizon(horizon)
    source = sole_source(dataset, "train")
    method = getattr(neural_tools, tool)(Resources(settings))
    history, folder = _permitted(source, horizon, method, settings), Path(out).expanduser()
    try:
        with tempfile.TemporaryFile(dir=next(path for path in (folder, *folder.parents) if path.exists())):
            pass  # fails now, rather than after the training
        method.fit(history)
        method.checkpoint.save(folder)
    except OSError as error:
        raise InputError(f"Cannot save a checkpoint in {folder}: {error.strerror}. Give --out a folder.") from None
    record = method.checkpoint.record
    phases = pd.DataFrame(
        {"phase": phase, "step": step, "validation_mse": record.validation_mse.get(phase, float("nan"))}
        for phase, step in record.best_step.items()
    )
    phases["used"] = phases["phase"] == record.best_phase
    phases.attrs["messages"] = list(method.findings().lines)
    return phases


def _permitted(source: Source, horizon: int, method: Method, settings: Settings) -> History:
    name = named(source)
    protocol = protocol_for(name, settings)
    panel = open_source(source, settings.reading, horizon, keep_sentinels=protocol == "long")
    if protocol == "latest" and not settings.evaluation.cutoff:
        return whole_history(panel, horizon, settings)
    plan = make_plan(panel, protocol, (horizon,), settings)
    return Splits.of(panel, horizon).history(method) if protocol == "long" else plan.rounds(horizon)[0][0]
