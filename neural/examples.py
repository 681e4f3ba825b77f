"""From a history to scaled training and validation examples, and from windows to a network's input."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from agentsf.core.arrays import Array, Integers, carry_forward
from agentsf.core.errors import InputError
from agentsf.core.method import History
from agentsf.core.series import Series, numeric
from agentsf.core.wording import listing

log = logging.getLogger(__name__)

HELD_OUT = 0.2
_MOST_HELPERS = 23  # columns that are read but not scored; a step's cost grows with their square
_FLAT = 1e-12


def columns_of(series: Series, all_channels: bool) -> list[Array]:
    """The target, then the numeric `past` columns."""
    helpers = list(numeric(series.past).values())
    return [series.values, *(helpers if all_channels else helpers[:_MOST_HELPERS])]


@dataclass(frozen=True)
class Scaler:
    """A series' centres and spreads.

    Each (..., channel, 1). NaN marks a channel that was flat or unknown in the rows measured.
    """

    centre: Array
    spread: Array

    @classmethod
    def of(cls, table: Array) -> Scaler:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # channels with no value
            centre, spread = np.nanmean(table, -1, keepdims=True), np.nanstd(table, -1, keepdims=True)
        return cls(centre, np.where(spread > _FLAT * np.abs(centre), spread, np.nan))

    def completed_from(self, table: Array) -> Scaler:
        """Channels that have no scale yet take it from `table`."""
        lacking = np.isnan(self.spread)
        if not lacking.any():
            return self
        own = Scaler.of(table)
        centre, spread = np.where(lacking, own.centre, self.centre), np.where(lacking, own.spread, self.spread)
        return Scaler(np.nan_to_num(centre), np.nan_to_num(spread, nan=1.0))

    def scale(self, table: Array) -> NDArray[np.float32]:
        return ((table - self.centre) / self.spread).astype(np.float32)


def latest_rows(columns: Sequence[Array], rows: int) -> Array:
    """(channel, row): the last rows with gaps carried forward. A short past is padded with its first value."""
    table = np.stack([column[-rows:] for column in columns])
    for channel in np.flatnonzero(np.isnan(table).any(1)).tolist():
        table[channel] = carry_forward(columns[channel])[-rows:]
    lacking = rows - table.shape[1]
    return np.pad(table, ((0, 0), (lacking, 0)), mode="edge") if lacking else table


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of one series that may be learned from."""

    series: Series
    table: Array  # (channel, row)
    training_rows: int  # any rows after these are for validation

    @cached_property
    def scaler(self) -> Scaler:
        return Scaler.of(self.table[:, : self.training_rows])


