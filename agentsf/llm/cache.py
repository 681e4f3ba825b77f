"""Replies on disk. SQLite makes each write atomic, and safe beside other processes."""

import sqlite3
import threading
import weakref
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock

from agentsf.core.errors import SetupError
from agentsf.core.storage import home
from agentsf.llm.calls import Completion

FORMAT = 1


class ReplyCache:
    """The store of replies that have been paid for."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None

    def get(self, key: str) -> Completion | None:
        rows = self._run("SELECT reply FROM replies WHERE key = ?", key)
        found = Completion(**orjson.loads(rows[0][0])) if rows else None
        return None if found is None or found.is_servers_fault else found

    def put(self, key: str, completion: Completion) -> None:
        self._run("INSERT OR REPLACE INTO replies VALUES (?, ?)", key, orjson.dumps(asdict(completion)))

    def _run(self, statement: str, *values: Any) -> list[Any]:
        with self._lock:
            try:
                if self._database is None:
                    self._path = home("llm") / "replies.sqlite"
                    self._database = _open(self._path)
                    weakref.finalize(self, self._database.close).atexit = False
                return self._database.execute(statement, values).fetchall()
            except (sqlite3.Error, OSError) as error:
                raise SetupError(
                    f"Cannot use the LLM cache {self._path}: {error}. "
                    "Check the disk, or move that file away to start an empty cache."
                ) from None


def _open(path: Path) -> sqlite3.Connection:
    # SQLite does not wait for another process that is switching the journal mode.
    with FileLock(path.with_suffix(".lock")):
        database = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise SetupError(f"The LLM cache {path} has format {found}, from a newer agentsf. Upgrade agentsf.")
        database.execute("PRAGMA synchronous = NORMAL")
        if not found:
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply BLOB NOT NULL)")
            database.execute(f"PRAGMA user_version = {FORMAT}")
    return database
