"""Something in the data that a person should look at before trusting a forecast."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Attention:
    """One line of the attention list. `series` is empty if it concerns the whole file."""

    series: str
    kind: str
    message: str  # the series, the row, what was done, and what the user can do
    weight: float = 0.0  # from 0 to 1: about how much of the series' forecast is at stake


def worst_first(items: Iterable[Attention]) -> list[Attention]:
    return sorted(dict.fromkeys(items), key=lambda item: -item.weight)
