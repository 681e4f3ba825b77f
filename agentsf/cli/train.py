"""`agentsf train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from agentsf.cli.console import Json, Quiet, say, show_tables, terminal
from agentsf.cli.options import Cutoff, LearningProtocol, OneDataset, with_options
from agentsf.core.method_table import trained_settings


@with_options("train")
def train(
    tool: Annotated[str, typer.Argument(metavar="|".join(trained_settings()), help="The tool to train.")],
    dataset: OneDataset,
    horizon: Annotated[int, typer.Option(help="Rows to forecast. The model also serves shorter horizons.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write, for --checkpoint to reuse.")],
    protocol: LearningProtocol = None,
    cutoff: Cutoff = None,
    as_json: Json = False,
    quiet: Quiet = False,
    **options: Any,
) -> None:
    """Train a neural tool and save it.

    Example: agentsf train ictsp --dataset sales.csv --horizon 14 --out model
    """
    with terminal(as_json=as_json, quiet=quiet) as show_json:
        from agentsf.commands import run_training
        from agentsf.report.findings import lines_of
        from agentsf.report.results import rows_of

        trained, table = run_training(tool, dataset, horizon, out=out, protocol=protocol, cutoff=cutoff, **options)
        if as_json:
            show_json(trained.phases.attrs, phases=rows_of(trained.phases))
        else:
            show_tables([table])
        for line in lines_of(trained.findings):
            say(line)
        say(f"Wrote the checkpoint to {out}.")
