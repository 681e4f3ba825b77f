"""One method beside the forecast that a user would otherwise have: their own, or seasonal naive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from agentsf.backtest.compare import compare
from agentsf.classical.naive import last_season
from agentsf.core.arrays import Array
from agentsf.core.errors import InputError
from agentsf.core.findings import Finding
from agentsf.data.files import Source
from agentsf.engine.entries import Entry
from agentsf.evals.protocols.latest import LatestPlan
from agentsf.evals.protocols.plan import Job, Plan
from agentsf.evals.rival import Rival
from agentsf.evals.scoring import WINDOW_KEY, Result
from agentsf.evals.sources import named

SEASONAL_NAIVE = "seasonal naive"


@dataclass(frozen=True, kw_only=True)
class Versus(Finding):
    """The change in absolute error from `rival` to `method`, and in how many of the `unit`s the method was better."""

    kind = "versus"
    method: str
    rival: str
    change: float  # -0.2 is a fifth less
    interval: tuple[float, float] | None  # 95%
    better: int
    windows: int
    unit: str = "window"

    @classmethod
    def of(cls, method: str, rival: str, own: Array, theirs: Array, *, overlap: int, unit: str = "window") -> "Versus":
        """From each one's absolute error in each window, in time order."""
        found = compare(theirs, own, overlap=overlap)
        figures = {"change": found.change, "interval": found.interval, "better": int((own < theirs).sum())}
        return cls(method=method, rival=rival, windows=len(own), unit=unit, **figures)  # type: ignore[arg-type]


def rival_job(plan: Plan, source: Source, entries: Sequence[Entry]) -> Job:
    """It is scored under the settings of the first entry, which is naive's."""
    name = str(entries[0].settings.evaluation.rival)
    if named(source) or not isinstance(plan, LatestPlan):
        raise InputError("--rival names a column of your own file, under the latest protocol. Leave it out here.")
    if name in ("unique_id", "ds", "cutoff", "y", "dataset", *(entry.label for entry in entries)):
        raise InputError(f"--rival {name} has the name of a method, or of a column of the results. Rename the column.")
    rival = Rival.read(source, plan.panel, entries[0].settings)
    rival.check_covers([(own.series, own.rows) for own in plan.origins], max(plan.horizons))
    return Job(plan, replace(entries[0], method=rival, name=name, label=name), plan.horizons)


def versus(results: Sequence[Result], ranked: Sequence[str]) -> list[Versus]:
    """Of one dataset's best method, by the order of the `ranked` labels, at its longest horizon."""
    plan = results[0][0].plan
    if not isinstance(plan, LatestPlan):
        return []
    horizon, rival = (
        max(plan.horizons),
        next((job.entry.label for job, _ in results if isinstance(job.entry.method, Rival)), ""),
    )

    def errors(label: str) -> "pd.Series[float]":
        own = [outcome.losses for job, outcome in results if job.entry.label == label and len(outcome.losses)]
        losses = pd.concat(own).query(f"horizon == {horizon}")
        return losses.groupby([*WINDOW_KEY, "fold"])["unscaled"].mean()

    if not (best := next((label for label in ranked if label not in (rival, "seasonal-naive")), "")):
        return []
    if rival not in ranked:
        points = np.array([last_season(window) for _, windows in plan.rounds(horizon) for window in windows])
        theirs = pd.Series(np.nansum(np.abs(points - plan.truth), axis=1), pd.MultiIndex.from_frame(plan.windows))
    both = pd.concat([errors(best), errors(rival) if rival in ranked else theirs], axis=1).dropna()
    own, others = both.groupby("fold").sum()[::-1].to_numpy().T
    name = rival if rival in ranked else SEASONAL_NAIVE
    return [Versus.of(best, name, own, others, overlap=plan.overlap([horizon]))] if len(own) else []
