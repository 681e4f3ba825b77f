"""From each job's window losses to the tables of scores."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from agentsf.backtest.compare import compare
from agentsf.core.metrics import METRICS, summarise
from agentsf.evals.protocols.plan import Job, JobOutcome, Plan
from agentsf.llm.usage import Usage

Result = tuple[Job, JobOutcome]

WINDOW_KEY = ["unique_id", "origin"]
_COMPARISON = ["skill", "gap", "gap_lo", "gap_hi", "winner"]
_NAMES = [
    "dataset",
    "method",
    "horizon",
    "llm",
    "variant",
    "seed",
    "label",
    "windows",
    "fallbacks",
    "rows_seen",
    "error",
]
_SUMMARY = ["stand_in", "seeds", "mse_spread", "seconds", *Usage().as_dict()]


def own_column(job: Job) -> str | None:
    """The column of the user's own metric: its name, unless the tables use that."""
    name = job.metric.name if job.metric else None
    return f"own_{name}" if name in (*METRICS, *_COMPARISON, *WINDOW_KEY, *_NAMES, *_SUMMARY) else name


def keep_common_windows(results: Sequence[Result]) -> None:
    """After a cap, compare only the windows that every method finished."""
    for job, outcome in results:
        if outcome.capped and len(outcome.losses):
            finished = pd.MultiIndex.from_frame(outcome.losses[WINDOW_KEY])
            for other_job, other in results:
                if other_job.plan is job.plan and len(other.losses):
                    other.losses = other.losses[pd.MultiIndex.from_frame(other.losses[WINDOW_KEY]).isin(finished)]


def metrics_table(results: Sequence[Result]) -> pd.DataFrame:
    """A row for each dataset, method, horizon, LLM, variant and seed."""
    frames = []
    for job, outcome in results:
        joint = job.plan.windows_hold_all_series
        scores = _scores(outcome.losses, ["horizon"], joint=joint) if len(outcome.losses) else _no_scores(job)
        frames.append(_named(scores, job).assign(rows_seen=outcome.rows_seen or "all", error=outcome.error))
    table = pd.concat(frames, ignore_index=True)
    compared = [
        _compare(plan, results, [horizon]).assign(horizon=horizon)
        for plan in plans_of(results)
        for horizon in plan.horizons
    ]
    return table.merge(pd.concat(compared), on=["dataset", "label", "horizon"], how="left")


def series_table(results: Sequence[Result]) -> pd.DataFrame:
    """The same scores, for each series."""
    frames = [_named(_scores(o.losses, ["horizon", "unique_id"]), job) for job, o in results if len(o.losses)]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def summary_table(results: Sequence[Result], metrics: pd.DataFrame) -> pd.DataFrame:
    """A row for each dataset and competitor: scores averaged over horizons and seeds, and what it took."""
    rows = []
    for (dataset, label), scores in metrics.groupby(["dataset", "label"], sort=False):
        own = [(job, o) for job, o in results if (job.plan.panel.name, job.entry.label) == (dataset, label)]
        entry, usage = own[0][0].entry, sum((outcome.usage for _, outcome in own), Usage())
        names = [*METRICS, *filter(None, [own_column(own[0][0])])]
        by_seed = scores.groupby("seed")[names].agg(lambda values: values.mean(skipna=False))
        counts = scores[["windows", "fallbacks"]].max()
        rows.append(
            {"dataset": dataset, "label": label, "method": entry.name, "llm": entry.llm}
            | {"stand_in": entry.stand_in, "variant": entry.variant, **by_seed.mean(), **counts}
            | {
                "seeds": len(by_seed),
                "mse_spread": by_seed["mse"].std(),
                "rows_seen": scores["rows_seen"].iloc[0],
            }
            | usage.as_dict()
            | {
                "seconds": sum(o.seconds for _, o in own),
                "error": next((o.error for _, o in own if o.error), ""),
            }
        )
    compared = pd.concat([_compare(plan, results, plan.horizons) for plan in plans_of(results)])
    return pd.DataFrame(rows).merge(compared, on=["dataset", "label"], how="left")


