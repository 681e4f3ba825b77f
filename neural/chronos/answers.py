"""The network's latest answers on disk, keyed by exactly what it was shown."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.errors import SetupError
from agentsf.core.quantiles import LEVELS
from agentsf.core.storage import home

FORMAT = 1
MOST_BYTES = 50_000_000

_DROP_OLDEST = """
DELETE FROM answers WHERE rowid <= (
    SELECT max(rowid) FROM (SELECT rowid, sum(length(quantiles)) OVER (ORDER BY rowid DESC) AS bytes FROM answers)
    WHERE bytes > ?
)"""


def recall(keys: Sequence[str]) -> dict[str, Array]:
    with _database() as database:
        rows = database.execute(f"SELECT * FROM answers WHERE key IN ({','.join('?' * len(keys))})", keys).fetchall()
    return {key: np.frombuffer(blob).reshape(len(LEVELS), -1) for key, blob in rows}


def keep(answers: Mapping[str, Array]) -> None:
    rows = [(key, quantiles.tobytes()) for key, quantiles in answers.items()]
    with _database() as database, database:
        database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", rows)
        database.execute(_DROP_OLDEST, [MOST_BYTES])


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = home("chronos") / f"answers-v{FORMAT}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, quantiles BLOB NOT NULL)")
            yield database
    except sqlite3.Error as error:
        raise SetupError(
            f"Cannot use Chronos-2's cache {path}: {error}. Check the disk, or delete that file."
        ) from None
