"""The memory bank: finds past segments that resemble now, and has each described once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentsf.agents.prompting import Prompter
from agentsf.agents.task import Memory, Task, trace_recall
from agentsf.core.arrays import Array
from agentsf.core.method import History, UsageEstimate
from agentsf.core.series import Window
from agentsf.core.storage import digest
from agentsf.llm.client import Request
from agentsf.llm.replies import Text
from agentsf.memory.segments import Segments, similarity_vectors, spread_starts, variables
from agentsf.memory.store import BATCH, Hit, SegmentStore

_DESCRIPTION_WORDS = 35  # that the prompt asks for
_MOST_WORDS = 60  # that are read
SIMILAR = 0.3  # the least correlation at which a segment is worth recalling


@dataclass(frozen=True)
class _Match:
    store: SegmentStore
    hit: Hit
    start: int
    segment: Array


class MemoryBank:
    """The built-in retriever. It holds `size` segments of each series' training part, or with None all of them."""

    def __init__(
        self,
        prompter: Prompter,
        history: History,
        *,
        size: int | None,
        top_k: int,
        multivariate: bool,
        least_score: float = -np.inf,
        describes: bool = True,
        owner: str = "",
    ) -> None:
        self._least_score, self._describes = least_score, describes
        self._prompter, self._name, self._context = prompter, history.name + owner, history.context
        self._size, self._top_k, self._multivariate = size, 0 if size == 0 else top_k, multivariate
        self._apart = max(1, history.context // 4)
        self._training_rows = {series.id: history.training_rows or len(series) for series in history.series}
        self._stores: dict[str, SegmentStore] = {}
        self._segments: dict[tuple[str, int], Segments] = {}
        self._stored: set[tuple[SegmentStore, str]] = set()

    def recall(self, tasks: Sequence[Task]) -> list[tuple[Memory, ...]]:
        found = self._search(tasks)
        descriptions = self._describe([match for matches in found for match in matches]) if self._describes else {}
        recalled = []
        for task, matches in zip(tasks, found, strict=True):
            memories = tuple(
                Memory(m.start, m.hit.score, m.segment, m.hit.future, descriptions.get(m.hit.id, "")) for m in matches
            )
            recalled.append(trace_recall(task, memories))
        return recalled

    def distinct_memories(self, tasks: Sequence[Task]) -> int:
        """How many descriptions these tasks need, stored already or not."""
        try:
            return len({match.hit.id for matches in self._search(tasks) for match in matches}) * self._describes
        finally:
            self.close()

    def close(self) -> None:
        for store in self._stores.values():
            store.close()

    def estimate_usage(self, sample: Task, tasks: int, series: int) -> UsageEstimate:
        most = tasks * self._top_k * self._describes
        request = self._request(sample.context, np.resize(sample.context, sample.window.horizon))
        return self._prompter.estimate_usage(request) * (most if self._size is None else min(most, self._size * series))

    def _search(self, tasks: Sequence[Task]) -> list[list[_Match]]:
        """Tasks that admit the same segments share one query."""
        groups: dict[tuple[Segments, range, SegmentStore], dict[int, Array]] = defaultdict(dict)
        for place, task in enumerate(tasks):
            window, starts = task.window, self._starts(task.window)
            if starts:
                values = variables(window, self._multivariate)
                vector = similarity_vectors(values[:, -self._context :])
                if vector.any():  # a flat context resembles nothing
                    store = self._store(window.horizon, len(values))
                    groups[self._segments_of(window, values), starts, store][place] = vector

        found: list[list[_Match]] = [[] for _ in tasks]
        for (segments, starts, store), vectors in groups.items():
            admitted = {segments.id(start): start for start in starts}
            self._remember(store, segments, admitted)
            # Each match rules out its near copies, so ask for enough to replace them.
            count = self._top_k * (2 * ((self._apart - 1) // starts.step) + 1) + 1
            nearest = store.nearest(np.array(list(vectors.values())), list(admitted), count)
            for (place, vector), hits in zip(vectors.items(), nearest, strict=True):
                chosen = self._best_apart(hits, admitted)
                # Which tied segments Chroma returns depends on what else it holds, so a tie fetches them all.
                if len(hits) < len(admitted) and _rank(hits[-1]) == _rank(chosen[-1]):
                    chosen = self._best_apart(store.nearest(vector[None], list(admitted), BATCH)[0], admitted)
                shapes, _ = segments.z_scored([admitted[hit.id] for hit in chosen])
                found[place] = [
                    _Match(store, hit, admitted[hit.id], shape.round(3))
                    for hit, shape in zip(chosen, shapes, strict=True)
                    if _rank(hit) >= self._least_score
                ]
        return found

    def _best_apart(self, hits: Sequence[Hit], starts: dict[str, int]) -> list[Hit]:
        """The top hits that are not near copies of one another. A tie goes to the later segment."""
        chosen: list[Hit] = []
        for hit in sorted(hits, key=lambda hit: (_rank(hit), starts[hit.id]), reverse=True):
            if len(chosen) < self._top_k and all(abs(starts[hit.id] - starts[o.id]) >= self._apart for o in chosen):
                chosen.append(hit)
        return chosen

    def _starts(self, window: Window) -> range:
        """Where the segments begin whose futures had ended by the window's origin."""
        span_rows = self._context + window.horizon
        rows = window.origin if self._size is None else self._training_rows.get(window.id, window.origin)
        starts = spread_starts(rows, span_rows, self._size) if self._top_k else range(0)
        return range(starts.start, min(starts.stop, window.origin - span_rows + 1), starts.step)

    def _segments_of(self, window: Window, values: Array) -> Segments:
        key = window.id, window.horizon
        if key not in self._segments or not self._segments[key].grow(values):
            self._segments[key] = Segments(values, self._context, window.horizon)
        return self._segments[key]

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

    def _describe(self, found: list[_Match]) -> dict[str, str]:
        templates = self._prompter.templates
        writer = "by-" + digest(
            self._prompter.llm.identity, templates.source("memory/system"), templates.source("memory/user")
        )
        known = {match.hit.id: match.hit.descriptions.get(writer, "") for match in found}
        new = {match.hit.id: match for match in found if not known[match.hit.id]}
        requests = [self._request(match.segment, match.hit.future) for match in new.values()]
        for id, answer in zip(new, self._prompter.llm.ask(requests), strict=True):
            known[id] = _whole_sentences(answer.value or "")
        for store in self._stores.values():
            store.describe(writer, {id: known[id] for id in new if new[id].store is store and known[id]})
        return known

    def _request(self, segment: Array, future: Array) -> Request[str]:
        return self._prompter.request(
            "memory", "Describing memories", Text(_MOST_WORDS), segment=segment, future=future, words=_DESCRIPTION_WORDS
        )


def _whole_sentences(text: str) -> str:
    """Without a last sentence that the word limit cut."""
    return text[: text.rindex(". ") + 1] if ". " in text and not text.endswith(".") else text


def _rank(hit: Hit) -> float:
    """The score without its float32 noise."""
    return round(hit.score, 5)
