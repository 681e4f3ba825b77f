"""How to read a user's file."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, Union, runtime_checkable

from agentsf.core.options.base import Converted, Many, Options, group, option

if TYPE_CHECKING:
    import pandas as pd


@runtime_checkable
class ArrowTable(Protocol):
    """A table of polars, pyarrow or any other library that speaks Arrow."""

    def __arrow_c_stream__(self) -> object: ...


_Source = Union[str, Path, "pd.DataFrame", ArrowTable]
_Table = Converted[_Source | None, str | Any]
_Tables = Converted[_Source | Sequence[_Source] | None, tuple[Any, ...]]


@group
class TableOptions(Options):
    """The options of reading a table."""

    time: str | None = option(None, "The column of dates, or the columns that make one up (year,month).")
    target: Many[str] = option((), "The column or columns to forecast.", metavar="A,B")
    id: Many[str] = option((), "The column or columns that name each series.", metavar="A,B")
    gaps: Literal["auto", "zero", "unknown"] = option(
        "auto", "What a date with no value means. auto: 0 in low counts that never show a 0, and otherwise unknown."
    )
    aggregate: Literal["sum", "mean"] | None = option(None, "Combine the rows that share a date.")
    every: str | None = option(
        None,
        "The interval to put the rows on: hour, day, week, month, quarter, year, 15min.",
        metavar="INTERVAL",
    )
    timezone: str | None = option(None, "The dates' time zone, such as Europe/Paris.", metavar="ZONE")
    date_order: Literal["dmy", "mdy", "ymd"] | None = option(None, "How to read a date like 01/02/03.")
    decimal: Literal["point", "comma"] | None = option(None, "The decimal mark in a number like 1,234.")
    encoding: str | None = option(None, "The text encoding, if not UTF-8, UTF-16 or Windows-1252.")
    sheet: str | None = option(None, "The sheet of a workbook to read.", metavar="NAME")


@group
class ReadOptions(TableOptions):
    """Those too that bring notes, holidays and future values to a table."""

    known: Many[str] = option((), "Columns whose values are known in advance.", metavar="A,B")
    future: _Table = option(None, "A table of known columns for the rows to forecast.", metavar="FILE")
    notes: _Tables = option(
        (), "Dated notes or a listing of events, as a table or .ics. It may be repeated.", metavar="FILE", prose=True
    )
    notes_planned: bool = option(False, "Every note was known ahead, so backtests may use it.")
    holidays: Converted[str | None, str] = option(
        "auto", "The holiday calendar: US, DE, GB-SCT. auto tells it from the numbers.", metavar="auto|none|REGION"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (word := self.holidays.strip().lower() or "none") in ("auto", "none"):
            object.__setattr__(self, "holidays", word)


@group
class ForecastReadOptions(ReadOptions):
    """Those too that are written for the real forecast, and so have no place in a backtest."""

    note: Many[str] = option(
        (), "A note in your own words, for the LLM to read. It may be repeated.", metavar="TEXT", prose=True
    )
