"""The encoder of listed events, which are alike if they share words, a `kind` cell or an LLM's answers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.edits import Edit, Sorting
from agentsf.core.storage import digest
from agentsf.events.listing.sorting import TOP_ANSWER, names_of
from agentsf.memory.bank import DatedRecord

_PLACES = 256


class ListedEvents:
    """Some past events, oldest first. What each did changes with the rows around it, so it is measured on recall."""

    def __init__(self, past: Sequence[Edit], sorting: Sorting) -> None:
        self.past, self._answers = past, sorting.answers

    @property
    def space(self) -> tuple[Any, ...]:
        return "listed events", _PLACES, *self._answers

    @cached_property
    def records(self) -> list[DatedRecord]:
        return [
            DatedRecord(digest(edit.text, edit.category, edit.start, self._answered(edit)), edit.start, place)
            for place, edit in enumerate(self.past)
        ]

    def encode(self, places: Sequence[int]) -> tuple[Array, list[str]]:
        edits = [self.past[place] for place in places]
        return self.vectors(edits), [edit.text for edit in edits]

    def vectors(self, edits: Sequence[Edit]) -> Array:
        """Each answer is a point on a quarter circle, so that equal answers agree whether they are high or low."""
        words = np.zeros((len(edits), _PLACES))
        for row, edit in zip(words, edits, strict=True):
            row[[crc32(name.encode()) % _PLACES for name in names_of(edit.text, edit.category)]] = 1
        angles = np.array([self._answered(edit) for edit in edits]) * np.pi / 2 / TOP_ANSWER
        return np.hstack([words / np.linalg.norm(words, axis=1, keepdims=True), np.cos(angles), np.sin(angles)])

    def _answered(self, edit: Edit) -> list[int]:
        return [own.get(edit.text, 0) for own in self._answers.values()]
