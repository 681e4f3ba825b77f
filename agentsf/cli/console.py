"""The terminal: results on standard output, and progress and messages on standard error."""

import errno
import logging
import os
import re
import sys
import textwrap
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from agentsf.core.errors import AgentsfError
from agentsf.core.progress import Advance, showing_progress

if TYPE_CHECKING:
    from agentsf.report.table import TextTable

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LINES = 10
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

messages = Console(stderr=True, highlight=False, soft_wrap=True)
_quiet = ContextVar("quiet", default=False)

FLAG = " "  # as a metavar, or --help would show a flag as if it took a value
Json = Annotated[bool, typer.Option("--json", metavar=FLAG, help="Print the result as one JSON object.")]
Quiet = Annotated[bool, typer.Option("--quiet", metavar=FLAG, help="Say nothing but errors and attention lines.")]
ShowJson = Callable[..., None]


def plain(text: str, style: str = "") -> Text:
    """Text from a file or an LLM is shown as it is, and can neither be markup nor steer the terminal."""
    return Text(_CONTROL.sub("\ufffd", text), style=style)


def _prose(console: Console, text: str, style: str = "") -> None:
    """A terminal would break a long line in the middle of a word. A log keeps each message on one line."""
    if console.is_terminal:
        wrap = partial(textwrap.fill, width=console.width, break_long_words=False, break_on_hyphens=False)
        lines = _CONTROL.sub("\ufffd", text).split("\n")
        text = "\n".join(wrap(line, subsequent_indent="  ") for line in lines)
    console.print(plain(text, style), soft_wrap=True)


def say(text: str, style: str = "") -> None:
    """A message that --quiet leaves out."""
    if not _quiet.get():
        _prose(messages, text, style)


def is_watched() -> bool:
    """Whether messages go to a person who wants them."""
    return messages.is_terminal and not _quiet.get()


@contextmanager
def terminal(*, as_json: bool = False, quiet: bool = False) -> Iterator[ShowJson]:
    """Wrap a command's work: shows messages and progress, and turns an error into one message and code 2.

    With `as_json`, only what is given to the yielded function reaches standard output.
    """
    token = _quiet.set(quiet)
    logger, handler, stdout = logging.getLogger("agentsf"), _Messages(), sys.stdout
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        with (
            showing_progress(None if quiet else _Bars() if messages.is_terminal else _progress_lines),
            redirect_stdout(sys.stderr) if as_json else nullcontext(),  # a user's own method may print
            warnings.catch_warnings(action="ignore") if quiet else nullcontext(),
        ):
            try:
                yield partial(_show_json, stdout)
            finally:
                stdout.flush()
    except AgentsfError as error:
        _prose(messages, f"Error: {error}", "red")
        sys.exit(2)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        _drop_unwritten(stdout)
        place = error.filename or "the output"
        messages.print(plain(f"Error: Cannot write all of {place}: {error.strerror}. Free some space.", "red"))
        sys.exit(2)
    except KeyboardInterrupt:
        say("Stopped. LLM replies and training are saved as they go, so the same command carries on from here.")
        sys.exit(130)
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
        _quiet.reset(token)


def buffer_redirected_output() -> None:
    """Unbuffered, a short write would pass unnoticed, and Windows' own code pages cannot hold all text."""
    if sys.stdout and not sys.stdout.isatty():
        sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, encoding="utf-8", closefd=False)  # noqa: SIM115


def _drop_unwritten(stdout: TextIO) -> None:
    """Or Python would try again as it exits, and fail with a traceback."""
    try:
        stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stdout.fileno())


def _show_json(stdout: TextIO, result: Mapping[str, Any], **more: Any) -> None:
    """`messages` is left out, as each finding has its own."""
    from agentsf.core.storage import to_json

    shown = {"run": None, "findings": [], **result, **more}
    shown.pop("messages", None)
    stdout.buffer.write(to_json(shown) + b"\n")
    stdout.flush()


def show_tables(tables: Sequence["TextTable"]) -> None:
    output = Console(highlight=False)
    for table in tables:
        drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
        for index, heading in enumerate(table.header):
            drawn.add_column(plain(heading), justify="right" if index else "left", no_wrap=True)
        for row in table.rows:
            drawn.add_row(*(plain(cell, "bold green" if cell == "winner" else "") for cell in row))
        # A figure cut short would mislead, so a table may run past a narrow terminal's edge.
        drawn.width = output.measure(drawn, options=output.options.update_width(10_000)).maximum
        _prose(output, table.title, "bold")
        output.print(drawn, crop=False)
        for note in table.notes:
            _prose(output, note, "dim")
        output.print()


def show_prompt(method: str, parts: Sequence[Mapping[str, str]]) -> None:
    output = Console(highlight=False, soft_wrap=True)
    output.print(plain(f"One prompt of {method}, as it would be sent", "bold"))
    for part in parts:
        output.print(plain(f"\n[{part['role']}]", "dim"))
        output.print(plain(part["content"]))


class _Messages(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._quiet = _quiet.get()  # other threads log too

    def emit(self, record: logging.LogRecord) -> None:
        if not self._quiet or record.levelno >= logging.ERROR or getattr(record, "attention", False):
            _prose(messages, record.getMessage(), "yellow" if record.levelno >= logging.WARNING else "")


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
