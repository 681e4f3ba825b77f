"""The forecasts of one name as tables for a person, and as the lines of a chart."""

from collections.abc import Mapping, Sequence
from typing import Any

from agentsf.report.scored_forecast import score_cells, score_header, series_table
from agentsf.report.table import TextTable
from agentsf.scoring.findings import Scores
from agentsf.scoring.nights import ScoredNights

_SHOWN = 14


def night_tables(scored: ScoredNights) -> list[TextTable]:
    nights, header = scored.nights, score_header(scored.stored.level)

    def table(title: str, key: str, rows: Sequence[Mapping[str, Any]], whole: int) -> TextTable:
        cells = [[str(row[key]), *score_cells(Scores(**{k: v for k, v in row.items() if k != key}))] for row in rows]
        return TextTable(title, [key, *header], cells, [f"--json has all {whole:,}."] * (whole > len(rows)))

    leads = nights.by_lead[:: -(-len(nights.by_lead) // _SHOWN)]
    return [
        table(
            "The latest nights, by the last date that each saw",
            "night",
            nights.by_night[-_SHOWN:],
            len(nights.by_night),
        ),
        table("By rows ahead", "lead", leads, len(nights.by_lead)),
        series_table(scored.by_series, scored.stored.level, "--json"),
    ]
