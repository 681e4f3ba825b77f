"""The Python front door. Every command-line option is a keyword here: `--max-cost` is `max_cost`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from agentsf.core.errors import AgentsfError, InputError
from agentsf.core.method import Method
from agentsf.core.options.evaluation import DEFAULT_METHODS
from agentsf.core.options.settings import METHOD_GROUPS, Settings
from agentsf.core.switches import set_switches
from agentsf.data.limits import check_horizon
from agentsf.data.read import require_future
from agentsf.data.write import check_output, write_table
from agentsf.evals.estimate import announce_estimate, estimate_table
from agentsf.evals.evaluation import Evaluation, estimate_jobs, make_jobs, plan_datasets, run_jobs
from agentsf.evals.forecasting import Outlook, forecast_demand, forecast_panel, whole_history
from agentsf.evals.lineup import Competitor, Variant, announce_stand_in, entries_for, line_up
from agentsf.evals.record import evaluation_facts, opening_facts, outlook_facts, panel_facts, usage_facts
from agentsf.evals.sources import Source, open_source, split_sources
from agentsf.graphs.methods import method_name
from agentsf.graphs.resources import Resources
from agentsf.report.files import prepare_folder, write_evaluation
from agentsf.report.tables import Table, estimate_tables, evaluation_tables
from agentsf.runs.store import start_run

log = logging.getLogger(__name__)


class IncompleteRun(AgentsfError):
    """Some methods failed or met a cap. `metrics` holds the scores of the rest."""

    def __init__(self, message: str, metrics: pd.DataFrame) -> None:
        super().__init__(message)
        self.metrics = metrics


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
    outlook = run_forecast(df, horizon, method=method, out=out, **options)
    outlook.frame.attrs["messages"] = [*outlook.panel.repairs, *outlook.remarks, *outlook.findings.lines]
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


@dataclass(frozen=True)
class Results:
    """What `evaluate` found. A dry run has no evaluation."""

    frame: pd.DataFrame
    tables: Sequence[Table]
    evaluation: Evaluation | None = None

    def raise_if_incomplete(self) -> None:
        if self.evaluation and self.evaluation.failures:
            raise IncompleteRun("\n".join(self.evaluation.failures), self.frame)


def run_forecast(
    source: Source,
    horizon: int,
    *,
    method: str | Method = "hybrid",
    out: str | Path | None = None,
    **options: Any,
) -> Outlook:
    set_switches()
    settings = Settings.of(options, METHOD_GROUPS)
    resources = Resources(settings)
    check_horizon(horizon)
    entry, *others = entries_for(method_name(method), Variant(method), resources)
    if others:
        raise InputError("forecast takes one --llm. Compare several with evaluate.")
    if out:
        check_output(out, [source, *settings.chosen().values()])
    panel = open_source(source, settings.reading, horizon)
    require_future(panel, horizon)
    history = whole_history(panel, horizon, entry)
    if entry.llm:
        announce_stand_in([entry], resources)
        demand = forecast_demand(history, entry, resources)
        announce_estimate(estimate_table([(panel.name, entry, demand)], resources), resources)

    asked = {"file": source, "horizon": horizon, "method": method, **settings.chosen()}
    facts = opening_facts("forecast", asked, [entry], argument="file")
    with start_run("forecast", datasets=[panel_facts(panel)], **facts) as run:
        try:
            outlook = forecast_panel(panel, history, entry, resources)
        finally:
            run.update(**usage_facts(resources.usage))
        run.update(**outlook_facts(outlook))
    if out:
        write_table(outlook.frame, out)
    return outlook


def run_evaluation(
    dataset: Source | Sequence[Source],
    *,
    methods: Competitor | Sequence[Competitor] = DEFAULT_METHODS,
    out: str | Path | None = None,
    **options: Any,
) -> Results:
    set_switches()
    settings = Settings.of(options)
    resources = Resources(settings)
    sources, entries = split_sources(dataset), line_up(methods, resources)
    plans = plan_datasets(sources, settings)
    jobs = make_jobs(plans, entries)
    estimate = estimate_jobs(jobs, resources)
    if settings.evaluation.dry_run:
        return Results(estimate, estimate_tables(estimate))
    if out:
        prepare_folder(Path(out), [*sources, *settings.chosen().values()])
    announce_estimate(estimate, resources)

    facts = opening_facts("evaluate", {"dataset": sources, "methods": methods, **settings.chosen()}, entries)
    with start_run("evaluate", datasets=[panel_facts(plan.panel) for plan in plans], **facts) as run:
        try:
            evaluation = run_jobs(jobs, resources)
        finally:
            run.update(**usage_facts(resources.usage))
        run.update(**evaluation_facts(evaluation))
    tables = evaluation_tables(evaluation)
    if out:
        write_evaluation(evaluation, tables, run, Path(out))
    return Results(evaluation.metrics, tables, evaluation)
