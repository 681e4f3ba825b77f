"""A table of text, which the terminal, Markdown, LaTeX and the report all draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class TextTable:
    """The first column names the row, and the others hold figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = field(default_factory=list)
    dataset: str | None = None  # a page shows it under that dataset's chart


def figure(value: float) -> str:
    if math.isnan(value):
        return "-"
    size = abs(value)
    return (
        f"{value:.3g}"
        if size >= 1e7 or 0 < size < 1e-4
        else f"{value:,.{4 if size < 10 else 2 if size < 1000 else 0}f}"
    )


def percent(value: float | None) -> str:
    return "-" if value is None or math.isnan(value) else f"{value:+z.1%}"
