"""Writes a run to AGENTSF_HOME as it happens: `run.json`, and its spans with their inputs and outputs."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock

from agentsf.core.errors import AgentsfError, LLMStopped
from agentsf.core.storage import home, to_json, write_json
from agentsf.runs.trace import Span, recording

log = logging.getLogger(__name__)

FORMAT = 2
NOTES_FORMAT = 2  # of a forecast's table of notes
FACTS, OVERVIEW, SPANS, PAYLOADS, LOCK = "run.json", "overview.json", "spans.jsonl", "payloads.jsonl", "live"
FORECAST, BLOCKS, HISTORY = "forecast.parquet", "blocks.parquet", "history.parquet"
EDITS, NOTES, GROUPS = "edits.parquet", "notes.parquet", "groups.json"

_COUNTS = ("tokens_in", "tokens_out", "retries", "lost_calls", "lost_cost_usd")
_LEFT_OUT_IF_EMPTY = ("error", "cached", "faults", "model", "window", *_COUNTS)


class Run:
    """Each span is a line of `spans.jsonl` when it starts and another when it ends.

    Those lines point into `payloads.jsonl`, so that a long trace can be listed without reading its prompts.
    """

    def __init__(self, folder: Path, spans: BinaryIO, payloads: BinaryIO) -> None:
        self.folder = folder
        self.facts: dict[str, Any] = {"format": FORMAT, "id": folder.name}
        self._spans, self._payloads, self._writing = spans, payloads, threading.Lock()
        self._payload_bytes = 0
        self._unrecorded = False
        self._open: set[int] = set()

    def update(self, **facts: Any) -> None:
        self.facts |= facts
        try:
            write_json(self.folder / FACTS, self.facts)
        except OSError as error:  # the results matter more than their record
            if not self._unrecorded:
                log.warning("Cannot store this run's record in %s: %s.", self.folder, error.strerror)
            self._unrecorded = True

    def record(self, span: Span) -> None:
        """A span that has ended without being seen to start, as one from a worker may, is stored whole."""
        line: dict[str, Any] = {"id": span.id, "parent": span.parent, "name": span.name, "kind": span.kind}
        line["start"] = span.start
        line |= {name: value for name in _LEFT_OUT_IF_EMPTY if (value := getattr(span, name))}
        if span.cost_usd is not None:
            line["cost_usd"] = span.cost_usd
        sides = {} if span.id in self._open else {"inputs": span.inputs}
        if span.end is None:
            self._open.add(span.id)
        else:
            self._open.discard(span.id)
            line["end"], sides["outputs"] = span.end, span.outputs
        self._append(line, {side: _json_line(value) for side, value in sides.items() if value is not None})

    def _append(self, line: dict[str, Any], payloads: dict[str, bytes]) -> None:
        with self._writing:
            if self._spans.closed:
                return
            try:
                for side, payload in payloads.items():
                    line[side] = [self._payload_bytes, len(payload)]
                    self._payload_bytes += self._payloads.write(payload)
                self._spans.write(_json_line(line))
            except OSError as error:  # the work, which may be paid for, matters more than its trace
                self._spans.close()
                log.warning("The trace in %s stops here: %s.", self.folder, error.strerror)


@dataclass
class Reservation:
    """A run's id, known before the run starts. It may never start, as when its data is refused."""

    id: str = field(default_factory=lambda: f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}")
    started: bool = False
    cancelled: bool = False

    def raise_if_cancelled(self) -> None:
        if self.cancelled:
            raise AgentsfError("It was cancelled.")


_reserved: ContextVar[Reservation | None] = ContextVar("reserved_run", default=None)


@contextmanager
def reserving(reservation: Reservation) -> Iterator[None]:
    """The first run that starts in the block takes it."""
    token = _reserved.set(reservation)
    try:
        yield
    finally:
        _reserved.reset(token)


@contextmanager
def start_run(command: str, **facts: Any) -> Iterator[Run]:
    """The `live` lock is held throughout. A run that says "running" without it was killed."""
    if not (reservation := _reserved.get()) or reservation.started:
        reservation = Reservation()
    reservation.raise_if_cancelled()
    folder, reservation.started = home("runs", reservation.id), True
    with (
        FileLock(folder / LOCK),
        (folder / SPANS).open("ab", buffering=0) as spans,
        (folder / PAYLOADS).open("ab", buffering=0) as payloads,
    ):
        run = Run(folder, spans, payloads)
        run.update(command=command, status="running", started=time.time(), **facts)
        try:
            with recording(run):
                yield run
        except BaseException as error:
            fault = "incomplete" if isinstance(error, LLMStopped) else "failed"
            status = fault if isinstance(error, Exception) else "interrupted"
            run.facts |= {"status": status, "error": str(error) or type(error).__name__}
            raise
        finally:
            status = "finished" if run.facts["status"] == "running" else run.facts["status"]
            run.update(status=status, seconds=time.time() - run.facts["started"])


def _json_line(value: Any) -> bytes:
    try:
        return to_json(value) + b"\n"
    except TypeError:  # half of a surrogate pair in a reply, or a number past 64 bits
        return to_json(_encodable(value)) + b"\n"


def _encodable(value: Any) -> Any:
    if isinstance(value, dict):
        return {_encodable(str(key)): _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    try:
        to_json(value)
    except TypeError:
        return str(value).encode(errors="replace").decode()
    return value
