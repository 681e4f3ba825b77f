"""Something that the user knows about certain rows of a series: a note or a holiday."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    """Rows count from the series' first row, and may lie past its end."""

    text: str
    rows: range
    known_from: int = 0  # the first origin that may see it
