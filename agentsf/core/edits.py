"""The edit: one statement about certain dates of certain series, whoever made it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from agentsf.core.arrays import Array, Integers

Form = Literal["share", "amount", "value", "floor", "ceiling", "ignore", "like"]
Source = Literal["note", "free text", "holiday", "calendar", "column", "rule", "review"]

ALWAYS = int(np.iinfo(np.int64).min)  # the `known` of what was known before any origin
_SIGNS = {"value": "=", "floor": ">=", "ceiling": "<="}


@dataclass(frozen=True)
class Effect:
    """What an edit does to each of its rows. A share of 0.4 is +40%."""

    form: Form
    size: float = 0.0  # for `like`, the multiple of the other series, or 0 if that is to be measured
    final: float | None = None  # a ramp's size on its last row
    like: str = ""  # the series to follow

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", float(self.size))  # a checkpoint cannot hold numpy's scalars

    def __str__(self) -> str:
        """As a notes file has it."""
        if self.form in ("ignore", "like"):
            return f"{self.form} {self.like}".strip() + (f" x{self.size:.10g}" if self.size else "")
        return " to ".join(self._written(size) for size in (self.size, self.final) if size is not None)

    def _written(self, size: float) -> str:
        if self.form == "share":
            return f"{100 * size:+z.10g}%"
        return f"{size:+z.10g}" if self.form == "amount" else f"{_SIGNS[self.form]}{size:z.10g}"


@dataclass(frozen=True)
class Edit:
    """One row of a notes file, a holiday, or what an LLM read or proposed. Times are ticks by the wall clock."""

    text: str
    start: int
    stop: int | None  # just past its end, or None if it has none
    effect: Effect | None = None  # None if it is to be measured on other edits with the same text
    on: str = ""  # which times between the two, such as "Sat,Sun"
    about: tuple[tuple[str, str], ...] = ()  # (id column, value) pairs that its series must have
    known: int = ALWAYS  # the moment by which it was known
    source: Source = "note"
    cause: str = ""  # the sort of reason that a reviewer gave
    place: str = field(default="", compare=False)  # where the user wrote it, or a holiday's region
    # It has no end, so the date of a week or a month names all of that row. A paused graph's hash holds the repr.
    names_a_row: bool = field(default=False, repr=False)
    category: str = field(default="", repr=False)  # its `kind` cell
    file: str = field(default="", compare=False, repr=False)  # which of the user's tables it is a row of

    @property
    def is_calendar(self) -> bool:
        return self.source in ("holiday", "calendar")

    @cached_property
    def kind(self) -> str:
        """Edits with the same `kind` cell, or else the same text, are one kind."""
        return " ".join((self.category or self.text).casefold().split()).rstrip(".!")


@dataclass(frozen=True)
class Sorting:
    """How the rows of a listing are sorted into kinds."""

    kinds: Sequence[str] = ()  # those by words that a prompt file names
    answers: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # an LLM's, by question and text
    search: bool = True  # whether further kinds are looked for in the words


@dataclass(frozen=True)
class Event:
    """An edit on the rows of one series. They count from its first row, and may lie past its end."""

    edit: Edit
    rows: range | tuple[int, ...]  # rising
    known_from: int = 0  # the first origin that may see it
    covers: tuple[float, ...] = ()  # how much of each row it takes up, such as 3 days of a month; () is all
    span: tuple[int, int] = (0, 0)  # the rows on which it begins and ends, which a ramp runs between
    length: float = 1.0  # in rows, counting those outside the series too

    @property
    def text(self) -> str:
        return self.edit.text

    @property
    def effect(self) -> Effect | None:
        return self.edit.effect

    @cached_property
    def indices(self) -> Integers:
        return np.array(self.rows, np.int64)

    @property
    def settles(self) -> bool:
        """Whether it says that its past rows are wrong or mean nothing, and not why they are right."""
        effect = self.effect
        return bool(effect and (effect.form == "ignore" or (effect.form == "value" and effect.size)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Applied:
    """What one edit did to one series' forecast and to its history."""

    edit: Edit
    basis: Literal["stated", "precedent", "borrowed", "unclear", "unexplained", "review"]
    effect: Effect | None  # as stated, or as measured
    steps: Integers
    changes: Array  # to the forecast's mean, on each of those steps
    length: float = 1.0  # the event's, in rows
    past_rows: int = 0
    past_change: float = 0.0  # to the total of the history that the tools were shown
    precedents: int = 0  # the past dates that it was measured on
    shared_by: int = 0  # the series that pooled them
    near: str = ""  # a kind with a precedent, whose text is almost the same
    kinds: Sequence[str] = ()  # those by which a listing's row has its effect
