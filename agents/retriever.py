"""RAGPOT's retriever: finds past segments that resemble now, and has each described once."""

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
from agentsf.memory.bank import MemoryBank, Recalled
from agentsf.memory.shapes import Shapes, similarity_vectors, spread_starts, variables
from agentsf.memory.store import Hit

_DESCRIPTION_WORDS = 35  # that the prompt asks for
_MOST_WORDS = 60  # that are read
SIMILAR = 0.3  # the least correlation at which a segment is worth recalling


@dataclass(frozen=True)
class _Match:
    shapes: Shapes
    hit: Hit
    start: int
    segment: Array

    @property
    def future(self) -> Array:
        return np.array(self.hit.content)


class ShapeRetriever:
    """It recalls among `size` segments of each series' training part, or with None all of them."""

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
        self._prompter, self._bank, self._context = prompter, MemoryBank(history.name + owner), history.context
        self._size, self._top_k, self._multivariate = size, 0 if size == 0 else top_k, multivariate
        self._apart = max(1, history.context // 4)
        self._training_rows = {series.id: history.training_rows or len(series) for series in history.series}
        self._shapes: dict[tuple[str, int], Shapes] = {}

    def recall(self, tasks: Sequence[Task]) -> list[tuple[Memory, ...]]:
        found = self._search(tasks)
        descriptions = self._describe([match for matches in found for match in matches]) if self._describes else {}
        recalled = []
        for task, matches in zip(tasks, found, strict=True):
            memories = tuple(
                Memory(m.start, m.hit.score, m.segment, m.future, descriptions.get(m.hit.id, "")) for m in matches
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
        self._bank.close()

    def estimate_usage(self, sample: Task, tasks: int, series: int) -> UsageEstimate:
        most = tasks * self._top_k * self._describes
        request = self._request(sample.context, np.resize(sample.context, sample.window.horizon))
        return self._prompter.estimate_usage(request) * (most if self._size is None else min(most, self._size * series))

    def _search(self, tasks: Sequence[Task]) -> list[list[_Match]]:
        """Tasks that admit the same segments share one query."""
        groups: dict[tuple[Shapes, range], dict[int, Array]] = defaultdict(dict)
        for place, task in enumerate(tasks):
            if starts := self._starts(task.window):
                values = variables(task.window, self._multivariate)
                if (vector := similarity_vectors(values[:, -self._context :])).any():  # a flat one resembles nothing
                    groups[self._shapes_of(task.window, values), starts][place] = vector

        found: list[list[_Match]] = [[] for _ in tasks]
        for (shapes, starts), vectors in groups.items():
            earliest = min((tasks[place].window for place in vectors), key=len)
            nearest = self._bank.recall(
                shapes,
                shapes.records(earliest, starts),
                np.array(list(vectors.values())),
                until=int(earliest.grid.ticks(earliest.times[-1:])[0]),
                count=self._top_k * (2 * ((self._apart - 1) // starts.step) + 1),  # each rules out its near copies
                least=self._least_score,
            )
            for place, chosen in zip(vectors, map(self._best_apart, nearest), strict=True):
                segments, _ = shapes.z_scored([start for start, _ in chosen])
                pairs = zip(chosen, segments.round(3), strict=True)
                found[place] = [_Match(shapes, hit, start, segment) for (start, hit), segment in pairs]
        return found

    def _best_apart(self, ranked: Sequence[Recalled]) -> list[Recalled]:
        """The first that are not near copies of one another."""
        chosen: list[Recalled] = []
        for found in ranked:
            if len(chosen) < self._top_k and all(abs(found.place - other.place) >= self._apart for other in chosen):
                chosen.append(found)
        return chosen

    def _starts(self, window: Window) -> range:
        """Where the segments begin whose futures had ended by the window's origin."""
        span_rows = self._context + window.horizon
        rows = window.origin if self._size is None else self._training_rows.get(window.id, window.origin)
        starts = spread_starts(rows, span_rows, self._size) if self._top_k else range(0)
        return range(starts.start, min(starts.stop, window.origin - span_rows + 1), starts.step)

    def _shapes_of(self, window: Window, values: Array) -> Shapes:
        key = window.id, window.horizon
        if key not in self._shapes or not self._shapes[key].grow(values):
            self._shapes[key] = Shapes(values, self._context, window.horizon)
        return self._shapes[key]

    def _describe(self, found: list[_Match]) -> dict[str, str]:
        templates = self._prompter.templates
        writer = "by-" + digest(
            self._prompter.llm.identity, templates.source("memory/system"), templates.source("memory/user")
        )
        known = {match.hit.id: match.hit.metadata.get(writer, "") for match in found}
        new = {match.hit.id: match for match in found if not known[match.hit.id]}
        requests = [self._request(match.segment, match.future) for match in new.values()]
        for id, answer in zip(new, self._prompter.llm.ask(requests), strict=True):
            known[id] = _whole_sentences(answer.value or "")
        for shapes in {match.shapes for match in new.values()}:
            self._bank.describe(shapes, writer, {id: known[id] for id in new if new[id].shapes is shapes and known[id]})
        return known

    def _request(self, segment: Array, future: Array) -> Request[str]:
        return self._prompter.request(
            "memory", "Describing memories", Text(_MOST_WORDS), segment=segment, future=future, words=_DESCRIPTION_WORDS
        )


def _whole_sentences(text: str) -> str:
    """Without a last sentence that the word limit cut."""
    return text[: text.rindex(". ") + 1] if ". " in text and not text.endswith(".") else text
