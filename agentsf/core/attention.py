"""Something in the data that a person should look at before trusting a forecast."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from agentsf.core.wording import listing

ABOVE_ALL = 2.0  # the weight of a note that the user expects to count


@dataclass(frozen=True)
class Attention:
    """One item of the attention list. `series` is empty if it concerns the whole file."""

    series: str
    kind: str
    message: str  # the series, the row, what was done, and what the user can do
    weight: float = 0.0  # from 0 to 1: about how much of the forecast is at stake
    brief: str = ""  # what tells it from others of its kind. With none, it has a line of its own.


def worst_first(items: Iterable[Attention]) -> list[Attention]:
    return sorted(dict.fromkeys(items), key=lambda item: -item.weight)


def attention_lines(items: Iterable[Attention]) -> list[str]:
    """A line for each kind, which tells the worst in full and names the rest."""
    alike = defaultdict(list)
    for item in worst_first(items):
        alike[item.kind if item.brief else item].append(item)
    return [
        worst.message + f" The same goes for {listing(item.brief for item in rest)}." * bool(rest)
        for worst, *rest in sorted(alike.values(), key=lambda some: -sum(item.weight for item in some))
    ]