@dataclass(frozen=True, eq=False)
class Examples:
    """Windows over series that are laid end to end. They are cut only when a batch is asked for."""

    values: Tensor  # (channel, row), with gaps filled
    labels: Tensor  # (channel, row), with NaN for gaps
    origins: Integers
    places: Sequence[tuple[Series, int]]  # each origin, in its own series
    input_rows: int
    horizon: int
    side_inputs: tuple[Tensor, ...] = ()  # a row for each origin

    def __len__(self) -> int:
        return len(self.origins)

    def batch(self, chosen: Integers | slice) -> tuple[list[Tensor], Tensor]:
        """The network's inputs, and the labels."""
        origins = torch.from_numpy(self.origins[chosen])
        inputs = self.values.unfold(1, self.input_rows, 1).transpose(0, 1)[origins - self.input_rows]
        labels = self.labels.unfold(1, self.horizon, 1).transpose(0, 1)[origins]
        return [inputs.contiguous(), *(side[chosen] for side in self.side_inputs)], labels

    def every(self, stride: int) -> Examples:
        return replace(self, origins=self.origins[::stride].copy(), places=self.places[::stride])

    def at_most(self, windows: int) -> Examples:
        return self.every(off_season(-(-len(self) // windows)))


def off_season(stride: int) -> int:
    """The next stride that meets every hour of the day, day of the week and month of the year."""
    while np.gcd(stride, 24 * 7) > 1:
        stride += 1
    return stride


class TrainingData:
    """What a model may train on. Copies out the permitted rows, so that nothing after it can read any others."""

    def __init__(self, history: History, fraction: float = 1.0) -> None:
        self.history, self.horizon, self.fraction = history, history.horizon, fraction
        self.has_own_validation = history.all_channels and history.training_rows is not None and fraction == 1
        self.parts = []
        for series in history.series:
            permitted = len(series) if history.training_rows is None else history.training_rows
            rows = int(min(permitted, len(series)) * fraction + 1e-9)
            end = len(series) if self.has_own_validation else rows
            table = np.stack([column[:end] for column in columns_of(series, history.all_channels)])
            self.parts.append(Part(series, table, rows))
        self.channels = max((len(part.table) for part in self.parts), default=1)
        self.scored_channels = self.channels if history.all_channels else 1
        if history.series and (unread := list(numeric(history.series[0].past))[self.channels - 1 :]):
            log.info("The neural tools read the first %d columns, and leave %s.", self.channels, listing(unread))

    @property
    def lengths(self) -> list[int]:
        return sorted(part.training_rows for part in self.parts)

    def typical_rows(self, least: int) -> int:
        """The median length of the series that have at least `least` rows, or else the longest."""
        lengths = [rows for rows in self.lengths if rows >= least] or self.lengths[-1:] or [0]
        return lengths[len(lengths) // 2]

    def too_few(self, tool: str, needed: int) -> InputError:
        longest = max(self.lengths, default=0)
        which = "the longest series has" if len(self.parts) > 1 else "there are"
        remedy = "a larger --train-fraction" if self.fraction < 1 else "more history"
        verdict = "Not applicable: " if self.fraction < 1 else ""
        return InputError(
            f"{verdict}{tool} needs at least {needed:,} training rows for a horizon of {self.horizon:,}, and {which} "
            f"{longest:,}. Give it {remedy} or a shorter horizon, or use a method that needs no training."
        )

    def examples(self, tool: str, input_rows: int) -> tuple[Examples, Examples]:
        """Training and validation. A window belongs to the one that holds all its labels."""
        if max(self.lengths, default=0) < input_rows + self.horizon:
            raise self.too_few(tool, input_rows + self.horizon)
        values, labels, offset = [], [], 0
        splits: tuple[list[tuple[int, Series, int]], ...] = ([], [])
        for part in self.parts:
            if part.training_rows < input_rows + self.horizon:
                continue
            scaler = part.scaler.completed_from(part.table[:, : part.training_rows])
            scaled = np.full((self.channels, part.table.shape[1]), np.nan, np.float32)
            scaled[: len(part.table)] = scaler.scale(part.table)
            labels.append(scaled)
            values.append(np.stack([carry_forward(column) for column in scaled.astype(float)]))
            for split, origins in zip(splits, self._origins(part, input_rows), strict=True):
                split.extend((offset + origin, part.series, origin) for origin in origins)
            offset += scaled.shape[1]
        if not splits[0]:
            raise InputError(
                f"{tool} found no known value to learn from after the first {input_rows:,} training rows. "
                "Give it more history, or use a method that needs no training."
            )
        joined = [torch.from_numpy(np.concatenate(tables, 1, dtype=np.float32)) for tables in (values, labels)]
        training, validation = (
            Examples(
                values=joined[0],
                labels=joined[1],
                origins=np.array([place[0] for place in split], np.int64),
                places=[place[1:] for place in split],
                input_rows=input_rows,
                horizon=self.horizon,
            )
            for split in splits
        )
        return training, replace(validation, labels=joined[1][: self.scored_channels])

    def _origins(self, part: Part, input_rows: int) -> tuple[list[int], list[int]]:
        rows, horizon = part.table.shape[1], self.horizon
        known = np.concatenate([[0], np.cumsum(~np.isnan(part.table[: self.scored_channels]).all(0))])
        origins = np.arange(input_rows, rows - horizon + 1)
        origins = origins[(known[origins] > 0) & (known[origins + horizon] > known[origins])]
        cut = part.training_rows if self.has_own_validation else rows - int(HELD_OUT * rows)
        training, validation = origins[origins + horizon <= cut], origins[origins >= cut]
        if self.has_own_validation or (len(training) and len(validation)):
            return training.tolist(), validation.tolist()
        return origins.tolist(), []
