"""An evaluation's scores, as tables."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from agentsf.core.findings import of_type
from agentsf.core.wording import counted, dollars
from agentsf.evals.evaluation import Evaluation
from agentsf.evals.levels import LevelScores
from agentsf.evals.protocols.plan import Plan
from agentsf.evals.scoring import compared_loss, own_column
from agentsf.report.table import TextTable, figure, percent

_SCALES = {
    "train": "in deviations of the training part",
    "context": "in deviations of each context",
    "none": "in the data's units",
}
_LOSSES = {"squared": "MSE", "absolute": "MAE", "scaled_squared": "scaled MSE", "scaled_absolute": "scaled MAE"}


@dataclass(frozen=True)
class Measure:
    """An error that is given by horizon. `key` is its column in `horizon_scores`."""

    key: str
    name: str
    unit: str


def measures_of(plan: Plan, evaluation: Evaluation) -> list[Measure]:
    """The one that ranks the methods comes first."""
    job = evaluation.results[0][0]
    ranking = _LOSSES[compared_loss(plan, job.entry.settings.prediction.point)]
    measures = [Measure(metric, metric.upper(), _SCALES[plan.scale]) for metric in ("mse", "mae")]
    if plan.mixes_units:
        measures.append(Measure("scaled", ranking, "with each series' errors divided by its seasonal naive's"))
    if column := own_column(job):
        measures.append(Measure("own", column, _SCALES["none"]))
    return sorted(measures, key=lambda measure: measure.key == "own" or measure.name != ranking)


def horizon_scores(evaluation: Evaluation) -> pd.DataFrame:
    """A row for each dataset, label, horizon and seed, from which the tables and the charts are both made."""
    metrics, key, own = evaluation.metrics, ["dataset", "label", "horizon"], own_column(evaluation.results[0][0])
    scaled = [evaluation.ranking_errors.get(row, math.nan) for row in metrics[key].itertuples(index=False, name=None)]
    return metrics[[*key, "mse", "mae"]].assign(scaled=scaled, own=metrics[own] if own else math.nan)


def evaluation_tables(evaluation: Evaluation) -> list[TextTable]:
    tables, by_horizon = [], horizon_scores(evaluation)
    for plan in evaluation.plans:
        scores, summary = (table[table["dataset"] == plan.panel.name] for table in (by_horizon, evaluation.summary))
        prediction = evaluation.results[0][0].entry.settings.prediction
        own = [_by_horizon(plan, measure, scores, summary) for measure in measures_of(plan, evaluation)]
        own += [_standing(plan, summary, prediction.point, prediction.level[0]), _effort(plan, summary)]
        own += _by_level(plan, evaluation, prediction.level[0])
        tables += [replace(table, dataset=plan.panel.name) for table in own]
    return tables


def _by_horizon(plan: Plan, measure: Measure, scores: pd.DataFrame, summary: pd.DataFrame) -> TextTable:
    means = scores.groupby(["label", "horizon"])[measure.key].mean()
    several, rows = len(plan.horizons) > 1, []
    for row in summary.itertuples():
        errors = [means[row.label, horizon] for horizon in plan.horizons]
        rows.append([_name(row), *map(figure, errors), *[figure(sum(errors) / len(errors))] * several])
    header = ["method", *(f"h={horizon}" for horizon in plan.horizons), *["mean"] * several]
    return TextTable(f"{plan.panel.name}: {measure.name}, {measure.unit}", header, rows)


def _standing(plan: Plan, summary: pd.DataFrame, point: str, level: float) -> TextTable:
    def ratio(name: str) -> Callable[[Any], str]:
        return lambda row: "undefined" if pd.isna(getattr(row, name)) and row.windows else figure(getattr(row, name))

    columns: dict[str, Callable[[Any], str]] = {
        "method": _name,
        "skill": lambda row: percent(row.skill),
        "gap to best": _gap,
    }
    if (summary["seeds"] > 1).any():
        columns["MSE spread"] = lambda row: figure(row.mse_spread)
    if not plan.follows_a_paper:
        columns |= {"MASE": ratio("mase"), "RMSSE": ratio("rmsse"), "bias": lambda row: figure(row.bias)}
        columns[f"in {level:g}%"] = lambda row: "-" if pd.isna(row.coverage) else f"{row.coverage:.0%}"
    note = (
        f"Skill is the share of naive's {_LOSSES[compared_loss(plan, point)]} removed. The gap has a 95% paired "
        "interval, and a winner is marked only if it beats every rival."
    )
    return _table(f"{plan.panel.name}: standing over all horizons, {plan.protocol} protocol", columns, summary, [note])


def _by_level(plan: Plan, evaluation: Evaluation, level: float) -> list[TextTable]:
    """Under --totals. A method's seeds are averaged."""
    scores = [
        {"label": job.entry.label, **vars(score)}
        for job, outcome in evaluation.results
        for found in of_type(outcome.findings, LevelScores)
        for score in found.scores
        if job.plan is plan
    ]
    if not scores:
        return []
    means = pd.DataFrame(scores).groupby(["level", "label"], sort=False).mean().reset_index()
    columns: dict[str, Callable[[Any], str]] = {
        "level: method": lambda row: f"{row.level}: {row.label}",
        "series": lambda row: f"{row.series:,.0f}",
        "MASE": lambda row: figure(row.mase),
        "MAE": lambda row: figure(row.mae),
        "bias": lambda row: figure(row.bias),
        f"in {level:g}%": lambda row: "-" if pd.isna(row.coverage) else f"{row.coverage:.0%}",
    }
    note = "It covers the dates from which every series was forecast."
    return [_table(f"{plan.panel.name}: each level", columns, means.sort_values("series", kind="stable"), [note])]


