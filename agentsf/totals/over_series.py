"""Forecasts of groups: their members' sum, with intervals that allow for members that err together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agentsf.combine.counts import holds_counts
from agentsf.core.arrays import Array, Integers, Mask
from agentsf.core.method import Forecast
from agentsf.core.quantiles import LEVELS, MEDIAN
from agentsf.core.series import Window
from agentsf.screening.limits import Limits
from agentsf.totals.groups import Group, summed_series
from agentsf.totals.over_time import Adder, Miss
from agentsf.totals.past_errors import PastErrors, past_errors
from agentsf.totals.sums import Spreads, correlation_of, sum_quantiles, summed_deviation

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
        windows, forecasts, limits = list(self.windows), list(self.forecasts), list(self.limits)
        for group in groups:
            own = [self.windows[place] for place in group.members]
            series = summed_series(group.id, own)
            windows.append(series.window(len(series), own[0].horizon))
            limits.append(self._limits(group))
            forecasts.append(self._forecast(group, limits[-1], point))
        spreads, past, counts = self._spreads, self._past, self._counts
        if groups:
            added = Spreads.of(forecasts[len(self.windows) :], limits[len(self.windows) :])
            spreads = Spreads(*map(np.concatenate, zip(vars(spreads).values(), vars(added).values(), strict=True)))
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

    def _limits(self, group: Group) -> Limits:
        own, spreads = [self.limits[place] for place in group.members], self._spreads
        stated = np.array([side[group.members].sum(axis=0) for side in (spreads.lowest, spreads.highest)])
        low, high = sum(one.low for one in own), sum(one.high for one in own)
        return Limits(low, high, all(one.running for one in own), stated)

    def _forecast(self, group: Group, limits: Limits, point: str) -> Forecast:
        assert limits.stated is not None
        places, (lowest, highest) = group.members, limits.stated
        mean, deviations = self._spreads.mean[places].sum(axis=0), self._spreads.deviation[places].T
        quantiles = sum_quantiles(
            mean, summed_deviation(deviations, self._correlation(places)), lowest, highest, LEVELS
        )
        if self._counts[places].all():
            quantiles = np.where(deviations.any(axis=1), np.rint(quantiles) + 0.0, quantiles)
        if (alone := np.count_nonzero(deviations, axis=1) <= 1).any():
            quantiles[:, alone] = np.sum([self.forecasts[place].quantiles for place in places], axis=0)[:, alone]
        quantiles = limits.applied(quantiles)
        return Forecast(quantiles[MEDIAN] if point == "median" else mean, quantiles, expected=mean)