def compared_loss(plan: Plan, point: str) -> str:
    """The loss that suits the point forecast, scaled if large series would otherwise drown small ones."""
    loss = "absolute" if point == "median" else "squared"
    return f"scaled_{loss}" if plan.mixes_units else loss


def _compare(plan: Plan, results: Sequence[Result], horizons: Sequence[int]) -> pd.DataFrame:
    """Skill against naive, and each competitor's gap to the best as a share of the best's loss."""
    by_fold = fold_losses(plan, results, horizons)
    rows = []
    if len(by_fold):
        means, overlap = by_fold.mean(), plan.overlap(horizons)
        best = means.idxmin()
        unit = means[best] or math.nan
        intervals = {
            label: compare(by_fold[best].to_numpy(), by_fold[label].to_numpy(), overlap=overlap).bounds
            for label in by_fold
            if label != best
        }
        wins = bool(intervals) and all(low > 0 for low, _ in intervals.values())
        for label, mean in means.items():
            low, high = intervals.get(label, (math.nan, math.nan))
            skill = 1 - mean / (means.get("naive") or math.nan)
            rows.append((label, skill, (mean - means[best]) / unit, low, high, wins and label == best))
    table = pd.DataFrame(rows, columns=["label", *_COMPARISON]).assign(dataset=plan.panel.name)
    return table.astype(dict.fromkeys(_COMPARISON, float) | {"winner": bool})


def fold_losses(plan: Plan, results: Sequence[Result], horizons: Sequence[int]) -> pd.DataFrame:
    """(fold, competitor): the loss for each step, pooled over series and averaged over horizons and seeds."""
    columns: dict[str, list[pd.Series]] = {}
    unfinished = set()
    for job, outcome in results:
        for horizon in set(job.horizons) & set(horizons) if job.plan is plan else ():
            if not len(outcome.losses):
                unfinished.add(job.entry.label)
                continue
            loss = compared_loss(plan, job.entry.settings.prediction.point)
            steps = "scaled_steps" if plan.mixes_units else "steps"
            sums = outcome.losses[outcome.losses["horizon"] == horizon].groupby("fold")[[loss, steps]].sum()
            columns.setdefault(job.entry.label, []).append(sums[loss] / (sums[steps].mean() or math.nan))
    finished = {label: parts for label, parts in columns.items() if label not in unfinished}
    return pd.DataFrame({label: pd.concat(parts, axis=1).mean(axis=1) for label, parts in finished.items()}).dropna()


def _scores(losses: pd.DataFrame, by: list[str], *, joint: bool = False) -> pd.DataFrame:
    windows = losses.groupby([*by, "origin"], sort=False)["fallback"].any().reset_index() if joint else losses
    counts = windows.groupby(by, sort=False)["fallback"].agg(windows="size", fallbacks="sum").reset_index()
    scores = summarise(losses, by)
    if "own" in losses:
        scores = scores.merge(losses.groupby(by)["own"].mean().reset_index(), on=by)
    return scores.merge(counts, on=by)


def _no_scores(job: Job) -> pd.DataFrame:
    names = [*METRICS, "own"] if job.metric else METRICS
    return pd.DataFrame({"horizon": job.horizons, **dict.fromkeys(names, np.nan), "windows": 0, "fallbacks": 0})


def _named(scores: pd.DataFrame, job: Job) -> pd.DataFrame:
    entry = job.entry
    who = {"llm": entry.llm, "variant": entry.variant, "seed": entry.seed}
    table = scores.assign(dataset=job.plan.panel.name, method=entry.name, label=entry.label, **who)
    table = table.rename(columns={"own": own_column(job)})
    first = ["dataset", "method", "horizon", *who]
    return table[[*first, *table.columns.drop(first)]]


def plans_of(results: Sequence[Result]) -> list[Plan]:
    return list(dict.fromkeys(job.plan for job, _ in results))
