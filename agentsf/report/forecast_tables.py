"""A forecast as tables for a person."""

from collections.abc import Sequence

import pandas as pd

from agentsf.agents.review.findings import ProposedEdits
from agentsf.core.findings import Finding, of_type
from agentsf.core.wording import amount
from agentsf.data.iso import iso_times
from agentsf.engine.panel_forecast import PanelForecast
from agentsf.report.findings.review import dates_of, fate_of, sizes_of
from agentsf.report.table import TextTable
from agentsf.totals.findings import Total, Totals

_ROWS, _TOTALS = 31, 10


def rows_table(result: PanelForecast, rest: str = "--out FILE or a pipe gets them all.") -> TextTable:
    """The first rows of the forecast, in plain names."""
    frame, settings = result.frame[:_ROWS], result.entry.settings
    dated = isinstance(result.windows[0].times, pd.DatetimeIndex)
    columns = {"series": frame["unique_id"].astype(str).tolist()} if len(result.adder.windows) > 1 else {}
    when = "from" if settings.output.sum_over else "date" if dated else "step"
    columns[when] = [text.replace("T", " ") for text in iso_times(frame["ds"])]
    columns["forecast"] = list(map(amount, frame["forecast"]))
    for level in sorted(set(settings.prediction.level)):
        bounds = (frame[f"forecast-{side}-{level:g}"] for side in ("lo", "hi"))
        columns[f"{level:g}% range"] = list(map(_range, *bounds))
    for percent in (f"{100 * quantile:g}" for quantile in sorted(set(settings.output.quantile))):
        columns[f"{percent}% quantile"] = list(map(amount, frame[f"forecast-q-{percent}"]))
    if "partial" in frame:
        columns["partial"] = frame["partial"].tolist()
    hidden = len(result.frame) - len(frame)
    notes = [f"{hidden:,} more rows. {rest}"] if hidden else []
    return TextTable(
        f"Forecast of {result.panel.name}", list(columns), list(zip(*columns.values(), strict=True)), notes
    )


def totals_table(result: PanelForecast) -> TextTable:
    [found] = of_type(result.findings, Totals)
    totals = [*found.groups, *found.totals]
    header = ["series", "total", f"{found.level:g}% range", "a year before", "change"]
    width = len(header) if any(total.year_before is not None for total in totals[:_TOTALS]) else 3
    rows = [_cells(total)[:width] for total in totals[:_TOTALS]]
    notes = [f"{len(totals) - _TOTALS:,} more, listed in the report."] if len(totals) > _TOTALS else []
    return TextTable("Expected total over the forecast", header[:width], rows, notes)


def proposal_tables(findings: Sequence[Finding], title: str = "") -> list[TextTable]:
    """Every edit that the reviewer proposed, if it proposed any."""
    edits = [edit for found in of_type(findings, ProposedEdits) for edit in found.edits]
    rows = [[edit.why, edit.series, dates_of(edit), *sizes_of(edit), fate_of(edit)] for edit in edits]
    return [TextTable(title, ["edit", "series", "dates", "proposed", "applied", "what became of it"], rows)] * bool(
        rows
    )


def _cells(total: Total) -> list[str]:
    before = total.year_before
    return [
        total.series,
        amount(total.total),
        _range(total.low, total.high),
        "-" if before is None else amount(before),
        f"{total.total / before - 1:+z.0%}" if before and before > 0 else "-",
    ]


def _range(low: float, high: float) -> str:
    return f"{amount(low)} to {amount(high)}"
