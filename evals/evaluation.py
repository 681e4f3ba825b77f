"""The evaluation run: every method on every dataset's windows."""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from agentsf.agents.review.findings import ReviewRecord
from agentsf.core.errors import AgentsfError, BudgetError, InputError, SetupError
from agentsf.core.findings import Backtest, Finding, of_type, traced
from agentsf.core.method import UsageEstimate
from agentsf.core.options.settings import Settings
from agentsf.core.own_metric import OwnMetric
from agentsf.data.files import Source
from agentsf.data.limits import check_horizon
from agentsf.engine.entries import Entry, llm_findings, method_of, method_span, method_without_llm
from agentsf.engine.estimate import Estimate, estimate_of
from agentsf.engine.preview import first_prompt
from agentsf.engine.workers import Workers
from agentsf.evals import scoring
from agentsf.evals.findings import BestMethod, LLMValue, OwnBacktest, comparison, llm_value
from agentsf.evals.protocols import protocol_for
from agentsf.evals.protocols.plan import Job, JobOutcome, Plan
from agentsf.evals.sources import named, open_source
from agentsf.graphs.methods import spec_of
from agentsf.graphs.resources import Resources
from agentsf.llm.calls import Messages
from agentsf.screening.attention import announce

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each job with its outcome, and the tables made from them."""

    results: Sequence[scoring.Result]

    @cached_property
    def plans(self) -> list[Plan]:
        return scoring.plans_of(self.results)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return scoring.metrics_table(self.results)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return scoring.summary_table(self.results, self.metrics)

    @cached_property
    def comparisons(self) -> dict[str, tuple[BestMethod, list[Finding]]]:
        """By dataset: the best method, and what a reader should know beside it."""
        found = {}
        for plan in self.plans:
            name, own = plan.panel.name, [result for result in self.results if result[0].plan is plan]
            found[name] = comparison(name, self.summary[self.summary["dataset"] == name], own)
        return found

    @cached_property
    def ranking_errors(self) -> dict[tuple[str, str, int], float]:
        """By dataset, label and horizon: the loss behind skill, gap and winner."""
        return {
            (plan.panel.name, str(label), horizon): error
            for plan in self.plans
            for horizon in plan.horizons
            for label, error in scoring.fold_losses(plan, self.results, [horizon]).mean().items()
        }

    @cached_property
    def series_metrics(self) -> pd.DataFrame:
        return scoring.series_table(self.results)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """In the data's units. `cutoff` is the last date that the window saw."""
        frames = [self._predictions_of(plan) for plan in self.plans]
        return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)

    @property
    def failures(self) -> list[str]:
        """One line for each distinct fault."""
        places: dict[str, list[str]] = {}
        for job, outcome in self.results:
            if outcome.error:
                places.setdefault(outcome.error, []).append(f"{job.entry.label} on {job.plan.panel.name}")
        return [f"{', '.join(dict.fromkeys(where))}: {error}" for error, where in places.items()]

    def _predictions_of(self, plan: Plan) -> pd.DataFrame:
        outcomes = {job: outcome for job, outcome in self.results if job.plan is plan}
        table = plan.predictions({name: outcomes[job] for job, name in _column_names(list(outcomes)).items()})
        table.insert(0, "dataset", plan.panel.name)
        return table


def plan_datasets(sources: Sequence[Source], settings: Settings) -> list[Plan]:
    plans: list[Plan] = []
    for source in sources:
        name = named(source)
        protocol = protocol_for(name, settings)
        horizons = tuple(sorted(set(settings.evaluation.horizons or protocol.default_horizons(name))))
        check_horizon(horizons[-1])
        OwnMetric.given(settings.evaluation.metric, horizons)
        panel = open_source(source, settings, horizons[-1], protocol)
        if any(plan.panel.name == panel.name for plan in plans):
            if name:
                raise InputError(f"--dataset names {name} twice.")
            panel = replace(panel, name=f"{panel.name} #{len(plans) + 1}")
        plans.append(protocol.of(panel, horizons, settings))
        if settings.output.totals:
            plans[-1].check_totals(settings.output.totals)
        announce(panel, plans[-1].latest_windows())
    return plans


def make_jobs(plans: Sequence[Plan], entries: Sequence[Entry]) -> list[Job]:
    jobs = []
    for plan in plans:
        for entry in entries:
            apart = plan.fits_each_horizon or entry.settings.evaluation.per_horizon
            groups = [(horizon,) for horizon in plan.horizons] if apart else [plan.horizons]
            jobs += [Job(plan, entry, horizons) for horizons in groups]
    return jobs


