"""How to read a user's file."""

from dataclasses import dataclass

from agentsf.core.options.base import Options, option


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    time: str | None = option(None, "The column of dates.")
    target: tuple[str, ...] = option((), "The column or columns to forecast.", metavar="A,B")
    id: tuple[str, ...] = option((), "The column or columns that name each series.", metavar="A,B")
    known: tuple[str, ...] = option((), "Columns whose values are known in advance.", metavar="A,B")
