"""Something that the user knows about certain rows of a series: a note or a holiday."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Form = Literal["share", "amount", "value"]


@dataclass(frozen=True)
class Effect:
    """A change to each row of an event: by a share (0.4 is +40%), by an amount, or to a value."""

    form: Form
    size: float

    def __str__(self) -> str:
        if self.form == "share":
            return f"{100 * self.size:+.3g}%" if abs(self.size) < 9.99 else f"{self.size:+.0%}"
        return f"{self.size:+g}" if self.form == "amount" else f"={self.size:g}"


@dataclass(frozen=True)
class Event:
    """Rows count from the series' first row, and may lie past its end."""

    text: str
    rows: range
    known_from: int = 0  # the first origin that may see it
    effect: Effect | None = None  # as the user stated it
    source: Literal["note", "holiday", "free text"] = "note"  # free text has its dates in its words, and no rows
    ends: tuple[float, float] = (1.0, 1.0)  # how much of its first and last rows it covers, such as 3 days of a month

    @cached_property
    def kind(self) -> str:
        """Events with the same text are one kind."""
        return " ".join(self.text.casefold().split()).rstrip(".!")
