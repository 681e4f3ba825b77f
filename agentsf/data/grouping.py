"""Keeps the reader's part of the attention list short."""

from collections.abc import Sequence
from typing import TypeVar

_NAMED = 3
T = TypeVar("T")


def each_or_all(found: Sequence[T]) -> list[Sequence[T]]:
    """What each line is about: one series, or all if they are many."""
    return [found] if len(found) > _NAMED else [[group] for group in found]
