"""Reads the columns beside the target, as numbers or as text."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from agentsf.core.arrays import Array
from agentsf.core.storage import digest
from agentsf.data import words
from agentsf.data.labels import folded
from agentsf.data.numbers import ParsedNumbers
from agentsf.data.table import Column

_MOST_LABELS = 1_000
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class Covariate:
    """A number for each row, NaN if unknown. For text, it is the cell's place among `labels`."""

    name: str
    cells: Array
    labels: list[str] | None = None
    kind: str = "number"  # or "flag" or "text"
    blank_is_none: bool = False  # it is filled in only on the days when something happens

    def shown(self, cells: Array) -> NDArray[np.generic]:
        if self.labels is None:
            return cells
        return np.array([*self.labels, ""])[np.nan_to_num(cells, nan=-1).astype(np.int64)]


def read_covariate(
    column: Column, numbers: ParsedNumbers, *, strict: bool, like: Covariate | None = None
) -> Covariate | None:
    """None for free text. `like` is the same column in the main file, whose labels this one adds to."""
    if like.kind == "number" if like else numbers.is_numeric(column):
        cells = numbers.read(column, strict=strict)
        only_ones = like.blank_is_none if like else column.blank.mean() > 0.5 and (cells[~column.blank] == 1).all()
        return Covariate(
            column.name, np.where(column.blank, 0.0, cells) if only_ones else cells, blank_is_none=only_ones
        )
    codes, texts = column.distinct[0], column.texts
    lowered = [text.casefold() for text in texts]
    sparse = like.blank_is_none if like else bool(column.blank.mean() > 0.5)
    if like.kind == "flag" if like else set(lowered) <= words.YES | words.NO | words.MISSING:
        yes, no = words.YES | {"1"}, words.NO | {"0", "none"} | ({""} if sparse else set())
        flags = np.array([1.0 if text in yes else 0.0 if text in no else np.nan for text in lowered])
        return Covariate(column.name, flags[codes], kind="flag", blank_is_none=sparse)
    if not strict and (len(texts) > _MOST_LABELS or len(texts) > max(len(codes) / 2, 10)):
        return None
    labels = like.labels if like and like.labels is not None else []
    places = {label: place for place, label in enumerate(labels)}
    written = [_label(text) or ("none" if sparse else "") for text in texts]
    if like:  # its "Rain" is the main file's "rain"
        spellings = {folded(label): label for label in labels}
        written = [label if label in places else spellings.get(folded(label), label) for label in written]
    for label in sorted(set(written) - set(places) - {""}):
        places[label] = len(labels)
        labels.append(label)
    return Covariate(
        column.name, np.array([places.get(label, np.nan) for label in written])[codes], labels, "text", sparse
    )


def _label(text: str) -> str:
    """An array of text is as wide as its longest cell, so a long one is cut, and kept distinct."""
    if len(text) <= _LONGEST_LABEL:
        return text

    return f"{text[: _LONGEST_LABEL - 7]}~{digest(text)[:6]}"
