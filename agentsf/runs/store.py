"""Writes a run to AGENTSF_HOME as it happens: `run.json`, and its spans with their inputs and outputs."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock

from agentsf.core.storage import home, to_json, write_json
from agentsf.runs.trace import Span, recording

FORMAT = 1


class Run:
    """Each span is a line of `spans.jsonl` when it starts and another when it ends.

    Those lines point into `payloads.jsonl`, so that a long trace can be listed without reading its prompts.
    """

    def __init__(self, folder: Path, spans: BinaryIO, payloads: BinaryIO) -> None:
        self.folder = folder
        self.facts: dict[str, Any] = {"format": FORMAT, "id": folder.name}
        self._spans, self._payloads, self._writing = spans, payloads, threading.Lock()

    def update(self, **facts: Any) -> None:
        self.facts |= facts
        write_json(self.folder / "run.json", self.facts)

    def record(self, span: Span) -> None:
        line = {name: value for name, value in vars(span).items() if name not in ("inputs", "outputs")}
        side = "inputs" if span.end is None else "outputs"
        payload = to_json(getattr(span, side)) + b"\n"
        with self._writing:
            if not self._spans.closed:
                line[side] = [self._payloads.tell(), len(payload)]
                self._payloads.write(payload)
                self._spans.write(to_json(line) + b"\n")


@contextmanager
def start_run(command: str, **facts: Any) -> Iterator[Run]:
    """The `live` lock is held throughout. A run that says "running" without it was killed."""
    folder = home("runs", f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}")
    with (
        FileLock(folder / "live"),
        (folder / "spans.jsonl").open("ab", buffering=0) as spans,
        (folder / "payloads.jsonl").open("ab", buffering=0) as payloads,
    ):
        run = Run(folder, spans, payloads)
        run.update(command=command, status="running", started=time.time(), **facts)
        try:
            with recording(run):
                yield run
        except BaseException as error:
            status = "failed" if isinstance(error, Exception) else "interrupted"
            run.facts |= {"status": status, "error": str(error) or type(error).__name__}
            raise
        finally:
            status = "finished" if run.facts["status"] == "running" else run.facts["status"]
            run.update(status=status, seconds=time.time() - run.facts["started"])
