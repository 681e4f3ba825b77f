"""Every method's forecasts of one dataset, side by side with the truth."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from agentsf.evals import scoring
from agentsf.evals.jobs import Job
from agentsf.evals.plan import Plan


def predictions_table(plan: Plan, results: Sequence[scoring.Result]) -> pd.DataFrame:
    names = _column_names([job for job, _ in results])
    if plan.protocol == "long":
        keys = ["unique_id", "ds", "cutoff"]
        kept = {names[job]: o.predictions.set_index(keys) for job, o in results if o.predictions is not None}
        if not kept:
            return pd.DataFrame(columns=["dataset", *keys, "y"])
        table = pd.concat({name: frame["forecast"] for name, frame in kept.items()}, axis=1)
        table.insert(0, "y", pd.concat([frame["y"] for frame in kept.values()], axis=1).bfill(axis=1).iloc[:, 0])
        table = table.reset_index()
    else:
        windows, longest = plan.truth.shape
        rows = [(one.series.times, np.repeat(one.rows, longest)) for one in plan.ordered]
        steps = [times[at + np.arange(len(at)) % longest] for times, at in rows]
        cutoffs = [times[at - 1] for times, at in rows]
        table = pd.DataFrame(
            {
                "unique_id": np.repeat(plan.windows["unique_id"].to_numpy(), longest),
                "ds": steps[0].append(steps[1:]),
                "cutoff": cutoffs[0].append(cutoffs[1:]),
                "y": plan.truth.ravel(),
            }
        )
        for job, outcome in results:
            points = np.full((windows, longest), np.nan)
            for row, forecast in zip(points, outcome.forecasts, strict=False):
                row[: len(forecast.mean)] = forecast.mean
            table[names[job]] = points.ravel()
    table.insert(0, "dataset", plan.panel.name)
    return table


def _column_names(jobs: Sequence[Job]) -> dict[Job, str]:
    """The method's label, with its seed or horizon where it ran more than once."""
    seeds = Counter(label for label, _ in {(job.entry.label, job.entry.seed) for job in jobs})
    return {
        job: job.entry.label
        + (f"_seed{job.entry.seed}" if seeds[job.entry.label] > 1 else "")
        + (f"_h{job.horizons[0]}" if job.horizons != job.plan.horizons else "")
        for job in jobs
    }
