"""How to read a user's file."""

from dataclasses import dataclass
from typing import Any, Literal

from agentsf.core.options.base import Options, option


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """From Python, `future` and `notes` also take a path or a frame."""

    time: str | None = option(None, "The column of dates, or the columns that make one up (year,month).")
    target: tuple[str, ...] = option((), "The column or columns to forecast.", metavar="A,B")
    id: tuple[str, ...] = option((), "The column or columns that name each series.", metavar="A,B")
    known: tuple[str, ...] = option((), "Columns whose values are known in advance.", metavar="A,B")
    future: str | Any = option(None, "A table of known columns for the rows to forecast.", metavar="FILE")
    notes: str | Any = option(None, "A table of dated notes: promotions, closures.", metavar="FILE")
    notes_planned: bool = option(False, "Every note was known ahead, so backtests may use it.")
    note: tuple[str, ...] = option(
        (), "A note in your own words, for the LLM to read. It may be repeated.", metavar="TEXT", prose=True
    )
    holidays: str | None = option(None, "Add a country's holidays: US, DE, GB-SCT.", metavar="COUNTRY")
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
