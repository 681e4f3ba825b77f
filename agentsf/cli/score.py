"""`agentsf score`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from agentsf.cli.console import Json, Quiet, say, show_tables, terminal
from agentsf.cli.options import with_options


@with_options("score")
def score(
    run: Annotated[
        str,
        typer.Argument(metavar="RUN", help="A forecast's run: its id, a start or end of it, or latest. Or a --name."),
    ],
    actuals: Annotated[str, typer.Option(metavar="FILE", help="What happened, or - for standard input.")],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A .csv, .parquet or .xlsx file of each series' scores, or for a name each row."
        ),
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="An .html report to write.")] = None,
    as_json: Json = False,
    quiet: Quiet = False,
    **options: Any,
) -> None:
    """Compare a stored forecast with what happened.

    Example: agentsf score latest --actuals sales.csv
    """
    with terminal(as_json=as_json, quiet=quiet) as show_json:
        from agentsf.commands import run_score
        from agentsf.report.results import rows_of

        results = run_score(run, actuals, out=out, report=report, **options)
        if as_json:
            show_json(results.frame.attrs, series=rows_of(results.frame))
        else:
            show_tables(results.tables)
        for line in results.frame.attrs["messages"]:
            say(line)
        for file in filter(None, (out, report)):
            say(f"Wrote {file}.")
