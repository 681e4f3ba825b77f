"""Makes one label of "Tea", "tea" and "Tea.", unless the file uses them side by side."""

import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd

from agentsf.core.arrays import Integers
from agentsf.core.wording import listing
from agentsf.data import limits
from agentsf.data.number_text import looks_like_number
from agentsf.data.table import Column, Table


def folded(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".") or label


def with_one_spelling(table: Table, times: Integers, repairs: list[str]) -> Table:
    """`times` numbers each row's time."""
    return replace(table, columns=[_unified(column, times, repairs) for column in table.columns])


def _unified(column: Column, times: Integers, repairs: list[str]) -> Column:
    if (
        not column.is_text
        or any(map(looks_like_number, column.sample(3)))
        or len(column.distinct[1]) > limits.MAX_SERIES
    ):
        return column
    codes, texts = column.distinct[0], column.texts
    kinds, distinct = pd.factorize(np.array(list(map(folded, texts)), object))
    if len(distinct) == len(texts):
        return column
    counts = np.bincount(codes)
    commonest = {kinds[code]: code for code in sorted(range(len(texts)), key=lambda code: (counts[code], texts[code]))}
    meant = np.array([commonest[kind] for kind in kinds])
    before, after = (
        np.unique(labels * (times.max() + 1) + times, return_counts=True)[1].max()
        for labels in (codes.astype(np.int64), meant[codes])
    )
    if after > before:
        return column
    changed = [f"{texts[code]!r} as {texts[meant[code]]!r}" for code in np.flatnonzero(meant != np.arange(len(texts)))]
    repairs.append(f"In {column.name!r}, read {listing(changed)}.")
    example = np.zeros(len(texts), np.int64)
    example[codes] = np.arange(len(codes))
    return column.take(example[meant[codes]])
