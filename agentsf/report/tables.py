"""A dry run, a forecast, a learned prompt and a training, each as tables."""

import math
from textwrap import shorten
from typing import TYPE_CHECKING

import pandas as pd

from agentsf.core.wording import dollars
from agentsf.data.iso import iso_times
from agentsf.engine.forecasting import PanelForecast
from agentsf.report.table import Table, figure, percent

if TYPE_CHECKING:
    from agentsf.engine.optimizing import Optimized

_FORECAST_ROWS, _CURVE_ROWS = 60, 15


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


def forecast_table(result: PanelForecast) -> Table:
    """The first rows of a forecast."""
    frame = result.frame[:_FORECAST_ROWS]
    cells = frame.assign(ds=iso_times(frame["ds"])).map(lambda v: figure(v) if isinstance(v, float) else str(v))
    hidden = len(result.frame) - len(frame)
    notes = [f"{hidden:,} more rows. --out FILE or a pipe gets them all."] if hidden else []
    return Table(f"{result.panel.name}: {result.entry.label}", list(frame), cells.to_numpy().tolist(), notes)


def prompt_tables(optimized: "Optimized") -> list[Table]:
    """The learning curve, where it moved, and the lessons' effects."""
    rounds, lessons = optimized.search["rounds"], optimized.prompt.lessons
    moved = [
        point
        for at, point in enumerate(rounds)
        if at in (0, len(rounds) - 1) or point["lessons"] != rounds[at - 1]["lessons"]
    ]
    moved = moved[:-1][:: math.ceil(len(moved) / _CURVE_ROWS) or 1] + moved[-1:]
    widest = max((point["practice_error"] for point in moved), default=0) or 1
    curve = [
        [
            f"{point['calls']:,}",
            str(len(point["lessons"])),
            figure(point["practice_error"]),
            ("#" * round(24 * point["practice_error"] / widest)).ljust(24),
        ]
        for point in moved
    ]
    note = "Practice error comes from windows that the search used, so it flatters. Trust the held-out error."
    tables = [Table("Learning curve", ["calls", "lessons", "practice error", ""], curve, [note])]
    if lessons:
        rows = [[shorten(one.text, 70), percent(one.effect), str(one.windows or "-")] for one in lessons]
        tables.append(Table("Each lesson's change to the held-out error", ["lesson", "effect", "windows"], rows))
    return tables


def training_table(title: str, phases: pd.DataFrame) -> Table:
    rows = [
        [phase, f"{step:,}", figure(mse), "yes" if used else ""]
        for phase, step, mse, used in phases.itertuples(index=False)
    ]
    return Table(title, ["phase", "best step", "validation MSE", "used"], rows)
