"""The Python front door. Every command-line option is a keyword here: `--max-cost` is `max_cost`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from agentsf.commands import run_ablation, run_evaluation, run_forecast, run_optimization, run_training
from agentsf.core.method import Method
from agentsf.core.method_table import DEFAULT_METHODS
from agentsf.data.files import Source
from agentsf.engine.entries import Competitor

if TYPE_CHECKING:
    from agentsf.agents.lessons.prompt_file import SavedPrompt
    from agentsf.agents.parts import Parts


def forecast(
    df: Source,
    horizon: int,
    *,
    method: str | Method = "hybrid",
    level: float | Sequence[float] = 80,
    point: Literal["mean", "median"] = "mean",
    future: Source | None = None,
    llm: str | None = None,
    out: str | Path | None = None,
    report: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Forecast every series `horizon` rows past its end.

    Parameters
    ----------
    df : A frame with `unique_id`, `ds` and `y`, any other table that the CLI reads, or a file's path.
    method : A method's name, or an instance of your own `Method`.
    level : The widths of the intervals, in percent.
    point : The mean adds up across series. The median suits MAE and MASE.
    future : The coming values of columns that are known in advance.
    llm : The LLM's name. With none, the hybrid uses no LLM and no data leaves the machine.
    out : A .csv, .parquet or .xlsx file to write as well.
    report : An .html report to write.
    options : Any other option of `agentsf forecast`, such as `target="sales"`.

    Returns
    -------
    `unique_id`, `ds`, `forecast`, and `forecast-lo-80` and `forecast-hi-80` for each level.
    `attrs["messages"]` lists the repairs made to the input, and the method's verdict.

    Raises
    ------
    AgentsfError : The input or the set-up is wrong. The message says how to put it right.
    """
    options |= {"level": level, "point": point, "future": future, "llm": llm}
    outlook = run_forecast(df, horizon, method=method, out=out, report=report, **options)
    attention = [{"series": item.series, "kind": item.kind, "message": item.message} for item in outlook.attention]
    messages = [*outlook.panel.repairs, *outlook.remarks, *outlook.findings.lines]
    outlook.frame.attrs = {"attention": attention, "messages": [*(item["message"] for item in attention), *messages]}
    return outlook.frame


def evaluate(
    dataset: Source | Sequence[Source],
    horizons: int | Sequence[int] | None = None,
    *,
    methods: Competitor | Sequence[Competitor] = DEFAULT_METHODS,
    max_windows: int | None = None,
    llm: str | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Score methods on rolling origins.

    Parameters
    ----------
    dataset : A frame or file as for `forecast`, a dataset's name, or a list of these.
    horizons : The steps ahead to score. The score at h covers steps 1 to h.
    methods : Names, or instances of your own `Method`. `naive` is always scored.
    max_windows : The most origins for each series.
    llm : The LLM's name, or several separated by commas.
    out : A folder for the predictions, the scores of each series and the run's record.
    options : Any other option of `agentsf evaluate`, such as `step=7`.

    Returns
    -------
    A row of scores for each dataset, method and horizon. With `dry_run=True`, the LLM calls, tokens and cost.

    Raises
    ------
    IncompleteRun : A method failed or met a cap. The other scores are in its `metrics`.
    AgentsfError : The input or the set-up is wrong.
    """
    options |= {"horizons": horizons, "max_windows": max_windows, "llm": llm}
    results = run_evaluation(dataset, methods=methods, out=out, **options)
    results.raise_if_incomplete()
    return results.frame


def ablate(
    study: str, dataset: Source | Sequence[Source], *, out: str | Path | None = None, **options: Any
) -> pd.DataFrame:
    """Run one of the papers' ablations. It takes, returns and raises what `evaluate` does."""
    results = run_ablation(study, dataset, out=out, **options)
    results.raise_if_incomplete()
    return results.frame


def optimize(
    dataset: Source,
    horizon: int,
    *,
    method: Literal["ragpot", "ragpot-mv", "hybrid"] = "ragpot",
    llm: str | None = None,
    out: str | Path | None = None,
    parts: "Parts | None" = None,
    **options: Any,
) -> "SavedPrompt":
    """Learn a prompt from past windows, within `max_calls` (default 300) or `max_cost`.

    Parameters
    ----------
    dataset : A frame or file as for `forecast`, or a dataset's name.
    out : A prompt file to write, for `prompt=` to reuse.
    parts : Your own retriever, forecaster, refiner or lesson policy. `forecast` and `evaluate` take it too.
    options : Any other option of `agentsf optimize`, such as `cutoff="2024-06-30"`.

    Returns
    -------
    The lessons with their measured effects, and the error on held-out windows.
    """
    return run_optimization(dataset, horizon, method=method, llm=llm, out=out, parts=parts, **options).prompt


def train(
    tool: Literal["ictsp", "timefk"], dataset: Source, horizon: int, *, out: str | Path, **options: Any
) -> pd.DataFrame:
    """Train a neural tool, and save a checkpoint for `forecast` and `evaluate` to reuse.

    Parameters
    ----------
    dataset : A frame or file as for `forecast`, or a dataset's name.
    out : The folder to write. Give it to later calls as `checkpoint`.
    options : Any other option of `agentsf train`, such as `cutoff="2024-06-30"` or `set="layers=2"`.

    Returns
    -------
    A row for each training phase: its best step, its validation MSE, and whether forecasts use it.
    `attrs["messages"]` says how training went.
    """
    trained, _ = run_training(tool, dataset, horizon, out=out, **options)
    trained.phases.attrs["messages"] = list(trained.findings.lines)
    return trained.phases
