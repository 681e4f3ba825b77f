"""Finds, reads and deletes stored runs. A run that cannot be read is marked, and hides no other."""

import os
import shutil
import sys
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from agentsf.core.errors import InputError
from agentsf.core.storage import home
from agentsf.core.wording import listing
from agentsf.runs import format_1
from agentsf.runs.store import FACTS, FORMAT, LOCK, SPANS

_LIVE_FACTS = ("id", "status", "error", "seconds", "cost_usd")
_INTERRUPTED = "It was stopped before it finished, as by Ctrl-C."


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A run's row in a list. What it never recorded is None."""

    id: str
    status: str
    started: float
    command: str = ""
    datasets: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    llms: list[str] = field(default_factory=list)
    best: str | None = None  # on the first dataset, by the error that ranks the methods
    skill: float | None = None  # the share of naive's such error that it removed
    mse: float | None = None
    cost_usd: float | None = None
    lost_cost_usd: float | None = None  # the part of it that is only an allowance, for replies that never came
    seconds: float | None = None
    error: str = ""
    repeat: str = ""  # the command, with its files and options


class StoredRun:
    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name

    def file(self, name: str | Path) -> Path:
        """Raises FileNotFoundError unless it is a plain file inside this run's folder, links followed."""
        path = (self.folder / name).resolve()
        if not (path.is_relative_to(self.folder.resolve()) and path.is_file()):
            raise FileNotFoundError(f"{name} is missing")
        return path

    def facts(self) -> dict[str, Any]:
        """`run.json` with the status as it is now, or its summary if that file cannot be read."""
        summary = self.summary()
        if not summary.command:
            return vars(summary)
        return _read_facts(self.file(FACTS)) | {name: getattr(summary, name) for name in _LIVE_FACTS}

    def summary(self) -> Summary:
        live = self.is_live()  # asked first: a run writes its last status before it lets go of the lock
        try:
            path = self.file(FACTS)
            stamp = path.stat()
            summary = _summary(path, self.id, (stamp.st_ino, stamp.st_mtime_ns, stamp.st_size))
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            if live:  # it has only just begun
                return Summary(id=self.id, status="running", started=self._changed(LOCK))
            why = error if isinstance(error, FileNotFoundError | _OtherFormat) else f"{FACTS} cannot be read"
            return Summary(id=self.id, status="damaged", started=self._changed("."), error=f"{why}.")
        if summary.status != "running" or live or self.is_live():  # or it took the lock in between
            return summary
        seconds = max(self._changed(SPANS) - summary.started, 0)
        ended = "Its process ended before it finished."
        return replace(summary, status="interrupted", error=ended, seconds=seconds, cost_usd=self._traced_cost())

    def is_live(self) -> bool:
        try:
            with self.file(LOCK).open("rb") as lock:
                if sys.platform == "win32":
                    lock.read(1)
                else:
                    import fcntl

                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, PermissionError if sys.platform == "win32" else BlockingIOError)
        return False

    def size(self) -> int:
        """In bytes."""
        return sum(_size(Path(folder, name)) for folder, _, names in os.walk(self.folder) for name in names)

    def delete(self) -> None:
        try:
            shutil.rmtree(self.folder)
        except OSError as error:
            raise InputError(f"Cannot delete {self.folder}: {error.strerror}.") from None

    def _traced_cost(self) -> float | None:
        try:
            return _cost_in(self.file(SPANS))
        except (OSError, ValueError, TypeError, KeyError):
            return None

    def _changed(self, name: str) -> float:
        try:
            return (self.folder / name).stat().st_mtime
        except OSError:
            return 0.0


class Catalog:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or home("runs")

    def runs(self) -> list[StoredRun]:
        """In no order. A link to a folder elsewhere is no run of this store."""
        with os.scandir(self.folder) as entries:
            return [StoredRun(Path(entry.path)) for entry in entries if entry.is_dir(follow_symlinks=False)]

    def summaries(self) -> list[Summary]:
        """Newest first."""
        return sorted(
            (run.summary() for run in self.runs()), key=lambda summary: (summary.started, summary.id), reverse=True
        )

    def get(self, id: str) -> StoredRun | None:
        return next((run for run in self.runs() if run.id == id), None)

    def find(self, name: str) -> StoredRun:
        """By "latest", by id, or by a start or end of the id that only one run has."""
        runs = {run.id: run for run in self.runs()}
        if name == "latest" and runs:
            name = self.summaries()[0].id
        found = [name] if name in runs else sorted(id for id in runs if id.startswith(name) or id.endswith(name))
        if not (name and found):
            raise InputError(f"There is no run {name!r} in {self.folder}. `agentsf runs` lists them.")
        if len(found) > 1:
            raise InputError(f"{name!r} fits several runs: {listing(found)}. Give more of the id.")
        return runs[found[0]]


class _OtherFormat(ValueError):
    pass


def _read_facts(path: Path) -> dict[str, Any]:
    facts = orjson.loads(path.read_bytes())
    if facts["format"] not in (1, FORMAT):
        raise _OtherFormat(f"It has format {facts['format']}, and this version of agentsf reads up to format {FORMAT}")
    return format_1.upgraded(facts) if facts["format"] == 1 else facts


@lru_cache(maxsize=10_000)
def _summary(path: Path, id: str, _stamp: tuple[int, ...]) -> Summary:
    facts = _read_facts(path)
    datasets = [str(dataset["name"]) for dataset in facts.get("datasets", [])]
    scored = [row for row in facts.get("summary", []) if row["mse"] is not None and row["dataset"] in datasets[:1]]
    best: dict[str, Any] = min(scored, key=lambda row: (row.get("gap") or 0, row["mse"]), default={})
    return Summary(
        id=id,
        status=str(facts["status"]),
        started=float(facts["started"]),
        command=str(facts["command"]),
        datasets=datasets,
        methods=[str(name) for name in facts.get("methods", [])],
        llms=[str(name) for name in facts.get("llms", [])],
        best=best.get("label"),
        skill=_number(best.get("skill")),
        mse=_number(best.get("mse")),
        cost_usd=_number(facts.get("cost_usd")),
        lost_cost_usd=_number(facts.get("lost_cost_usd")),
        seconds=_number(facts.get("seconds")),
        error=_INTERRUPTED if facts["status"] == "interrupted" else str(facts.get("error", "")),
        repeat=str(facts.get("repeat", "")),
    )


@lru_cache(maxsize=1000)
def _cost_in(spans: Path) -> float | None:
    """Of the LLM calls that ended. A kill may have cut the last line short."""
    lines = [orjson.loads(line) for line in spans.read_bytes().split(b"\n")[:-1] if b'"llm"' in line]
    ended = [line for line in lines if line["kind"] == "llm" and "end" in line]
    costs = [line.get("cost_usd") for line in ended if "cost_usd" in line or "outputs" in line]
    return None if None in costs else sum(costs, 0.0)


def _number(value: Any) -> float | None:
    return None if value is None else float(value)


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:  # a running job has just replaced it
        return 0
