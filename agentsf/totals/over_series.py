"""Forecasts of groups: their members' sum, with intervals that allow for members that err together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agentsf.combine.counts import holds_counts
from agentsf.core.arrays import Array, Integers, Mask
from agentsf.core.method import Forecast
from agentsf.core.quantiles import LEVELS, MEDIAN, at_levels
from agentsf.core.series import Window
from agentsf.screening.doubts import seldom_sells
from agentsf.screening.limits import Limits
from agentsf.totals.groups import Group, summed_series
from agentsf.totals.over_time import Adder, Miss
from agentsf.totals.past_errors import PastErrors, past_errors
from agentsf.totals.sums import (
    Spreads,
    correlation_of,
    outer_levels,
    spread_of,
    sum_quantiles,
    summed_deviation,
    within,
)

_USUAL_CORRELATION = 0.3  # where the past shows none
_ENOUGH_ORIGINS = 12


@dataclass(frozen=True, eq=False)
class Members:
    """The finished forecasts of a panel's series."""

    windows: Sequence[Window]
    forecasts: Sequence[Forecast]
    limits: Sequence[Limits]
    misses: Sequence[Miss]

    def with_groups(self, groups: Sequence[Group], point: str) -> Adder:
        """The members and then the groups, ready to be added up over time."""
        windows, forecasts, limits, added = list(self.windows), list(self.forecasts), list(self.limits), []
        for group in groups:
            own = [self.windows[place] for place in group.members]
            series = summed_series(group.id, own)
            windows.append(series.window(len(series), own[0].horizon))
            quantiles, sums = self._sum(group.members)
            limits.append(Limits(by_step=np.array([sums.lowest, sums.highest])))
            forecasts.append(
                Forecast(quantiles[MEDIAN] if point == "median" else sums.mean, quantiles, expected=sums.mean)
            )
            added.append(sums)
        spreads, past, counts = self._spreads, self._past, self._counts
        if groups:
            spreads = spreads.followed_by(added)
            past = PastErrors(
                np.concatenate([past.errors, [past.errors[group.members].sum(axis=0) for group in groups]]),
                np.append(past.worth, [past.worth[group.members].max() for group in groups]),
            )
            counts = np.append(counts, [counts[group.members].all() for group in groups])
        return Adder(
            windows=windows,
            forecasts=forecasts,
            limits=limits,
            spreads=spreads,
            past=past,
            misses=self.misses,
            counts=counts,
            seldom=np.append(self._seldom, list(map(seldom_sells, windows[len(self.windows) :]))).astype(bool),
        )

    @cached_property
    def _spreads(self) -> Spreads:
        return Spreads.of(self.forecasts, self.limits)

    @cached_property
    def _past(self) -> PastErrors:
        return past_errors(self.windows, self._spreads.mean)

    @cached_property
    def _counts(self) -> Mask:
        return np.array([holds_counts(window) for window in self.windows])

    @cached_property
    def _seldom(self) -> Mask:
        return np.array([seldom_sells(window) for window in self.windows])

    @cached_property
    def _misses_by_origin(self) -> list[dict[str, Array]]:
        by_origin: dict[object, dict[str, Array]] = defaultdict(dict)
        for miss in self.misses:
            by_origin[miss.origin][miss.series] = np.nan_to_num(miss.errors)
        return list(by_origin.values())

    def _correlation(self, places: Integers) -> Array:
        """(step,): of the method's own errors if its backtest often held all these series, or else the stand-in's."""
        ids = {self.windows[place].id for place in places}
        whole = [[errors[id] for id in sorted(ids)] for errors in self._misses_by_origin if ids <= errors.keys()]
        if len(whole) >= _ENOUGH_ORIGINS:
            own, worth = correlation_of(np.transpose(whole, (2, 0, 1))), float(len(whole))
        else:
            own, worth = correlation_of(self._past.errors[places].T), self._past.worth[places].max()
        # In a large group a correlation of 0.01 matters, so the usual one fades fast as the past grows.
        weight = np.where(np.isnan(own), 0, worth**3)
        return (weight * np.nan_to_num(own) + _USUAL_CORRELATION) / (weight + 1)

    def _sum(self, places: Integers) -> tuple[Array, Spreads]:
        """A group's quantiles, and what adding it up over time needs."""
        spreads, whole = self._spreads, bool(self._counts[places].all())
        mean, lowest, highest = (side[places].sum(axis=0) for side in (spreads.mean, spreads.lowest, spreads.highest))
        deviations = spreads.deviation[places].T
        deviation = summed_deviation(deviations, self._correlation(places))
        reaches = [spreads.reaches[place] for place in places.tolist() if place in spreads.reaches]
        parts = sum((np.asarray(self.forecasts[place].quantiles) for place in places), np.zeros(1))
        reach = np.sum(reaches, axis=0)
        quantiles = sum_quantiles(mean, deviation, lowest, highest, LEVELS) + reach
        if whole:
            quantiles = np.rint(quantiles) + 0.0
        if not self._seldom[places].any():
            quantiles = within(quantiles, at_levels(parts, outer_levels(LEVELS)), whole)
        quantiles = np.clip(np.where(np.count_nonzero(deviations, axis=1) <= 1, parts, quantiles), lowest, highest)
        # Its own quantiles say more than the deviation that they came from, once limits have cut them.
        deviation = np.where(np.any(reach, axis=0) if reaches else False, deviation, spread_of(quantiles))
        return quantiles, Spreads(mean, deviation, lowest, highest, {0: reach} if reaches else {})
