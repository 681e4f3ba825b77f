"""Typer's command classes, with its own --help shown as a flag, and a brief form of it."""

from copy import copy
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from agentsf.cli.console import FLAG


def _as_flag(option: Any) -> Any:
    if option:
        option.metavar = FLAG
    return option


class Command(TyperCommand):
    def get_help_option(self, ctx: Any) -> Any:
        return _as_flag(super().get_help_option(ctx))


class CommandGroup(TyperGroup):
    def get_help_option(self, ctx: Any) -> Any:
        return _as_flag(super().get_help_option(ctx))


class BriefCommand(Command):
    """Its --help leaves out the options that few forecasters need, and the list of methods."""

    _USUAL = (
        "file horizon out report as_json config target notes totals sum_over llm describe help help_all "
        "time id gaps aggregate every known future holidays note level point quantile explain name previous max_cost"
    )

    def format_help(self, ctx: Any, formatter: Any) -> None:
        shown = self
        if not ctx.meta.get("help_all"):
            shown = copy(self)
            shown.params = [option for option in self.params if option.name in self._USUAL.split()]
            shown.epilog = None
        super(BriefCommand, shown).format_help(ctx, formatter)


def _show_all(context: typer.Context, asked: bool) -> None:
    if asked:
        context.meta["help_all"] = True
        typer.echo(context.get_help())
        raise typer.Exit


HelpAll = Annotated[
    bool,
    typer.Option("--help-all", metavar=FLAG, is_eager=True, callback=_show_all, help="Show every option and method."),
]
