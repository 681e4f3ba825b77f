"""`agentsf optimize`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from agentsf.cli.console import Json, Quiet, say, show_tables, terminal
from agentsf.cli.options import Cutoff, LearningProtocol, OneDataset, OwnFile, file_or_dataset, with_options
from agentsf.core.method_table import methods_where

_LEARNERS = "|".join(methods_where(lambda spec: spec.learns_prompt))


@with_options("optimize")
def optimize(
    horizon: Annotated[int, typer.Option(help="The horizon that the prompt is for.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The prompt file to write, for --prompt to reuse.")],
    file: OwnFile = None,
    dataset: OneDataset = "",
    method: Annotated[str, typer.Option(metavar=_LEARNERS, help="Whose prompt to learn.")] = "ragpot",
    protocol: LearningProtocol = None,
    cutoff: Cutoff = None,
    as_json: Json = False,
    quiet: Quiet = False,
    **options: Any,
) -> None:
    """Learn lessons or rules from past errors, and save them. --max-calls (default 300) or --max-cost is the budget.

    Example: agentsf optimize sales.csv --horizon 14 --method hybrid --out rules.toml
    """
    with terminal(as_json=as_json, quiet=quiet) as show_json:
        from agentsf.commands import run_optimization
        from agentsf.report.findings import lines_of
        from agentsf.report.tables import prompt_tables, search_tables

        optimized, result = run_optimization(
            file_or_dataset(file, dataset), horizon, method=method, out=out, protocol=protocol, cutoff=cutoff, **options
        )
        if as_json:
            show_json(result, prompt=optimized.prompt.model_dump())
        else:
            show_tables([*search_tables(optimized.search), *prompt_tables(optimized)])
        for line in lines_of(optimized.findings):
            say(line)
        say(f"Wrote the prompt file {out}.")
