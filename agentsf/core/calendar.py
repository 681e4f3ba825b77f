"""How a series' dates continue."""

from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd


class Calendar(Protocol):
    @property
    def label(self) -> str:
        """The interval in plain words, such as "hourly"."""

    @property
    def season(self) -> int:
        """Rows in the main seasonal cycle, or 1 if there is none."""

    def after(self, last: Any, rows: int) -> pd.Index:
        """The times of the `rows` rows that follow the time `last`."""


@dataclass(frozen=True)
class Steps:
    """Plain step numbers."""

    stride: int = 1
    label: str = "numbered steps"
    season: int = 1

    def after(self, last: Any, rows: int) -> pd.Index:
        return pd.RangeIndex(last + self.stride, last + self.stride * (rows + 1), self.stride)


@dataclass(frozen=True)
class Regular:
    """Dates that follow one pandas frequency."""

    frequency: str
    label: str
    season: int

    def after(self, last: Any, rows: int) -> pd.Index:
        return pd.date_range(last, periods=rows + 1, freq=self.frequency)[1:]
