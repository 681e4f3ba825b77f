"""`agentsf forecast`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agentsf.cli.console import Json, Quiet, is_watched, messages, say, show_tables, terminal
from agentsf.cli.help import HelpAll
from agentsf.cli.options import with_options

if TYPE_CHECKING:
    from agentsf.engine.panel_forecast import PanelForecast


@with_options("forecast")
def forecast(
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="CSV, TSV, xlsx or Parquet, a folder of files, or - for standard input."),
    ],
    horizon: Annotated[str, typer.Option(metavar="N|DATE", help="Rows to forecast, or the last date.")],
    method: Annotated[
        str, typer.Option(help="One of the methods listed below, or module:Class for your own.")
    ] = "hybrid",
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv, .parquet or .xlsx file to write.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="An .html report to write.")] = None,
    as_json: Json = False,
    quiet: Quiet = False,
    help_all: HelpAll = False,
    **options: Any,
) -> None:
    """Forecast every series in your own file.

    Example: agentsf forecast sales.csv --horizon 14 --out forecast.xlsx
    """
    with terminal(as_json=as_json, quiet=quiet) as show_json:
        from agentsf.commands import run_forecast
        from agentsf.data.write import table_as_csv
        from agentsf.report.findings import lines_of
        from agentsf.report.forecast_tables import rows_table, totals_table
        from agentsf.report.results import rows_of
        from agentsf.report.verdict import short_verdict

        result = run_forecast(file, horizon, method=method, out=out, report=report, **options)
        for_a_person = sys.stdout.isatty() and not as_json
        if as_json:
            show_json(result.frame.attrs, forecast=rows_of(result.frame))
        elif for_a_person:
            show_tables([*([] if out else [rows_table(result)]), totals_table(result)])
        elif not out:
            sys.stdout.buffer.write(table_as_csv(result.frame).encode())
        if is_watched():
            _draw(result)
        for line in short_verdict(result) if for_a_person else lines_of(result.findings):
            say(line)
        if out:
            say(f"Wrote {len(result.frame):,} rows to {out}.")
        if report and not result.unwritten:
            say(f"Wrote the report to {report}.")
        say(f"Stored as run {result.frame.attrs['run']}, for agentsf score and agentsf view.")
        result.raise_if_incomplete()


def _draw(result: "PanelForecast") -> None:
    from rich.text import Text

    from agentsf.report.terminal_chart import charted, terminal_chart

    for index in charted(result):
        say(result.adder.windows[index].id, "bold")
        messages.print(Text.from_ansi(terminal_chart(result, index, width=min(messages.width, 100))))