def _effort(plan: Plan, summary: pd.DataFrame) -> TextTable:
    columns: dict[str, Callable[[Any], str]] = {
        "method": _name,
        "fallbacks": lambda row: f"{row.fallbacks:,}/{row.windows:,}",
        "rows seen": lambda row: str(row.rows_seen),
    }
    if summary["llm"].any():
        columns["calls (cached)"] = lambda row: (
            f"{row.calls - row.lost_calls:,} ({row.cached_calls:,})" if row.llm else "-"
        )
        columns["tokens"] = lambda row: f"{row.tokens_in + row.tokens_out:,}" if row.llm else "-"
        columns["cost"] = lambda row: dollars(_replies_cost(row)) if row.llm else "-"
        columns["uncached"] = lambda row: dollars(row.uncached_cost_usd) if row.llm else "-"
    columns["time"] = lambda row: f"{row.seconds:.1f} s"
    notes = [
        f"{model} is a small stand-in: its score says little about the method with a capable LLM."
        for model in summary.loc[summary["stand_in"], "llm"].unique()
    ]
    notes += [
        f"{row.label} also made {counted(row.lost_calls, 'call')} whose reply never came"
        + f", for which at most {dollars(row.lost_cost_usd)} is allowed" * bool(row.lost_cost_usd)
        + "."
        for row in summary[summary["lost_calls"] > 0].itertuples()
    ]
    return _table(f"{plan.panel.name}: what it took", columns, summary, notes)


def _replies_cost(row: Any) -> float | None:
    return row.cost_usd and row.cost_usd - row.lost_cost_usd


def _table(title: str, columns: dict[str, Callable[[Any], str]], summary: pd.DataFrame, notes: list[str]) -> TextTable:
    return TextTable(
        title,
        list(columns),
        [[cell(row) for cell in columns.values()] for row in summary.itertuples()],
        notes,
    )


def _name(row: Any) -> str:
    state = "" if not row.error else " [stopped early]" if row.windows else " [failed]"
    return row.label + (" (stand-in)" if row.stand_in else "") + state


def _gap(row: Any) -> str:
    if row.winner is True:
        return "winner"
    if row.gap == 0:
        return "lowest"
    return percent(row.gap) + ("" if not math.isfinite(row.gap_lo) else f" ({row.gap_lo:+z.0%} to {row.gap_hi:+z.0%})")
