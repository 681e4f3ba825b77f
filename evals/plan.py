"""One dataset's scored windows: the fits that serve them, their truth, and what errors are divided by."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import attrgetter

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array
from agentsf.core.method import CONTEXT, History
from agentsf.core.metrics import Scales, seasonal_errors
from agentsf.core.series import Panel, Series, Window
from agentsf.evals.datasets import ProtocolName

_MOST_FITS = 4


@dataclass(frozen=True, eq=False)
class Origins:
    series: Series
    rows: Sequence[int]  # each window's first forecast row, oldest first
    training_rows: int

    @property
    def first_cutoff(self) -> object:
        """The last date that the first window sees."""
        return self.series.times[self.rows[0] - 1]


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan:
    """The scored windows of one dataset. The long protocol cuts its own, so its `origins` are empty."""

    panel: Panel
    protocol: ProtocolName
    horizons: tuple[int, ...]
    scale: str
    step: int
    context: int = CONTEXT
    origins: Sequence[Origins] = ()

    @lru_cache(maxsize=1)  # noqa: B019 - one plan at a time, and not on the plan, which is sent to workers
    def rounds(self, horizon: int) -> list[tuple[History, list[Window]]]:
        """Each fit, and the windows that it serves. A fit holds no row dated after any of them."""
        rounds = []
        for group in self._groups:
            if len(self.panel.series) == 1:  # by position, since a benchmark's dates may repeat
                cut = [group[0].series.window(group[0].rows[0], horizon)]
            else:
                moment = group[0].first_cutoff
                ends = [(one, one.rows_until(moment)) for one in self.panel.series]
                cut = [one.window(rows, horizon) for one, rows in ends if rows >= one.first_origin]
            training = min(one.training_rows for one in group) if self.protocol == "short" else None
            history = history_of(self.panel, [one for one in cut if len(one)], self.context, training)
            rounds.append((history, [one.series.window(row, horizon) for one in group for row in one.rows]))
        return rounds

    @cached_property
    def windows(self) -> pd.DataFrame:
        """A row for each window, in the order of `rounds`. A series' latest window is in fold 0."""
        rows = [
            (one.series.id, row, len(one.rows) - 1 - index)
            for one in self.ordered
            for index, row in enumerate(one.rows)
        ]
        return pd.DataFrame(rows, columns=["unique_id", "origin", "fold"])

    def overlap(self, horizons: Sequence[int]) -> int:
        """How many origins the longest of these horizons spans."""
        return math.ceil(max(horizons) / self.step)

    @cached_property
    def ordered(self) -> list[Origins]:
        return [one for group in self._groups for one in group]

    @cached_property
    def truth(self) -> Array:
        steps = np.arange(max(self.horizons))
        return np.concatenate([one.series.values[np.add.outer(one.rows, steps)] for one in self.ordered])

    @cached_property
    def scales(self) -> Scales:
        seasonal = [seasonal_errors(o.series.values, o.series.calendar.season, o.rows) for o in self.ordered]
        absolute, squared = (np.concatenate(side) for side in zip(*seasonal, strict=True))
        deviation = np.concatenate([self._deviations(one) for one in self.ordered])
        return Scales(deviation=deviation, seasonal_absolute=absolute, seasonal_squared=squared)

    def _deviations(self, origins: Origins) -> Array:
        if self.scale == "none":
            return np.ones(len(origins.rows))
        values = origins.series.values
        training = _deviation(values[: origins.training_rows]) or 1.0
        if self.scale == "train":
            return np.full(len(origins.rows), training)
        contexts = [_deviation(values[max(0, row - self.context) : row]) for row in origins.rows]
        return np.maximum(contexts, 0.01 * training)

    @cached_property
    def _groups(self) -> list[list[Origins]]:
        """Series whose first origins lie far apart get separate fits, or the later ones would lose their past."""
        groups: list[list[Origins]] = []
        for one in sorted(self.origins, key=attrgetter("first_cutoff")):
            fewest = max(0.8 * one.rows[0], one.series.first_origin)
            if not groups or one.series.rows_until(groups[-1][0].first_cutoff) < fewest:
                groups.append([])
            groups[-1].append(one)
        while len(groups) > _MOST_FITS:
            smallest = min(range(1, len(groups)), key=lambda index: len(groups[index]))
            groups[smallest - 1].extend(groups.pop(smallest))
        return groups


def history_of(panel: Panel, series: Sequence[Window], context: int, training_rows: int | None = None) -> History:
    return History(
        series=series,
        horizon=series[0].horizon,
        context=context,
        training_rows=training_rows,
        name=panel.name,
        target=panel.target,
        description=panel.description,
    )


def _deviation(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.std()) if len(known) else 0.0
