"""Records in an embedded Chroma store, under our own vectors."""

import json
import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock, Timeout

from agentsf.core.arrays import Array
from agentsf.core.errors import SetupError
from agentsf.core.storage import home

if TYPE_CHECKING:
    from chromadb import Collection

log = logging.getLogger(__name__)

FORMAT = 1
BATCH = 4096  # Chroma refuses more than 5,461 records at once

_patching = threading.Lock()


@dataclass(frozen=True)
class Hit:
    id: str
    score: float
    document: str
    metadata: Mapping[str, Any]  # when it was first known, and its descriptions by who wrote them

    @property
    def content(self) -> Any:
        return json.loads(self.document)

    @property
    def rank(self) -> float:
        """The score without its float32 noise."""
        return round(self.score, 5)


class Store:
    """Two processes in one Chroma folder damage it without an error, so an open store holds a lock."""

    def __init__(self, name: str) -> None:
        self._folder = home("memory", f"v{FORMAT}", name)
        self._open = ExitStack()
        self._collection: Collection | None = None

    def missing(self, ids: Sequence[str]) -> set[str]:
        absent = set(ids)
        for first in range(0, len(ids), BATCH):
            absent -= set(self._records.get(ids=list(ids[first : first + BATCH]), include=[])["ids"])
        return absent

    def add(self, ids: Sequence[str], vectors: Array, contents: Sequence[Any], known: Sequence[int]) -> None:
        """At most BATCH at a time."""
        documents, dated = list(map(json.dumps, contents)), [{"known": when} for when in known]
        self._records.add(list(ids), vectors.astype(np.float32), documents=documents, metadatas=[*dated])

    def nearest(self, vectors: Array, among: Sequence[str], count: int) -> list[list[Hit]]:
        """For each vector, the records with the largest dot product. None outside `among` can be returned."""
        found: Any = self._records.query(query_embeddings=vectors.astype(np.float32), ids=list(among), n_results=count)
        return [
            [
                Hit(id, 1 - distance, document, metadata or {})
                for id, distance, document, metadata in zip(*hits, strict=True)
            ]
            for hits in zip(found["ids"], found["distances"], found["documents"], found["metadatas"], strict=True)
        ]

    def describe(self, writer: str, descriptions: Mapping[str, str]) -> None:
        ids = list(descriptions)
        for first in range(0, len(ids), BATCH):
            batch = ids[first : first + BATCH]
            self._records.update(ids=batch, metadatas=[{writer: descriptions[id]} for id in batch])

    def close(self) -> None:
        """Let other runs in. The store opens again when it is next used."""
        self._collection = None
        self._open.close()

    @property
    def _records(self) -> "Collection":
        if self._collection is None:
            self._take_lock()
            self._collection = self._connect()
        return self._collection

    def _take_lock(self) -> None:
        lock = FileLock(self._folder / "lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info("Another run is using this data's memory store. Waiting for it.")
            lock.acquire()
        self._open.callback(lock.release)

    def _connect(self) -> "Collection":
        with _ignoring_the_environment():
            import chromadb
            from chromadb.errors import ChromaError

            settings = chromadb.Settings(anonymized_telemetry=False)
        try:
            client: Any = chromadb.PersistentClient(self._folder / "chroma", settings)
            self._open.callback(client.close)
            return client.get_or_create_collection(
                "segments", embedding_function=None, configuration={"hnsw": {"space": "ip", "ef_search": 400}}
            )
        except ChromaError as error:
            self.close()
            raise SetupError(
                f"The memory store {self._folder} cannot be opened ({error}). Delete it; it is built again."
            ) from None


@contextmanager
def _ignoring_the_environment() -> Iterator[None]:
    """Chroma fills its settings from the environment and ./.env, even on import, and has no switch to stop that.

    They could name a server to send data to, or hold another program's values, which it cannot read.
    """
    from unittest.mock import patch

    from pydantic import BaseModel
    from pydantic_settings import BaseSettings

    def fill(settings: BaseSettings, *arguments: Any, **values: Any) -> None:
        is_chromas = type(settings).__module__.startswith("chromadb")
        (BaseModel.__init__ if is_chromas else usual)(settings, *arguments, **values)

    with _patching:
        usual = BaseSettings.__init__
        with patch.object(BaseSettings, "__init__", fill):
            yield
