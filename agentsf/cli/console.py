"""The terminal: results on standard output, and progress and messages on standard error."""

import logging
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table as RichTable
from rich.text import Text

from agentsf.core.errors import AgentsfError
from agentsf.core.progress import Advance, showing_progress

if TYPE_CHECKING:
    from agentsf.report.table import Table

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LINES = 10

messages = Console(stderr=True, highlight=False, soft_wrap=True)


def plain(text: str, style: str = "") -> Text:
    """Text from a file or an LLM is shown as it is, and can neither be markup nor steer the terminal."""
    return Text(_CONTROL.sub("\ufffd", text), style=style)


def say(text: str, style: str = "") -> None:
    messages.print(plain(text, style))


@contextmanager
def terminal() -> Iterator[None]:
    """Wrap a command's work: shows messages and progress, and turns an error into one message and code 2."""
    logger, handler = logging.getLogger("agentsf"), _Messages()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        with showing_progress(_Bars() if messages.is_terminal else _progress_lines):
            yield
    except AgentsfError as error:
        say(f"Error: {error}", "red")
        sys.exit(2)
    except KeyboardInterrupt:
        say("Stopped. LLM replies and training are saved as they go, so the same command carries on from here.")
        sys.exit(130)
    finally:
        logger.removeHandler(handler)
        logger.propagate = True


def show_tables(tables: Sequence["Table"]) -> None:
    output = Console(highlight=False)
    for table in tables:
        drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for index, heading in enumerate(table.header):
            drawn.add_column(plain(heading), justify="right" if index else "left", no_wrap=True)
        for row in table.rows:
            drawn.add_row(*(plain(cell, "bold green" if cell == "winner" else "") for cell in row))
        # A figure cut short would mislead, so a table may run past a narrow terminal's edge.
        drawn.width = output.measure(drawn, options=output.options.update_width(10_000)).maximum
        output.print(plain(table.title, "bold"), soft_wrap=True)
        output.print(drawn, crop=False)
        for note in table.notes:
            output.print(plain(note, "dim"), soft_wrap=True)
        output.print()


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else "")


class _Bars:
    def __init__(self) -> None:
        columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
        self._bars = Progress(*columns, TimeRemainingColumn(), console=messages, transient=True, redirect_stdout=False)

    @contextmanager
    def __call__(self, label: str, total: int) -> Iterator[Advance]:
        task = self._bars.add_task(label, total=total)
        self._bars.start()
        try:
            yield lambda steps: self._bars.advance(task, steps)
        finally:
            self._bars.remove_task(task)
            if not self._bars.tasks:
                self._bars.stop()


@contextmanager
def _progress_lines(label: str, total: int) -> Iterator[Advance]:
    """For a log file, where a bar cannot be redrawn."""
    started = shown = time.monotonic()
    done = 0

    def advance(steps: int) -> None:
        nonlocal done, shown
        done, now = done + steps, time.monotonic()
        if 0 < done < total and now - shown >= _SECONDS_BETWEEN_LINES:
            shown, left = now, (now - started) * (total - done) / done
            say(f"{label}: {done:,} of {total:,}, about {left:,.0f} s left")

    yield advance
