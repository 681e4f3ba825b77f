"""Each command from its options to a stored run and its files. The CLI and the Python API both call these."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from agentsf.core.attention import attention_lines
from agentsf.core.errors import IncompleteRun, InputError, SetupError, unknown_name
from agentsf.core.host import during_call
from agentsf.core.method import Method
from agentsf.core.method_table import DEFAULT_METHODS, methods_where, trained_settings
from agentsf.core.options.neural import changes_for
from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel
from agentsf.data.files import Source, rereadable
from agentsf.data.limits import check_horizon
from agentsf.data.write import check_output, write_table
from agentsf.engine.entries import Competitor, Entry, make_entries, sole_entry
from agentsf.engine.estimate import announce_estimate, estimate_of, estimate_table
from agentsf.engine.horizon import Horizon
from agentsf.engine.panel_forecast import PanelForecast
from agentsf.engine.training import Trained, train_tool
from agentsf.engine.workers import Workers
from agentsf.evals.evaluation import Evaluation, job_estimates, make_jobs, plan_datasets, previewed, run_jobs
from agentsf.evals.protocols import learning_history
from agentsf.evals.record import evaluation_facts, opening_facts, run_facts, usage_facts
from agentsf.evals.sources import named, sole_source, split_sources
from agentsf.evals.versus import rival_job
from agentsf.graphs.resources import Resources
from agentsf.pipeline import File, Pipeline
from agentsf.report.files import prepare_folder, write_evaluation
from agentsf.report.publish import publish_evaluation, publish_forecast, publish_nights, publish_score, publish_tables
from agentsf.report.results import Result, as_attrs, evaluation_result, forecast_result, method_result, score_result
from agentsf.report.score_tables import evaluation_tables
from agentsf.report.scored_forecast import scored_tables
from agentsf.report.scored_nights import night_tables
from agentsf.report.table import TextTable
from agentsf.report.tables import estimate_tables, prompt_tables, training_table
from agentsf.report.verdict import prompt_verdict, verdict_of
from agentsf.runs.store import NOTES_FORMAT, Run, start_run
from agentsf.scoring.nights import ScoredNights, score_nights
from agentsf.scoring.score import score_forecast
from agentsf.scoring.stored import StoredForecast
from agentsf.screening.attention import announce

if TYPE_CHECKING:
    from agentsf.agents.lessons.prompted import PromptAdapter
    from agentsf.engine.optimizing.base import Optimization, Optimized


@dataclass(frozen=True)
class Results:
    """What `evaluate` or `score` found. Only the first has an evaluation, and not in a dry run."""

    frame: pd.DataFrame
    tables: Sequence[TextTable]
    evaluation: Evaluation | None = None

    def raise_if_incomplete(self) -> None:
        if self.evaluation and self.evaluation.failures:
            raise IncompleteRun("\n".join(self.evaluation.failures), self.frame)


@during_call()
def run_forecast(
    source: Source,
    horizon: Horizon,
    *,
    method: str | Method = "hybrid",
    out: File = None,
    report: File = None,
    **options: Any,
) -> PanelForecast:
    pipeline = Pipeline(source, horizon, method, _resources(options, "forecast"), out, report)
    with _running(pipeline.facts, pipeline.resources) as (run, workers):
        result = pipeline.deliver(pipeline.job.run(workers))
        if result.incomplete:
            run.update(status="incomplete", error=result.incomplete)
        found, lines = forecast_result(result, workers.usage.cost_usd), attention_lines(result.attention)
        result.frame.attrs = _recorded(found, run, workers, attention_lines=lines, notes_format=NOTES_FORMAT)
        publish_forecast(result, run, Path(report) if report else None)
    return result


@during_call()
def run_score(name: str, actuals: Source, *, out: File = None, report: File = None, **options: Any) -> Results:
    resources = _resources(options, "score")
    chosen = resources.settings.chosen()
    nights = StoredForecast.named(str(name))
    stored = nights[-1] if nights else StoredForecast.find(str(name))
    inputs = [actuals, *(stored.options.get(option) for option in ("file", "notes", "future"))]
    if out:
        check_output(out, inputs)
    if report:
        check_output(report, inputs, [".html", ".htm"])
    scored = score_nights(name, nights, actuals, chosen) if nights else score_forecast(stored, actuals, chosen)
    given = {"actuals": actuals, "out": out, "report": report, **chosen}
    facts = opening_facts(["score", name if nights else stored.run.id], given, [])
    facts |= {"methods": stored.facts["methods"], "datasets": [stored.dataset | {"repairs": scored.repairs}]}
    with start_run(**facts) as run:
        frame, page = scored.by_series.copy(), Path(report) if report else None
        if out:
            write_table(scored.each_row if isinstance(scored, ScoredNights) else frame, out)
        result = score_result(scored)
        run.update(
            findings=result["findings"], forecast_run=stored.run.id, attention_lines=attention_lines(scored.attention)
        )
        frame.attrs = as_attrs({"run": run.folder.name, **result})
        if isinstance(scored, ScoredNights):
            publish_nights(scored, tables := night_tables(scored), run, page)
        else:
            publish_score(scored, tables := scored_tables(scored), run, page)
    return Results(frame, tables)


@during_call()
def run_evaluation(
    dataset: Source | Sequence[Source],
    *,
    methods: Competitor | Sequence[Competitor] = DEFAULT_METHODS,
    out: File = None,
    present: Callable[[Evaluation], list[TextTable]] = evaluation_tables,
    command: Sequence[str] = ("evaluate",),
    **options: Any,
) -> Results:
    resources = _resources(options, command[0])
    settings = resources.settings
    sources, entries = split_sources(dataset), make_entries(methods, resources)
    sources = list(map(rereadable, sources))
    plans = plan_datasets(sources, settings)
    jobs = make_jobs(plans, entries)
    if settings.evaluation.rival:
        jobs += map(partial(rival_job, entries=entries), plans, sources)
    estimates = job_estimates(jobs, resources)
    if settings.evaluation.dry_run:
        estimate = estimate_table(estimates)
        tables = estimate_tables(estimate)
        label, messages = previewed(jobs, resources) if command[0] == "evaluate" else ("", [])
        prompt = {"method": label, "messages": messages} if messages else None
        estimate.attrs = {"run": None, "findings": [], "messages": [], "prompt": prompt}
        return Results(estimate, tables)
    files = [source for source in sources if not named(source)]
    folder = prepare_folder(out, [*files, *settings.chosen().values()]) if out else None
    announce_estimate(estimates, resources)

    asked = {"dataset": sources, "methods": methods if command[0] == "evaluate" else None, "out": out}
    asked |= settings.chosen()
    with _running(run_facts(command, asked, entries, [plan.panel for plan in plans], resources), resources) as (
        run,
        workers,
    ):
        evaluation = run_jobs(jobs, estimates, workers)
        attrs = _recorded(evaluation_result(evaluation), run, workers, **evaluation_facts(evaluation))
        tables = present(evaluation)
        if settings.evaluation.quote:
            from agentsf.report.quoted import quoted_tables

            tables += quoted_tables(evaluation)
        publish_evaluation(evaluation, tables, run, folder and folder / "report.html")
    if folder:
        write_evaluation(evaluation, tables, run, folder)
    evaluation.metrics.attrs = attrs
    return Results(evaluation.metrics, tables, evaluation)


@during_call()
def run_ablation(study: str, dataset: Source | Sequence[Source], *, out: File = None, **options: Any) -> Results:
    from agentsf.evals.ablations import find_study
    from agentsf.report.ablation import ablation_tables

    chosen = find_study(study)
    options = chosen.with_defaults(dataset, options)
    present, command = partial(ablation_tables, chosen), ("ablate", chosen.name)
    return run_evaluation(
        dataset, methods=chosen.competitors(options), out=out, present=present, command=command, **options
    )


@during_call()
def run_optimization(
    dataset: Any,
    horizon: int | None = None,
    *,
    method: "str | PromptAdapter" = "ragpot",
    out: File = None,
    **options: Any,
) -> tuple["Optimized", Result]:
    """`dataset` is a source, or the cases of a `PromptAdapter`."""
    from agentsf.agents.lessons.prompt_file import SavedPrompt

    policy = options.get("policy") or ("race" if isinstance(method, str) else None)
    resources = _resources(options, "optimize", policy=policy, refine="once")
    chosen = resources.settings.chosen()
    if out:  # it may replace the prompt file that it continues from
        inputs = [dataset, *(value for name, value in chosen.items() if name != "prompt")]
        check_output(out, inputs, [Path(out).suffix.lower()])
        SavedPrompt.replaced_at(Path(out).expanduser())
    optimization, entry, panels = _optimization(dataset, horizon, method, resources)
    announce_estimate([estimate_of(optimization.name, entry, optimization.estimate_usage(), resources)], resources)

    asked = {"dataset": dataset if panels else "CASES", "horizon": horizon, "method": entry.name, "out": out, **chosen}
    with _running(run_facts(["optimize"], asked | {"refine": None}, [entry], panels, resources), resources) as (
        run,
        workers,
    ):
        optimized = optimization.run()
        if optimized.incomplete:
            run.update(status="incomplete", error=optimized.incomplete)
        if out:
            optimized.prompt.replace_file(Path(out).expanduser())
        found = method_result(optimization.name, entry, optimized.findings, panels[0].repairs if panels else ())
        result = _recorded(found, run, workers, prompt=optimized.prompt.model_dump())
        publish_tables(prompt_tables(optimized), prompt_verdict(optimized.findings), run)
    return optimized, result


@during_call()
def run_training(
    tool: str, dataset: Source, horizon: int, *, out: str | Path, **options: Any
) -> tuple[Trained, TextTable]:
    resources, tool = _resources(options, "train"), tool.lower()
    settings = resources.settings
    check_horizon(horizon)
    if tool not in trained_settings():
        raise unknown_name("tool to train", tool, trained_settings())
    # A setting that only the other tool has is refused.
    changes_for(tool, [f"{tool}.{item}" for item in settings.neural.set if "." not in item.partition("=")[0]])
    entry, source = sole_entry(tool, resources), sole_source(dataset, "train")
    panel, history = learning_history(source, horizon, settings, joint=True)
    announce(panel, history.series)
    asked = {"dataset": source, "horizon": horizon, "out": out, **settings.chosen()}
    with _running(run_facts(["train", tool], asked, [entry], [panel], resources), resources) as (run, workers):
        trained = train_tool(entry, history, Path(out).expanduser(), resources)
        table = training_table(f"{panel.name}: {tool}, horizon {horizon}", trained.phases)
        trained.phases.attrs = _recorded(
            method_result(panel.name, entry, trained.findings, panel.repairs), run, workers
        )
        publish_tables([table], verdict_of(f"Trained {tool} for horizon {horizon}.", trained.findings), run)
    return trained, table


def _optimization(
    dataset: Any, horizon: int | None, method: "str | PromptAdapter", resources: Resources
) -> tuple["Optimization", Entry, list[Panel]]:
    from agentsf.agents.lessons.prompted import PromptAdapter
    from agentsf.engine.optimizing.forecasters import RagpotOptimization
    from agentsf.engine.optimizing.hybrid import HybridOptimization
    from agentsf.engine.optimizing.own_agent import OwnOptimization

    if isinstance(method, PromptAdapter):
        entry = sole_entry("ragpot", resources, type(method).__name__)  # like ragpot, it always needs an LLM
        return OwnOptimization(method, dataset, entry, resources), entry, []
    if method not in (learners := methods_where(lambda spec: spec.learns_prompt)):
        raise unknown_name("method to optimize", str(method), learners)
    if horizon is None:
        raise InputError("optimize needs horizon, as an argument or in its config.")
    check_horizon(horizon)
    entry = sole_entry(method, resources)
    panel, history = learning_history(sole_source(dataset, "optimize"), horizon, resources.settings)
    announce(panel, history.series)
    return (
        (HybridOptimization if method == "hybrid" else RagpotOptimization)(panel, history, entry, resources),
        entry,
        [panel],
    )


def _resources(options: dict[str, Any], command: str, **fixed: Any) -> Resources:
    parts = options.pop("parts", None)
    resources = Resources(Settings.of(options, command).changed(fixed), parts)
    if resources.agents.templates:
        resources.templates  # noqa: B018 - loading them checks them
    return resources


def _recorded(result: Result, run: Run, workers: Workers, **facts: Any) -> dict[Any, Any]:
    """Store a result in its run, and give it as a frame's `attrs`."""
    stored = {key: value for key, value in result.items() if key != "messages"}
    run.update(**stored, **facts, **usage_facts(workers.usage))
    return as_attrs({"run": run.folder.name, **result})


@contextmanager
def _running(facts: dict[str, Any], resources: Resources) -> Iterator[tuple[Run, Workers]]:
    with start_run(**facts) as run, _workers(resources, run) as workers:
        try:
            yield run, workers
        finally:
            run.update(**usage_facts(workers.usage))


@contextmanager
def _workers(resources: Resources, run: Run) -> Iterator[Workers]:
    options = resources.settings.cluster
    if not (options.scheduler or options.workers):
        yield Workers(resources)
        return
    if not find_spec("distributed") or (options.workers and not find_spec("cryptography")):
        raise SetupError(
            "--scheduler and --workers need the dask extra. Run: pip install 'dask[distributed]' cryptography"
        )
    from agentsf.engine.cluster import Cluster, connect

    with connect(options) as client:
        yield Cluster(resources, client, run)
