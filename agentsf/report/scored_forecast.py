"""A scored forecast as tables for a person, and as a sheet for the viewer."""

import pandas as pd

from agentsf.core.findings import of_type
from agentsf.core.method import CONTEXT
from agentsf.core.series import Panel, Series
from agentsf.core.wording import amount
from agentsf.report.sheets import Answers, Sheet, stretches
from agentsf.report.table import TextTable
from agentsf.runs.store import EDITS
from agentsf.scoring.findings import EditScores, Scores, TotalScores
from agentsf.scoring.score import ScoredForecast

_SHOWN = 20
_SOURCES = {"free text": "read by the LLM", "review": "the LLM's review"}


def score_header(level: float) -> list[str]:
    return ["rows", "forecast", "actual", "MAE", "seasonal naive", "WAPE", "bias", f"in {level:g}%"]


def series_table(by_series: pd.DataFrame, level: float, whole: str) -> TextTable:
    """`whole` is the option that gets them all."""
    rows = []
    for series, row in by_series[:_SHOWN].set_index("unique_id").to_dict("index").items():
        rival = [amount(row.pop("rival_mae"))] if "rival_mae" in row else []
        rows.append([str(series), *score_cells(Scores(**row)), *rival])
    header = ["series", *score_header(level), *["rival's MAE"] * ("rival_mae" in by_series)]
    return TextTable("Each series, worst first", header, rows, _rest(len(by_series), whole))


def scored_tables(scored: ScoredForecast) -> list[TextTable]:
    header, tables = (
        score_header(scored.stored.level),
        [series_table(scored.by_series, scored.stored.level, "--out FILE")],
    )
    [totals], [edits] = of_type(scored.findings, TotalScores), of_type(scored.findings, EditScores)
    if totals.scores:
        sum_over = scored.stored.options.get("sum_over")
        by = f", by {sum_over}" + " rows" * isinstance(sum_over, int)
        tables.append(
            TextTable(
                "Totals",
                ["level", *header],
                [[score.level + by * score.blocks, *score_cells(score)] for score in totals.scores],
            )
        )
    if edits.edits:
        largest = sorted(edits.edits, key=lambda edit: -abs(edit.error - edit.error_without))[:_SHOWN]
        rows = [
            [
                f"{edit.note[:60]} ({_SOURCES.get(edit.source, edit.source)})",
                f"{edit.rows:,}",
                amount(edit.change, "+"),
                amount(edit.error_without),
                amount(edit.error),
            ]
            for edit in largest
        ]
        header = ["note or edit", "rows", "change", "error without it", "with it"]
        tables.append(TextTable("What each note and edit added", header, rows, _rest(len(edits.edits), "--json")))
    return tables


def scored_sheet(scored: ScoredForecast) -> Sheet:
    rows, horizon = scored.rows, scored.stored.options["horizon"]
    both = pd.concat([scored.history[["series", "ds", "y"]], rows[["series", "ds"]].assign(y=rows["actual"])])
    places, times, values = both.groupby("series").indices, pd.Index(both["ds"]), both["y"].to_numpy()
    series = [Series(id=id, values=values[places[id]], times=times[places[id]]) for id in rows["series"][::horizon]]
    column = {
        name: rows[name].to_numpy().reshape(-1, horizon)
        for name in ("forecast", "seasonal_naive", "low", "high", "actual")
    }
    count = len(series) - len(scored.stored.groups)
    members = dict(enumerate([*([place] for place in range(count)), *(own["members"] for own in scored.stored.groups)]))
    answers = {
        "seasonal-naive": Answers(column["seasonal_naive"], notes="unused"),
        scored.stored.facts["methods"][0]: Answers(
            column["forecast"],
            {f"{scored.stored.level:g}": (column["low"], column["high"])},
            edits=stretches(scored.stored.table(EDITS), horizon, members),
        ),
    }
    errors = {name: pd.DataFrame(answer.point - column["actual"]).abs() for name, answer in answers.items()}
    return Sheet(
        panel=Panel(name=scored.stored.dataset["name"], series=series, target=""),
        horizon=horizon,
        context=CONTEXT,
        places=[(member, len(member) - horizon) for member in series],
        answers=dict(reversed(answers.items())),
        measure="MAE",
        scores={name: errors[name].mean(axis=1).to_numpy() for name in reversed(answers)},
        groups=range(count, len(series)),
    )


def score_cells(scores: Scores) -> list[str]:
    figures = (scores.forecast, scores.actual, scores.mae, scores.seasonal_naive_mae)
    wape = "-" if pd.isna(scores.wape) else f"{scores.wape:.1%}"
    return [f"{scores.rows:,}", *map(amount, figures), wape, amount(scores.bias, "+"), f"{scores.coverage:.0%}"]


def _rest(count: int, option: str) -> list[str]:
    return [f"{count - _SHOWN:,} more. {option} gets them all."] if count > _SHOWN else []
