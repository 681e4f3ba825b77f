"""`agentsf ablate`."""

from typing import Annotated, Any

import typer
from rich.console import Console

from agentsf.cli.console import Json, Quiet, plain, terminal
from agentsf.cli.evaluate import Dataset, ResultsFolder, show_results
from agentsf.cli.options import with_options

_WIDEST_PLOT = 100
_STUDIES = (
    "RAGPOT's: memory, top-k, rounds, variables, llm, baselines. "
    "TimeFK's: timefk, timefk-statistical, timefk-background, timefk-depth, timefk-blocks, timefk-backbones. "
    "ICTSP's: ictsp, ictsp-layouts, ictsp-step, ictsp-shuffle, ictsp-input."
)


@with_options("ablate")
def ablate(
    study: Annotated[str, typer.Argument(metavar="STUDY", help=_STUDIES)],
    dataset: Dataset,
    out: ResultsFolder = None,
    as_json: Json = False,
    quiet: Quiet = False,
    **options: Any,
) -> None:
    """Run one of the papers' ablations, as a table and a plot."""
    with terminal(as_json=as_json, quiet=quiet) as show_json:
        from agentsf.commands import run_ablation
        from agentsf.evals.ablations import find_study
        from agentsf.report.ablation import ablation_plots

        results = run_ablation(study, dataset, out=out, **options)
        output = Console(soft_wrap=True)
        try:
            show_results(results, out, show_json if as_json else None)
        finally:  # the variants that finished are plotted even if one failed
            if results.evaluation and not as_json:
                for plot in ablation_plots(find_study(study), results.evaluation, min(output.width, _WIDEST_PLOT)):
                    output.print(plain(plot), end="\n\n")
