"""`agentsf optimize`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from agentsf.cli.console import say, show_tables, terminal
from agentsf.cli.options import Cutoff, LearningProtocol, OneDataset, with_options
from agentsf.core.method_table import methods_where

_LEARNERS = "|".join(methods_where(lambda spec: spec.learns_prompt))


@with_options("optimize")
def optimize(
    dataset: OneDataset,
    horizon: Annotated[int, typer.Option(help="The horizon that the prompt is for.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The prompt file to write, for --prompt to reuse.")],
    method: Annotated[str, typer.Option(metavar=_LEARNERS, help="Whose prompt to learn.")] = "ragpot",
    protocol: LearningProtocol = None,
    cutoff: Cutoff = None,
    **options: Any,
) -> None:
    """Learn a prompt and save it. --max-calls (default 300) or --max-cost is the budget."""
    with terminal():
        from agentsf.commands import run_optimization
        from agentsf.report.tables import prompt_tables

        optimized = run_optimization(
            dataset, horizon, method=method, out=out, protocol=protocol, cutoff=cutoff, **options
        )
        show_tables(prompt_tables(optimized))
        for line in optimized.findings.lines:
            say(line)
        say(f"Wrote the prompt to {out}.")
