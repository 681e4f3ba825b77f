"""Each command from its options to a stored run and its files. The CLI and the Python API both call these."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from agentsf.core.attention import attention_lines
from agentsf.core.errors import IncompleteRun, InputError, unknown_name
from agentsf.core.host import during_call
from agentsf.core.method import Method
from agentsf.core.method_table import DEFAULT_METHODS, methods_where, trained_settings
from agentsf.core.options.neural import changes_for
from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel
from agentsf.data.files import Source
from agentsf.data.limits import check_horizon
from agentsf.data.read import require_future
from agentsf.data.write import check_output, write_table
from agentsf.engine.entries import Competitor, make_entries, sole_entry
from agentsf.engine.estimate import announce_estimate, estimate_of, estimate_table
from agentsf.engine.forecasting import PanelForecast, forecast_panel
from agentsf.engine.training import Trained, train_tool
from agentsf.engine.workers import Workers, open_workers
from agentsf.evals.evaluation import Evaluation, job_estimates, make_jobs, plan_datasets, previewed, run_jobs
from agentsf.evals.protocols import learning_history
from agentsf.evals.record import evaluation_facts, influence_facts, opening_facts, panel_facts, usage_facts
from agentsf.evals.sources import open_source, sole_source, split_sources
from agentsf.graphs.resources import Resources
from agentsf.report.files import prepare_folder, write_evaluation
from agentsf.report.publish import publish_evaluation, publish_forecast, publish_score, publish_tables
from agentsf.report.results import Result, as_attrs, evaluation_result, forecast_result, method_result, score_result
from agentsf.report.score_tables import evaluation_tables
from agentsf.report.scored_forecast import scored_tables
from agentsf.report.table import Table
from agentsf.report.tables import estimate_tables, prompt_tables, training_table
from agentsf.report.verdict import prompt_verdict, verdict_of
from agentsf.runs.store import NOTES_FORMAT, Run, start_run
from agentsf.scoring.changes import changes_since, shared_rows
from agentsf.scoring.score import score_forecast
from agentsf.scoring.stored import StoredForecast
from agentsf.screening.attention import announce

if TYPE_CHECKING:
    from agentsf.agents.lessons.prompt_file import SavedPrompt
    from agentsf.engine.optimizing import Optimized

File = str | Path | None


@dataclass(frozen=True)
class Results:
    """What `evaluate` or `score` found. Only the first has an evaluation, and not in a dry run."""

    frame: pd.DataFrame
    tables: Sequence[Table]
    evaluation: Evaluation | None = None

    def raise_if_incomplete(self) -> None:
        if self.evaluation and self.evaluation.failures:
            raise IncompleteRun("\n".join(self.evaluation.failures), self.frame)


@during_call()
def run_forecast(
    source: Source,
    horizon: int,
    *,
    method: str | Method = "hybrid",
    out: File = None,
    report: File = None,
    **options: Any,
) -> PanelForecast:
    resources = _resources(options, "forecast")
    chosen = resources.settings.chosen()
    check_horizon(horizon)
    entry = sole_entry(method, resources)
    save_notes = resources.settings.output.save_notes
    inputs = [source, *(value for name, value in chosen.items() if name != "save_notes")]
    for table in filter(None, (out, save_notes)):
        check_output(table, inputs)
    if out and save_notes and Path(out).resolve() == Path(save_notes).resolve():
        raise InputError("--out and --save-notes name the same file. Give each its own.")
    if report:
        check_output(report, inputs, [".html", ".htm"])
    previous = StoredForecast.find(chosen["previous"]) if "previous" in chosen else None
    panel = open_source(source, resources.settings, horizon)
    require_future(panel, horizon)
    if previous:
        shared, chosen["previous"] = shared_rows(previous, panel, horizon), previous.run.id

    asked = {"file": source, "horizon": horizon, "method": method, "out": out, "report": report, **chosen}
    with _running(opening_facts(["forecast"], asked, [entry]), [panel], resources) as (run, workers):
        result = forecast_panel(panel, horizon, entry, workers)
        if previous:
            result.findings.append(changes_since(previous, shared, result, run.facts, resources))
        if result.incomplete:
            run.update(status="incomplete", error=result.incomplete)
        if out:
            write_table(result.frame, out)
        if save_notes:
            write_table(result.notes, save_notes)
        found, lines = forecast_result(result, workers.usage.cost_usd), attention_lines(result.attention)
        result.frame.attrs = _recorded(found, run, workers, attention_lines=lines, notes_format=NOTES_FORMAT)
        publish_forecast(result, run, Path(report) if report else None)
    return result


@during_call()
def run_score(name: str, actuals: Source, *, out: File = None, report: File = None, **options: Any) -> Results:
    resources = _resources(options, "score")
    chosen = resources.settings.chosen()
    stored = StoredForecast.find(str(name))
    inputs = [actuals, *(stored.options.get(option) for option in ("file", "notes", "future"))]
    if out:
        check_output(out, inputs)
    if report:
        check_output(report, inputs, [".html", ".htm"])
    scored = score_forecast(stored, actuals, chosen)
    facts = opening_facts(["score", stored.run.id], {"actuals": actuals, **chosen}, [])
    facts |= {"methods": stored.facts["methods"], "datasets": [stored.dataset | {"repairs": scored.repairs}]}
    with start_run(**facts) as run:
        frame, tables = scored.by_series.copy(), scored_tables(scored)
        if out:
            write_table(frame, out)
        result = score_result(scored)
        run.update(findings=result["findings"], forecast_run=stored.run.id)
        frame.attrs = as_attrs({"run": run.folder.name, **result})
        publish_score(scored, tables, run, Path(report) if report else None)
    return Results(frame, tables)


@during_call()
def run_evaluation(
    dataset: Source | Sequence[Source],
    *,
    methods: Competitor | Sequence[Competitor] = DEFAULT_METHODS,
    out: File = None,
    present: Callable[[Evaluation], list[Table]] = evaluation_tables,
    command: Sequence[str] = ("evaluate",),
    **options: Any,
) -> Results:
    resources = _resources(options, command[0])
    settings = resources.settings
    sources, entries = split_sources(dataset), make_entries(methods, resources)
    plans = plan_datasets(sources, settings)
    jobs = make_jobs(plans, entries)
    estimates = job_estimates(jobs, resources)
    if settings.evaluation.dry_run:
        estimate = estimate_table(estimates)
        tables = estimate_tables(estimate)
        label, messages = previewed(jobs, resources) if command[0] == "evaluate" else ("", [])
        prompt = {"method": label, "messages": messages} if messages else None
        estimate.attrs = {"run": None, "findings": [], "messages": [], "prompt": prompt}
        return Results(estimate, tables)
    folder = prepare_folder(out, [*sources, *settings.chosen().values()]) if out else None
    announce_estimate(estimates, resources)

    asked = {"dataset": sources, "methods": methods if command[0] == "evaluate" else None, "out": out}
    asked |= settings.chosen()
    with _running(opening_facts(command, asked, entries), [plan.panel for plan in plans], resources) as (run, workers):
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
    dataset: Source, horizon: int, *, method: str = "ragpot", out: File = None, **options: Any
) -> tuple["Optimized", Result]:
    resources = _resources(options, "optimize", policy=options.get("policy") or "race", refine="once")
    from agentsf.engine.optimizing import Optimization, RuleOptimization

    settings, chosen = resources.settings, resources.settings.chosen()
    check_horizon(horizon)
    if method not in (learners := methods_where(lambda spec: spec.learns_prompt)):
        raise unknown_name("method to optimize", method, learners)
    entry = sole_entry(method, resources)
    source = sole_source(dataset, "optimize")
    if out:  # it may replace the prompt file that it continues from
        inputs = [source, *(value for name, value in chosen.items() if name != "prompt")]
        check_output(out, inputs, [Path(out).suffix.lower()])
    panel, history = learning_history(source, horizon, settings)
    announce(panel, history.series)
    optimization = (Optimization if entry.llm else RuleOptimization)(panel, history, entry, resources)
    announce_estimate([estimate_of(panel.name, entry, optimization.estimate_usage(), resources)], resources)

    asked = {"dataset": source, "horizon": horizon, "method": method, "out": out, **chosen}
    with _running(opening_facts(["optimize"], asked | {"refine": None}, [entry]), [panel], resources) as (run, workers):
        optimized = optimization.run()
        if optimized.incomplete:
            run.update(status="incomplete", error=optimized.incomplete)
        if out:
            _save_prompt(optimized.prompt, Path(out))
        found = method_result(panel.name, entry, optimized.findings, panel.repairs)
        result = _recorded(found, run, workers, prompt=optimized.prompt.model_dump())
        publish_tables(prompt_tables(optimized), prompt_verdict(optimized.findings), run)
    return optimized, result


@during_call()
def run_training(tool: str, dataset: Source, horizon: int, *, out: str | Path, **options: Any) -> tuple[Trained, Table]:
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
    with _running(opening_facts(["train", tool], asked, [entry]), [panel], resources) as (run, workers):
        trained = train_tool(entry, history, Path(out).expanduser(), resources)
        table = training_table(f"{panel.name}: {tool}, horizon {horizon}", trained.phases)
        trained.phases.attrs = _recorded(
            method_result(panel.name, entry, trained.findings, panel.repairs), run, workers
        )
        publish_tables([table], verdict_of(f"Trained {tool} for horizon {horizon}.", trained.findings), run)
    return trained, table


def _save_prompt(prompt: "SavedPrompt", out: Path) -> None:
    earlier = prompt.load(out) if not prompt.lessons and out.is_file() and out.stat().st_size else None
    if earlier and earlier.lessons and earlier.learned_until is None:  # written by hand, so it cannot be made again
        raise InputError(f"No lesson helped, so {out} keeps its own. Name another --out to save the empty prompt.")
    prompt.save(out)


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
def _running(facts: dict[str, Any], panels: Sequence[Panel], resources: Resources) -> Iterator[tuple[Run, Workers]]:
    facts |= influence_facts(facts["llms"], resources)
    with (
        start_run(datasets=[panel_facts(panel) for panel in panels], **facts) as run,
        open_workers(resources, run) as workers,
    ):
        try:
            yield run, workers
        finally:
            run.update(**usage_facts(workers.usage))
