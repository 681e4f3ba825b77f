"""The memory bank: finds past segments that resemble now, and has each described once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentsf.agents.prompting import Prompter
from agentsf.agents.task import Memory, Task
from agentsf.core.arrays import Array
from agentsf.core.method import Demand, History
from agentsf.core.storage import digest
from agentsf.llm.client import Request
from agentsf.llm.replies import Text
from agentsf.memory.segments import Segments, similarity_vectors, spread_starts, variables
from agentsf.memory.store import BATCH, Hit, SegmentStore
from agentsf.runs.trace import span

_DESCRIPTION_WORDS = 40


@dataclass(frozen=True)
class _Match:
    hit: Hit
    start: int
    segment: Array


class MemoryBank:
    """`size` segments of each series' training part, or with None every segment before the origin."""

    def __init__(
        self, prompter: Prompter, history: History, *, size: int | None, top_k: int, multivariate: bool, owner: str = ""
    ) -> None:
        self._prompter, self._name, self._context = prompter, history.name + owner, history.context
        self._size, self._top_k, self._multivariate = size, 0 if size == 0 else top_k, multivariate
        self._training_rows = {one.id: history.training_rows or len(one) for one in history.series}
        self._stores: dict[str, SegmentStore] = {}
        self._segments: dict[tuple[str, int], Segments] = {}
        self._stored: set[tuple[SegmentStore, str]] = set()

    def recall(self, tasks: Sequence[Task]) -> list[tuple[Memory, ...]]:
        found = [self._search(task) for task in tasks]
        descriptions = self._describe([(store, match) for store, matches in found for match in matches if store])
        recalled = []
        for task, (_, matches) in zip(tasks, found, strict=True):
            memories = tuple(
                Memory(m.start, m.hit.score, m.segment, m.hit.future, descriptions[m.hit.id]) for m in matches
            )
            asked = {"series": task.window.id, "origin": task.window.origin, "context": task.context.round(3)}
            with span("retrieve", "retrieval", asked, window=task.place) as current:
                current.outputs = {"memories": memories}
            recalled.append(memories)
        return recalled

    def distinct_memories(self, tasks: Sequence[Task]) -> int:
        """How many descriptions these tasks need, stored already or not."""
        try:
            return len({match.hit.id for task in tasks for match in self._search(task)[1]})
        finally:
            self.close()

    def close(self) -> None:
        for store in self._stores.values():
            store.close()

    def demand(self, sample: Task, tasks: int, series: int) -> Demand:
        most = tasks * self._top_k
        request = self._request(sample.context, np.resize(sample.context, sample.window.horizon))
        return self._prompter.demand(request) * (most if self._size is None else min(most, self._size * series))

    def _search(self, task: Task) -> tuple[SegmentStore | None, list[_Match]]:
        window, span_rows = task.window, self._context + task.window.horizon
        rows = window.origin if self._size is None else self._training_rows.get(window.id, window.origin)
        starts = spread_starts(rows, span_rows, self._size) if self._top_k else range(0)
        starts = range(starts.start, min(starts.stop, window.origin - span_rows + 1), starts.step)
        if not starts:
            return None, []
        values = variables(window, self._multivariate)
        query = similarity_vectors(values[:, -self._context :])
        if not query.any():  # a flat context resembles nothing
            return None, []

        segments = self._segments.get((window.id, window.horizon))
        if segments is None or not segments.grow(values):
            segments = self._segments[window.id, window.horizon] = Segments(values, self._context, window.horizon)
        admitted = {segments.id(start): start for start in starts}
        store = self._store(window.horizon, len(values))
        self._remember(store, segments, admitted)

        apart = max(1, self._context // 4)
        hits = store.nearest(query, list(admitted), self._top_k * 2 * (apart // starts.step + 1) + 8)
        matches: list[_Match] = []
        for hit in sorted(hits, key=lambda hit: (-round(hit.score, 5), -admitted[hit.id])):
            start = admitted[hit.id]
            if len(matches) < self._top_k and all(abs(start - other.start) >= apart for other in matches):
                matches.append(_Match(hit, start, segments.z_scored([start])[0][0].round(3)))
        return store, matches

    def _store(self, horizon: int, width: int) -> SegmentStore:
        name = digest(self._name, self._context, horizon, width)
        if name not in self._stores:
            self._stores[name] = SegmentStore(name)
        return self._stores[name]

    def _remember(self, store: SegmentStore, segments: Segments, admitted: dict[str, int]) -> None:
        unchecked = [id for id in admitted if (store, id) not in self._stored]
        missing = store.missing(unchecked)
        new = [id for id in unchecked if id in missing]
        for first in range(0, len(new), BATCH):
            ids = new[first : first + BATCH]
            starts = [admitted[id] for id in ids]
            store.add(ids, segments.vectors(starts), segments.z_scored(starts)[1].round(3))
        self._stored.update((store, id) for id in unchecked)

    def _describe(self, found: list[tuple[SegmentStore, _Match]]) -> dict[str, str]:
        templates = self._prompter.templates
        writer = "by-" + digest(
            self._prompter.llm.identity, templates.source("memory/system"), templates.source("memory/user")
        )
        known = {match.hit.id: match.hit.descriptions.get(writer, "") for _, match in found}
        new = {match.hit.id: (store, match) for store, match in found if not known[match.hit.id]}
        requests = [self._request(match.segment, match.hit.future) for _, match in new.values()]
        for id, answer in zip(new, self._prompter.llm.ask(requests), strict=True):
            known[id] = answer.value or ""
        for store in self._stores.values():
            store.describe(writer, {id: known[id] for id in new if new[id][0] is store and known[id]})
        return known

    def _request(self, segment: Array, future: Array) -> Request[str]:
        return self._prompter.request(
            "memory", "Describing memories", Text(_DESCRIPTION_WORDS), segment=segment, future=future
        )
