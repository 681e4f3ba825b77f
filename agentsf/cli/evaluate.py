"""`agentsf evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agentsf.cli.console import Json, Quiet, ShowJson, say, show_prompt, show_tables, terminal
from agentsf.cli.options import OwnFile, file_or_dataset, with_options
from agentsf.core.method_table import DEFAULT_METHODS

if TYPE_CHECKING:
    from agentsf.commands import Results

Dataset = Annotated[
    str,
    typer.Option(
        metavar="NAME[,NAME]|FILE",
        help="weather, ETTh1, ETTh2, ETTm1, ETTm2, exchange, illness, co2, multi, or your own file.",
    ),
]
ResultsFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A folder for scores, predictions and a report.")
]


@with_options("evaluate")
def evaluate(
    file: OwnFile = None,
    dataset: Dataset = "",
    methods: Annotated[
        str,
        typer.Option(metavar="A,B", help="Methods to score, from those listed below, or module:Class for your own."),
    ] = ",".join(DEFAULT_METHODS),
    out: ResultsFolder = None,
    as_json: Json = False,
    quiet: Quiet = False,
    **options: Any,
) -> None:
    """Score methods by forecasting from past dates.

    Example: agentsf evaluate sales.csv --horizon 14 --methods seasonal-naive,hybrid
    """
    with terminal(as_json=as_json, quiet=quiet) as show_json:
        from agentsf.commands import run_evaluation

        show_results(
            run_evaluation(file_or_dataset(file, dataset), methods=methods, out=out, **options),
            out,
            show_json if as_json else None,
        )


def show_results(results: "Results", out: Path | None, show_json: ShowJson | None) -> None:
    from agentsf.report.results import evaluation_lines, rows_of

    if show_json:
        show_json(results.frame.attrs, **{"scores" if results.evaluation else "estimates": rows_of(results.frame)})
    else:
        show_tables(results.tables)
        if prompt := results.frame.attrs.get("prompt"):
            show_prompt(prompt["method"], prompt["messages"])
    if results.evaluation:
        for line in evaluation_lines(results.evaluation):
            say(line)
        if out:
            say(f"Wrote the results to {out}.")
    results.raise_if_incomplete()
