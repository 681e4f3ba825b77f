"""`agentsf train`."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from agentsf.cli.console import say, show_tables, terminal
from agentsf.cli.options import with_options
from agentsf.core.options.compute import ComputeOptions
from agentsf.core.options.neural import NeuralOptions
from agentsf.core.options.reading import ReadOptions


@with_options(NeuralOptions, ReadOptions, ComputeOptions, without=["checkpoint"])
def train(
    tool: Annotated[str, typer.Argument(metavar="ictsp|timefk", help="The tool to train.")],
    dataset: Annotated[str, typer.Option(metavar="NAME|FILE", help="A dataset's name, or your own file.")],
    horizon: Annotated[int, typer.Option(help="Rows to forecast. The model also serves shorter horizons.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write, for --checkpoint to reuse.")],
    protocol: Annotated[
        Literal["short", "long", "latest"] | None,
        typer.Option(help="Train on the rows that evaluate permits under it. latest, a file's default, takes all."),
    ] = None,
    cutoff: Annotated[str | None, typer.Option(help="Under latest, the last date to learn from.")] = None,
    **options: Any,
) -> None:
    """Train a neural tool and save it."""
    with terminal():
        from agentsf.evals.train import train as run_training
        from agentsf.report.tables import Table

        phases = run_training(tool, dataset, horizon, out=out, protocol=protocol, cutoff=cutoff, **options)
        rows = [
            [phase, f"{step:,}", "none" if math.isnan(mse) else f"{mse:.4f}", "yes" if used else ""]
            for phase, step, mse, used in phases.itertuples(index=False)
        ]
        header = ["phase", "best step", "validation MSE", "used"]
        show_tables([Table(f"{tool} on {dataset}, horizon {horizon}", header, rows, phases.attrs["messages"][:1])])
        say(f"Wrote the checkpoint to {out}.")
