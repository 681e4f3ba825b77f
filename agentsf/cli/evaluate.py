"""`agentsf evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agentsf.cli.console import say, show_tables, terminal
from agentsf.cli.options import with_options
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
    dataset: Dataset,
    methods: Annotated[
        str,
        typer.Option(metavar="A,B", help="Methods to score, from those listed below, or module:Class for your own."),
    ] = ",".join(DEFAULT_METHODS),
    out: ResultsFolder = None,
    **options: Any,
) -> None:
    """Score methods on rolling origins."""
    with terminal():
        from agentsf.commands import run_evaluation

        show_results(run_evaluation(dataset, methods=methods, out=out, **options), out)


def show_results(results: "Results", out: Path | None) -> None:
    show_tables(results.tables)
    if results.evaluation:
        for job, outcome in results.evaluation.results:
            lines = [line for findings in outcome.findings for line in findings.lines]
            if lines:
                say("\n  ".join([f"{job.entry.label} on {job.plan.panel.name}:", *lines]))
        if out:
            say(f"Wrote the results to {out}.")
    results.raise_if_incomplete()
