"""A job is one method on one dataset: the unit that runs, fails or moves to a worker alone."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from agentsf.core.errors import AgentsfError, BudgetError, SetupError
from agentsf.core.method import Demand, Findings, Forecast, Method
from agentsf.core.metrics import window_losses
from agentsf.core.series import Window
from agentsf.evals.entry import Entry, method_of, method_span
from agentsf.evals.plan import Plan
from agentsf.evals.predicting import calibrated, fit, predict
from agentsf.graphs.resources import Resources
from agentsf.llm.usage import Usage

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Job:
    plan: Plan
    entry: Entry
    horizons: tuple[int, ...]  # all scored from one forecast at the longest


@dataclass(eq=False)
class Outcome:
    """`losses` has a row for each horizon and window: see `metrics.window_losses` and `Plan.windows`."""

    losses: pd.DataFrame = field(default_factory=pd.DataFrame)
    forecasts: list[Forecast] = field(default_factory=list)  # of the first windows of the plan
    predictions: pd.DataFrame | None = None  # the long protocol's, which keeps no Forecast
    findings: list[Findings] = field(default_factory=list)  # one for each fit
    rows_seen: int | None = None
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0
    error: str = ""
    capped: bool = False


def run_job(job: Job, shared: Resources) -> Outcome:
    """A broken set-up ends the whole run. Any other failure is this job's alone."""
    entry, outcome, started = job.entry, Outcome(), time.perf_counter()
    before = shared.usage
    try:
        with method_span(entry, job.plan.panel.name, job.horizons) as current:
            _run(job, method_of(entry, shared), outcome)
            current.outputs = outcome.findings
    except SetupError:
        raise
    except Exception as error:
        log.debug("%s failed", entry.label, exc_info=True)
        outcome.capped = isinstance(error, BudgetError)
        outcome.error = str(error) if isinstance(error, AgentsfError) else f"{type(error).__name__}: {error}"
    if outcome.forecasts and (outcome.capped or not outcome.error):
        outcome.losses = _losses(job, outcome.forecasts)
    outcome.usage, outcome.seconds = shared.usage - before, time.perf_counter() - started
    return outcome


def job_demand(job: Job, shared: Resources) -> Demand:
    if not job.entry.llm:
        return Demand()
    method = method_of(job.entry, shared)
    if job.plan.protocol == "long":
        from agentsf.evals.long import long_demand

        return long_demand(job, method)
    return sum((method.demand(*work) for work in job.plan.rounds(max(job.horizons))), Demand())


def _run(job: Job, method: Method, outcome: Outcome) -> None:
    if job.plan.protocol == "long":
        from agentsf.evals.long import score_long

        outcome.losses, outcome.predictions = score_long(job, method)
        outcome.findings, outcome.rows_seen = [method.findings()], method.rows_seen
        return
    options = job.entry.settings.prediction
    if job.plan.protocol == "short":
        options = options.without_limits()
    for history, windows in job.plan.rounds(max(job.horizons)):
        fit(method, history)
        outcome.rows_seen = method.rows_seen
        ask = partial(predict, method, options=options, calibration=calibrated(method, history))
        _predict_until_capped(ask, windows, outcome.forecasts)
        outcome.findings.append(method.findings())


def _predict_until_capped(
    ask: Callable[[Sequence[Window]], list[Forecast]], windows: Sequence[Window], forecasts: list[Forecast]
) -> None:
    try:
        forecasts += ask(windows)
    except BudgetError:
        for window in windows:  # collects what was paid for from the cache, then meets the cap again
            forecasts += ask([window])


def _losses(job: Job, forecasts: Sequence[Forecast]) -> pd.DataFrame:
    plan, done = job.plan, len(forecasts)
    point = np.stack([forecast.mean for forecast in forecasts])
    quantiles = np.array([forecast.quantiles for forecast in forecasts])
    scales = plan.scales.of(slice(done))
    windows = plan.windows[:done].assign(fallback=[bool(forecast.fallback) for forecast in forecasts])
    level = job.entry.settings.prediction.level[0]
    by_horizon = [
        window_losses(
            truth=plan.truth[:done, :h],
            point=point[:, :h],
            quantiles=quantiles[..., :h],
            scales=scales,
            level=level,
        ).assign(horizon=h, **windows)
        for h in job.horizons
    ]
    return pd.concat(by_horizon, ignore_index=True)
