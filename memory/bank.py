"""The one memory bank. It recalls a record only if that was known by the time of asking."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.storage import digest
from agentsf.memory.store import BATCH, Hit, Store

MOST_RECORDS = 30_000  # Chroma takes at most 32,766 ids in one query


class DatedRecord(NamedTuple):
    """A record. Its id follows from its content, so changed data never meets a stale memory."""

    id: str
    known: int  # when its outcome was known, in its calendar's ticks
    place: int  # where its encoder finds it. Of two that are equally alike, the later comes first.


class RecordEncoder(Protocol):
    """Turns one kind of record into vectors, whose dot product says how alike two are."""

    @property
    def space(self) -> tuple[Any, ...]:
        """What tells its vectors from those of other encoders."""

    def encode(self, places: Sequence[int]) -> tuple[Array, Sequence[Any]]:
        """The records' vectors, and the plain data to keep with each."""


class Recalled(NamedTuple):
    place: int
    hit: Hit


class MemoryBank:
    """The stores of one table of data. Each record is encoded once, when it is first admitted."""

    def __init__(self, name: str) -> None:
        self._name, self._stores = name, dict[tuple[Any, ...], Store]()
        self._stored: set[tuple[Store, str]] = set()

    def recall(
        self,
        encoder: RecordEncoder,
        records: Sequence[DatedRecord],
        queries: Array,
        *,
        until: int,
        count: int,
        least: float = -np.inf,
    ) -> list[list[Recalled]]:
        """For each query, the `count` most alike of the `records` that were known by `until`, best first."""
        admitted = {record.id: record for record in [r for r in records if r.known <= until][-MOST_RECORDS:]}
        if not (admitted and len(queries)):
            return [[] for _ in queries]
        store, ids, recalled = self._remember(encoder, list(admitted.values())), list(admitted), []
        for query, hits in zip(queries, store.nearest(queries, ids, count + 1), strict=True):
            # Which tied records Chroma returns depends on what else it holds, so a tie fetches them all.
            if count < len(hits) < len(ids) and least <= hits[-1].rank == hits[-2].rank:
                [hits] = store.nearest(query[None], ids, BATCH)
            alike = [Recalled(admitted[hit.id].place, hit) for hit in hits if hit.rank >= least]
            recalled.append(sorted(alike, key=lambda found: (-found.hit.rank, -found.place))[:count])
        return recalled

    def describe(self, encoder: RecordEncoder, writer: str, descriptions: Mapping[str, str]) -> None:
        self._store(encoder).describe(writer, descriptions)

    def close(self) -> None:
        """Let other runs in. A store opens again when it is next used."""
        for store in self._stores.values():
            store.close()

    def _store(self, encoder: RecordEncoder) -> Store:
        if encoder.space not in self._stores:
            self._stores[encoder.space] = Store(digest(self._name, *encoder.space))
        return self._stores[encoder.space]

    def _remember(self, encoder: RecordEncoder, records: Sequence[DatedRecord]) -> Store:
        store = self._store(encoder)
        unchecked = [record for record in records if (store, record.id) not in self._stored]
        missing = store.missing([record.id for record in unchecked])
        new = [record for record in unchecked if record.id in missing]
        for first in range(0, len(new), BATCH):
            ids, known, places = zip(*new[first : first + BATCH], strict=True)
            store.add(ids, *encoder.encode(places), known)
        self._stored.update((store, record.id) for record in unchecked)
        return store
