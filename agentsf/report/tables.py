"""A dry run, a learned prompt and a training, each as tables."""

import math
from collections.abc import Sequence
from itertools import groupby
from textwrap import shorten
from typing import TYPE_CHECKING

import pandas as pd

from agentsf.core.wording import dollars, listing
from agentsf.report.table import TextTable, figure, percent

if TYPE_CHECKING:
    from agentsf.agents.lessons.measured import Measured
    from agentsf.agents.lessons.record import RoundData, SearchState
    from agentsf.engine.optimizing.base import Optimized

_CURVE_ROWS, _BAR = 15, 16


def estimate_tables(estimate: pd.DataFrame) -> list[TextTable]:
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
    note = "An upper estimate that ignores the cache and second tries, and guesses any thinking. No call was made."
    return [TextTable("Dry run", ["method", "LLM", "calls", "tokens in", "tokens out", "cost"], [*rows, total], [note])]


def search_tables(search: "SearchState | None") -> list[TextTable]:
    """The learning curve and the lessons that were not kept, for the terminal. A page draws its own."""
    if not search:
        return []
    tables = [_curve_table(search["rounds"])]
    rejected = [lesson for lesson in search["tried"] if lesson["text"] not in search["kept"]]
    rows = [
        [shorten(lesson["text"], 70), lesson["shortfall"] or "-", *_compared(lesson["measured"])]
        for lesson in rejected[:_CURVE_ROWS]
    ]
    if rows:
        more = [f"agentsf view lists all {len(rejected):,}."] if len(rejected) > len(rows) else []
        header = ["lesson", "why", "windows", "error without", "with", "change"]
        tables.append(TextTable("Lessons that were not kept", header, rows, more))
    return tables


def prompt_tables(optimized: "Optimized") -> list[TextTable]:
    """The effects of the lessons and rules that were kept."""
    lessons, rules, tables = optimized.prompt.lessons, optimized.prompt.rules, []
    if lessons:
        rows = [[shorten(lesson.text, 70), percent(lesson.effect), str(lesson.windows or "-")] for lesson in lessons]
        tables.append(TextTable("Each lesson's change to the held-out error", ["lesson", "effect", "windows"], rows))
    if rules:
        rows = [[rule.name, rule.size or "-", percent(rule.effect), str(rule.windows or "-")] for rule in rules]
        tables.append(
            TextTable("Each rule's change to the held-out error", ["rule", "size", "effect", "windows"], rows)
        )
    if optimized.prompt.listing and (kinds := optimized.prompt.listing.kinds):
        rows = [
            [
                shorten(kind.text, 70),
                listing((f"{id} {size}" for id, size in kind.sizes.items()), 3) or "-",
                percent(kind.effect),
            ]
            for kind in kinds
        ]
        tables.append(TextTable("Each kind's change to the held-out error", ["kind", "size", "effect"], rows))
    return tables


def training_table(title: str, phases: pd.DataFrame) -> TextTable:
    rows = [
        [phase, f"{step:,}", figure(mse), "yes" if used else ""]
        for phase, step, mse, used in phases.itertuples(index=False)
    ]
    return TextTable(title, ["phase", "best step", "validation MSE", "used"], rows)


def _curve_table(rounds: Sequence["RoundData"]) -> TextTable:
    """The rounds on which the leading prompt changed."""
    moved = [next(same) for _, same in groupby(rounds, key=lambda point: point["lessons"])]
    moved = moved[:-1][:: math.ceil(len(moved) / _CURVE_ROWS) or 1] + moved[-1:]
    ratios = [_ratio(point["measured"]) or 0 for point in moved]
    bars = [("#" * round(_BAR * ratio / max([*ratios, 1]))).ljust(_BAR) for ratio in ratios]
    rows = [
        [f"{point['calls']:,}", str(len(point["lessons"])), *_compared(point["measured"]), bar]
        for point, bar in zip(moved, bars, strict=True)
    ]
    note = (
        "Each row sets a prompt beside the starting one, on the windows that both forecast. The search used those "
        "windows, so they flatter. Trust the held-out error."
    )
    return TextTable(
        "Learning curve", ["calls", "lessons", "windows", "starting error", "error", "change", ""], rows, [note]
    )


def _compared(measured: "Measured | None") -> list[str]:
    if not measured:
        return ["0", "-", "-", "-"]
    ratio = _ratio(measured)
    errors = figure(measured["error_without"]), figure(measured["error"])
    return [f"{measured['windows']:,}", *errors, percent(None if ratio is None else ratio - 1)]


def _ratio(measured: "Measured | None") -> float | None:
    return measured["error"] / measured["error_without"] if measured and measured["error_without"] else None
