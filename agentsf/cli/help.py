"""Typer's command classes, with its own --help shown as a flag."""

from typing import Any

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
