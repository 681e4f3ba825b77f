"""`agentsf optimize`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from agentsf.cli.console import say, show_tables, terminal
from agentsf.cli.options import with_options
from agentsf.core.options.settings import OPTIMIZE_GROUPS


@with_options(*OPTIMIZE_GROUPS, without=["refine", "level", "point", "floor"])
def optimize(
    dataset: Annotated[str, typer.Option(metavar="NAME|FILE", help="A dataset's name, or your own file.")],
    horizon: Annotated[int, typer.Option(help="The horizon that the prompt is for.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The prompt file to write, for --prompt to reuse.")],
    method: Annotated[Literal["ragpot", "ragpot-mv", "hybrid"], typer.Option(help="Whose prompt to learn.")] = "ragpot",
    cutoff: Annotated[str | None, typer.Option(help="The last date to use, so that later rows can be scored.")] = None,
    **options: Any,
) -> None:
    """Learn a prompt and save it. --max-calls (default 300) or --max-cost is the budget."""
    with terminal():
        from agentsf.commands import run_optimization
        from agentsf.report.tables import prompt_tables

        optimized = run_optimization(dataset, horizon, method=method, cutoff=cutoff, out=out, **options)
        show_tables(prompt_tables(optimized))
        for line in optimized.findings.lines:
            say(line)
        say(f"Wrote the prompt to {out}.")
