"""The `agentsf` command. Only typer and rich load before a command runs."""

import typer

from agentsf.cli.evaluate import evaluate
from agentsf.cli.forecast import forecast
from agentsf.core.switches import set_switches

app = typer.Typer(
    help="Forecast time series, and measure whether an LLM helped.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (forecast, evaluate):
    app.command()(command)


def main() -> None:
    set_switches()
    app(prog_name="agentsf")
