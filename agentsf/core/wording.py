"""The phrases that messages share."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from typing import SupportsInt


def listing(names: Iterable[object], most: int = 5, *, total: int | None = None) -> str:
    """Join names, cutting a long list short. Give `total` if `names` are only its start."""
    shown = [str(name) for name in names]
    more = (total or len(shown)) - len(shown[:most])
    return ", ".join(shown[:most]) + (f" and {more:,} more" if more else "")


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 or noun.endswith('s') else 's'}"


def dollars(amount: float | None) -> str:
    if amount is None or math.isnan(amount):
        return "unknown"
    return f"${amount:,.{4 if 0 < amount < 0.1 else 2}f}"


def spent(amount: float | None) -> str:
    """To end a sentence about some LLM calls."""
    return "at an unknown cost" if amount is None or math.isnan(amount) else f"for {dollars(amount)}"


def did_you_mean(name: str, choices: Iterable[str], likeness: float = 0.6) -> str:
    """A sentence with a space before it, or nothing if no choice is close."""
    return "".join(f" Did you mean {close!r}?" for close in get_close_matches(name, list(choices), 1, likeness))


def amount(value: float, sign: str = "") -> str:
    """A figure in the data's units, to about three digits."""
    return f"{value:{sign}z,.0f}" if abs(value) >= 100 else f"{value:{sign}z.3g}"
