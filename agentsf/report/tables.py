"""Results as tables of text, which the terminal, Markdown, LaTeX and the report all draw."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import pandas as pd

from agentsf.data.write import iso_times
from agentsf.evals.evaluation import Evaluation
from agentsf.evals.forecasting import Outlook
from agentsf.evals.protocols import Plan
from agentsf.evals.scoring import compared_loss

if TYPE_CHECKING:
    from agentsf.evals.optimizing import Optimized

_FORECAST_ROWS, _CURVE_ROWS = 60, 15
_SCALES = {
    "train": "in deviations of the training part",
    "context": "in deviations of each context",
    "none": "in the data's units",
}
_LOSSES = {"squared": "MSE", "absolute": "MAE", "scaled_squared": "scaled MSE", "scaled_absolute": "MASE"}


@dataclass(frozen=True)
class Table:
    """The first column names the row, and the others hold figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = field(default_factory=list)


def evaluation_tables(evaluation: Evaluation) -> list[Table]:
    tables = []
    for plan in evaluation.plans:
        metrics, summary = (
            table[table["dataset"] == plan.panel.name] for table in (evaluation.metrics, evaluation.summary)
        )
        prediction = evaluation.results[0][0].entry.settings.prediction
        tables += [_by_horizon(plan, metric, metrics, summary) for metric in ("mse", "mae")]
        tables += [_standing(plan, summary, prediction.point, prediction.level[0]), _effort(plan, summary)]
    return tables


def estimate_tables(estimate: pd.DataFrame) -> list[Table]:
    counts = ["calls", "tokens_in", "tokens_out"]
    rows = [
        [
            f"{row.label} on {row.dataset}",
            row.llm or "-",
            *(f"{getattr(row, n):,}" for n in counts),
            dollars(row.cost_usd),
        ]
        for row in estimate.itertuples()
    ]
    total = [
        "total",
        "",
        *(f"{estimate[n].sum():,}" for n in counts),
        dollars(estimate["cost_usd"].sum(skipna=False)),
    ]
    note = "An upper estimate that ignores the cache, second tries and a reasoning model's thinking. No call was made."
    return [Table("Dry run", ["method", "LLM", "calls", "tokens in", "tokens out", "cost"], [*rows, total], [note])]


def forecast_table(outlook: Outlook) -> Table:
    """The first rows of a forecast."""
    frame = outlook.frame[:_FORECAST_ROWS]
    cells = frame.assign(ds=iso_times(frame["ds"])).map(lambda v: figure(v) if isinstance(v, float) else str(v))
    hidden = len(outlook.frame) - len(frame)
    notes = [f"{hidden:,} more rows. --out FILE or a pipe gets them all."] if hidden else []
    return Table(f"{outlook.panel.name}: {outlook.entry.label}", list(frame), cells.to_numpy().tolist(), notes)


def prompt_tables(optimized: "Optimized") -> list[Table]:
    """The learning curve, where it moved, and the lessons' effects."""
    rounds, lessons = optimized.ledger.rounds, optimized.prompt.lessons
    moved = [
        one for at, one in enumerate(rounds) if at in (0, len(rounds) - 1) or one.lessons != rounds[at - 1].lessons
    ]
    moved = moved[:-1][:: math.ceil(len(moved) / _CURVE_ROWS) or 1] + moved[-1:]
    widest = max((one.practice_error for one in moved), default=0) or 1
    curve = [
        [
            f"{one.calls:,}",
            str(len(one.lessons)),
            figure(one.practice_error),
            ("#" * round(24 * one.practice_error / widest)).ljust(24),
        ]
        for one in moved
    ]
    note = "Practice error comes from windows that the search used, so it flatters. Trust the held-out error."
    tables = [Table("Learning curve", ["calls", "lessons", "practice error", ""], curve, [note])]
    if lessons:
        rows = [[shorten(one.text, 70), percent(one.effect), str(one.windows or "-")] for one in lessons]
        tables.append(Table("Each lesson's change to the held-out error", ["lesson", "effect", "windows"], rows))
    return tables


def figure(value: float) -> str:
    if pd.isna(value):
        return "-"
    size = abs(value)
    return (
        f"{value:.3g}"
        if size >= 1e7 or 0 < size < 1e-4
        else f"{value:,.{4 if size < 10 else 2 if size < 1000 else 0}f}"
    )


def percent(value: float | None) -> str:
    return "-" if value is None or pd.isna(value) else f"{value:+z.1%}"


def dollars(value: float | None) -> str:
    return "unknown" if value is None or pd.isna(value) else f"${value:,.{4 if 0 < value < 0.1 else 2}f}"


def _by_horizon(plan: Plan, metric: str, metrics: pd.DataFrame, summary: pd.DataFrame) -> Table:
    scores = metrics.groupby(["label", "horizon"])[metric].mean()
    rows = [
        [
            _name(row),
            *(figure(scores[row.label, horizon]) for horizon in plan.horizons),
            figure(getattr(row, metric)),
        ]
        for row in summary.itertuples()
    ]
    header = ["method", *(f"h={horizon}" for horizon in plan.horizons), "mean"]
    return Table(f"{plan.panel.name}: {metric.upper()}, {_SCALES[plan.scale]}", header, rows)


def _standing(plan: Plan, summary: pd.DataFrame, point: str, level: float) -> Table:
    def ratio(name: str) -> Callable[[Any], str]:
        return lambda row: "undefined" if pd.isna(getattr(row, name)) and row.windows else figure(getattr(row, name))

    columns: dict[str, Callable[[Any], str]] = {
        "method": _name,
        "skill": lambda row: percent(row.skill),
        "gap to best": _gap,
    }
    if (summary["seeds"] > 1).any():
        columns["MSE spread"] = lambda row: figure(row.mse_spread)
    if plan.protocol == "latest":
        columns |= {"MASE": ratio("mase"), "RMSSE": ratio("rmsse"), "bias": lambda row: figure(row.bias)}
        columns[f"in {level:g}%"] = lambda row: "-" if pd.isna(row.coverage) else f"{row.coverage:.0%}"
    note = (
        f"Skill is the share of naive's {_LOSSES[compared_loss(plan, point)]} removed. The gap has a 95% paired "
        "interval, and a winner is marked only if it beats every rival."
    )
    return _table(f"{plan.panel.name}: standing over all horizons, {plan.protocol} protocol", columns, summary, [note])


def _effort(plan: Plan, summary: pd.DataFrame) -> Table:
    columns: dict[str, Callable[[Any], str]] = {
        "method": _name,
        "fallbacks": lambda row: f"{row.fallbacks:,}/{row.windows:,}",
        "rows seen": lambda row: str(row.rows_seen),
    }
    if summary["llm"].any():
        columns["calls (cached)"] = lambda row: f"{row.calls:,} ({row.cached_calls:,})" if row.llm else "-"
        columns["tokens"] = lambda row: f"{row.tokens_in + row.tokens_out:,}" if row.llm else "-"
        columns["cost"] = lambda row: dollars(row.cost_usd) if row.llm else "-"
    columns["time"] = lambda row: f"{row.seconds:.1f} s"
    notes = [
        f"{model} is a small stand-in: its score says little about the method with a capable LLM."
        for model in summary.loc[summary["stand_in"], "llm"].unique()
    ]
    return _table(f"{plan.panel.name}: what it took", columns, summary, notes)


def _table(title: str, columns: dict[str, Callable[[Any], str]], summary: pd.DataFrame, notes: list[str]) -> Table:
    return Table(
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