def job_estimates(jobs: Sequence[Job], resources: Resources) -> list[Estimate]:
    return [estimate_of(job.plan.panel.name, job.entry, _estimate_usage(job, resources), resources) for job in jobs]


def previewed(jobs: Sequence[Job], shared: Resources) -> tuple[str, Messages]:
    """One method's label, and a prompt just as it would send it. The hybrid's is preferred, as it holds the most."""
    job = min(jobs, key=lambda job: (not job.entry.llm, job.entry.name != "hybrid"))
    if not (job.entry.llm and shared.llm.named):
        return "", []
    return job.entry.label, first_prompt(
        lambda: job.plan.score(job, method_of(job.entry, shared), shared, JobOutcome()), shared
    )


def run_jobs(jobs: Sequence[Job], estimates: Sequence[Estimate], workers: Workers) -> Evaluation:
    results = list(zip(jobs, workers.map(_run_job, jobs, estimates), strict=True))
    scoring.keep_common_windows(results)
    return Evaluation(results)


def _estimate_usage(job: Job, shared: Resources) -> UsageEstimate:
    return job.plan.estimate_usage(job, method_of(job.entry, shared), shared) if job.entry.llm else UsageEstimate()


def _run_job(job: Job, shared: Resources) -> JobOutcome:
    """A broken set-up ends the whole run. Any other failure is this job's alone."""
    entry, outcome, started = job.entry, JobOutcome(), time.perf_counter()
    before = shared.usage
    try:
        with method_span(entry, job.plan.panel.name, job.horizons) as current:
            job.plan.score(job, method_of(entry, shared), shared, outcome)
            own = [OwnBacktest(**vars(one)) if isinstance(one, Backtest) else one for one in outcome.findings]
            outcome.findings = [*own, *llm_findings(entry, shared)]
            current.outputs = traced(outcome.findings)
    except SetupError:
        raise
    except Exception as error:
        log.debug("%s failed", entry.label, exc_info=True)
        outcome.capped = isinstance(error, BudgetError)
        outcome.error = str(error) if isinstance(error, AgentsfError) else f"{type(error).__name__}: {error}"
    outcome.usage, outcome.seconds = shared.usage - before, time.perf_counter() - started
    outcome.error = outcome.error or outcome.usage.stopped  # a method may have gone on without its LLM
    if entry.llm and spec_of(entry.method).llm == "if named" and len(outcome.losses):
        outcome.llm_value = _unless_untested(_llm_value(job, outcome, shared), outcome)
    return outcome


def _unless_untested(value: LLMValue, outcome: JobOutcome) -> LLMValue:
    """The same error with an LLM that had no say is no measure of it."""
    reasons = (record.untested for record in of_type(outcome.findings, ReviewRecord))
    if untested := "stopped" if outcome.usage.stopped else next(filter(None, reasons), None):
        return replace(value, change=value.change or None, untested=untested)
    return value


def _llm_value(job: Job, outcome: JobOutcome, shared: Resources) -> LLMValue:
    """Score the same method again without its LLM. That is no competitor, and has no row in the tables."""
    entry, plain = job.entry, JobOutcome()
    name = entry.label + (f" (seed {entry.seed})" if len(entry.settings.evaluation.seeds) > 1 else "")
    name += f" at horizon {job.horizons[0]}" if job.horizons != job.plan.horizons else ""
    if not (outcome.usage.calls or outcome.usage.cached_calls):
        return LLMValue(name, 0.0)
    twin = replace(job, entry=replace(entry, llm="", label=f"{entry.label} without the LLM"))
    try:
        with method_span(twin.entry, job.plan.panel.name, job.horizons):
            job.plan.score(twin, method_without_llm(entry, shared), shared, plain)
    except Exception:  # the scores that were paid for matter more
        log.debug("%s failed", twin.entry.label, exc_info=True)
        return LLMValue(name)
    scoring.keep_common_windows([(job, outcome), (twin, plain)])
    return llm_value(name, (job, outcome), (twin, plain))


def _column_names(jobs: Sequence[Job]) -> dict[Job, str]:
    """The method's label, with its seed or horizon where it ran more than once."""
    seeds = Counter(label for label, _ in {(job.entry.label, job.entry.seed) for job in jobs})
    return {
        job: job.entry.label
        + (f"_seed{job.entry.seed}" if seeds[job.entry.label] > 1 else "")
        + (f"_h{job.horizons[0]}" if job.horizons != job.plan.horizons else "")
        for job in jobs
    }
