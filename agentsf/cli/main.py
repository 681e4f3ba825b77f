"""The `agentsf` command. Only typer and rich load before a command runs."""

import atexit
import gc
import warnings
from typing import Annotated

import typer

from agentsf.cli import runs
from agentsf.cli.ablate import ablate
from agentsf.cli.ask import ask
from agentsf.cli.console import FLAG, buffer_redirected_output
from agentsf.cli.evaluate import evaluate
from agentsf.cli.forecast import forecast
from agentsf.cli.help import BriefCommand, Command, CommandGroup
from agentsf.cli.mcp import mcp
from agentsf.cli.optimize import optimize
from agentsf.cli.score import score
from agentsf.cli.train import train
from agentsf.cli.view import view
from agentsf.core.host import set_switches
from agentsf.core.method_table import METHODS

app = typer.Typer(
    cls=CommandGroup,
    help="Forecast time series, and measure whether an LLM helped.\n\nExample: agentsf forecast sales.csv --horizon 14",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_METHODS = "\n".join(["Methods:", *(f"{name:16}{spec.summary}" for name, spec in METHODS.items())])
app.command(cls=BriefCommand, epilog=_METHODS)(forecast)
for command in (score, ask, evaluate, optimize, train, ablate, view, mcp):
    app.command(cls=Command, epilog=_METHODS if command is evaluate else None)(command)
app.add_typer(runs.app, name="runs")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"agentsf {version('agentsf')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", metavar=FLAG, callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    set_switches()
    buffer_redirected_output()
    warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier")  # pydantic, of litellm's types for Gemini
    atexit.register(gc.freeze)  # or the collector would walk every object of torch and its like at exit
    app(prog_name="agentsf")
