"""The evaluation run: every method on every dataset's windows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from agentsf.core.errors import InputError
from agentsf.core.options.settings import Settings
from agentsf.data.files import Source
from agentsf.data.limits import check_horizon
from agentsf.evals import scoring
from agentsf.evals.entry import Entry
from agentsf.evals.estimate import Need, need_of
from agentsf.evals.jobs import Job, job_demand, run_job
from agentsf.evals.plan import Plan
from agentsf.evals.predictions import predictions_table
from agentsf.evals.protocols import default_horizons, make_plan, protocol_for
from agentsf.evals.sources import announce, named, open_source
from agentsf.evals.workers import Workers
from agentsf.graphs.resources import Resources


@dataclass(frozen=True, eq=False)
class Evaluation:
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
    def series_metrics(self) -> pd.DataFrame:
        return scoring.series_table(self.results)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """In the data's units. `cutoff` is the last date that the window saw."""
        frames = [predictions_table(plan, [r for r in self.results if r[0].plan is plan]) for plan in self.plans]
        return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)

    @property
    def failures(self) -> list[str]:
        """One line for each distinct fault."""
        places: dict[str, list[str]] = {}
        for job, outcome in self.results:
            if outcome.error:
                places.setdefault(outcome.error, []).append(f"{job.entry.label} on {job.plan.panel.name}")
        return [f"{', '.join(dict.fromkeys(where))}: {error}" for error, where in places.items()]


def plan_datasets(sources: Sequence[Source], settings: Settings) -> list[Plan]:
    plans: list[Plan] = []
    for source in sources:
        name = named(source)
        protocol = protocol_for(name, settings)
        horizons = tuple(sorted(set(settings.evaluation.horizons or default_horizons(protocol, name))))
        check_horizon(horizons[-1])
        panel = open_source(source, settings, horizons[-1], protocol)
        if any(plan.panel.name == panel.name for plan in plans):
            if name:
                raise InputError(f"--dataset names {name} twice.")
            panel = replace(panel, name=f"{panel.name} #{len(plans) + 1}")
        plans.append(plan := make_plan(panel, protocol, horizons, settings))
        announce(panel, [one.series.window(one.rows[-1], horizons[-1]) for one in plan.origins])
    return plans


def make_jobs(plans: Sequence[Plan], entries: Sequence[Entry]) -> list[Job]:
    jobs = []
    for plan in plans:
        for entry in entries:
            apart = plan.protocol == "long" or entry.settings.evaluation.per_horizon
            groups = [(horizon,) for horizon in plan.horizons] if apart else [plan.horizons]
            jobs += [Job(plan, entry, horizons) for horizons in groups]
    return jobs


def job_needs(jobs: Sequence[Job], resources: Resources) -> list[Need]:
    return [need_of(job.plan.panel.name, job.entry, job_demand(job, resources), resources) for job in jobs]


def run_jobs(jobs: Sequence[Job], needs: Sequence[Need], workers: Workers) -> Evaluation:
    results = list(zip(jobs, workers.map(run_job, jobs, needs), strict=True))
    scoring.keep_common_windows(results)
    return Evaluation(results)
