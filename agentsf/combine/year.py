"""The year's shape and growth, which Chronos-2 is slow to believe from one or two years."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from agentsf.core.arrays import Array, is_slow_mover
from agentsf.core.calendar import rows_in_a_year
from agentsf.core.method import Forecast, Method
from agentsf.core.quantiles import MEDIAN, at_levels
from agentsf.core.series import Window

_FEWEST_YEARS, _MOST_YEARS = 1.4, 4  # the shape is trusted as far as the part that came twice agrees
_FADING = 0.7  # a year's weight beside the next one's
_MOST_UNKNOWN = 0.2
_USUAL_SHARE, _LARGEST_SHARE, _EVEN_ODDS, _YEARS_FOR_CHRONOS = 0.6, 6.0, 4.0, 3
_WEEKS = 26  # that give the weekdays their shares
_OUTSTANDING = 1.5  # times the largest of its kind
_FASTEST = np.log(2.5)  # growth in a year; a reopening is faster, and does not go on


class Year(Method):
    learns_in_fit = False

    @staticmethod
    def suits(window: Window) -> bool:
        year = rows_in_a_year(window.calendar)
        if not year or len(window) < _FEWEST_YEARS * year or not window.was_never_negative:
            return False
        values = window.values[-2 * year :]
        if np.isnan(values).mean() > _MOST_UNKNOWN or not np.nansum(values):
            return False
        return not (is_slow_mover(window.filled[-2 * year :], window.calendar.season) or Years(window).has_turned)

    @staticmethod
    def share(window: Window) -> float:
        """Beside the other tools' 1. It leads where a shape has come back closely, but too seldom for Chronos-2."""
        if len(window) >= _YEARS_FOR_CHRONOS * rows_in_a_year(window.calendar):
            return _USUAL_SHARE
        agreement = min(Years(window).agreement, 0.99)
        return float(np.clip((agreement / (1 - agreement) / _EVEN_ODDS) ** 2, _USUAL_SHARE, _LARGEST_SHARE))

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        return [Forecast(Years(window).forecast()) for window in windows]

    @staticmethod
    def bounded(window: Window, own: Forecast, main: Forecast) -> Forecast:
        """It cannot see a turn in the latest rows, so only its shape may leave the main tool's 90% interval."""
        if main.quantiles is None:
            return own
        swing, (low, high) = own.mean - Years(window).flat, at_levels(main.quantiles, [0.05, 0.95])
        median = np.clip(own.mean, low + np.minimum(swing, 0), high + np.maximum(swing, 0))
        spikes = np.maximum(main.mean - main.quantiles[MEDIAN], 0)  # which its medians leave out
        return replace(own, mean=median + spikes)


class Years:
    """A window's latest years, in logarithms, since a season grows with the level."""

    def __init__(self, window: Window) -> None:
        self._year = year = rows_in_a_year(window.calendar)
        self._week, self._horizon = year // 52 or 1, window.horizon
        self._values = _without_spikes(window.filled[-_MOST_YEARS * year :], self._week)
        self._offset = 0.05 * self._values.mean()
        logs = np.log(_moving_mean(self._values, self._week) + self._offset)
        self._changes = logs[year:] - logs[:-year]
        level = logs - np.median(self._changes) * np.arange(len(logs)) / year
        self._departures = level - _moving_mean(level, year)

    @cached_property
    def agreement(self) -> float:
        """Between the shape and that of a year before, from 0 to 1."""
        later, earlier = self._departures[self._year :], self._departures[: -self._year]
        apart = later.var() + earlier.var()
        return max(1 - float((later - earlier).var() / apart), 0.0) if apart > 1e-12 else 0.0

    @property
    def has_turned(self) -> bool:
        """Whether the last fortnight left last year's course as no other did. Its level would be out of date."""
        lag = self._year // 26 or 1
        turns = np.abs(self._changes[lag:] - self._changes[:-lag])
        return len(turns) > 8 and bool(turns[-1] > _OUTSTANDING * turns[:-lag].max(initial=0.03))

    def forecast(self) -> Array:
        """The shape counts by its reliability, as Spearman and Brown give it for that many years."""
        count = len(self._values) / self._year
        reliability = self.agreement * count / (1 + (count - 1) * self.agreement)
        return self.flat + reliability * (self._carried_on(self._shape()) - self.flat)

    @cached_property
    def flat(self) -> Array:
        """The forecast without the year's shape."""
        return self._carried_on(np.zeros(self._year))

    def _carried_on(self, shape: Array) -> Array:
        """The next rows go on from the last month's level, and those far ahead from the last half year's."""
        year, week, rows = self._year, self._week, len(self._values)
        steps = np.arange(-rows, self._horizon)
        factors = np.exp(shape[steps % year] + self._growth * steps / year)
        weekly = ((self._values + self._offset) / factors[:rows])[rows % week :].reshape(-1, week).mean(axis=1)
        levels = [np.median(weekly[-max(year // parts // week, 2) :]) for parts in (13, 2)]
        ahead = np.interp(steps[rows:], [0, year], levels) * factors[rows:] - self._offset
        return np.maximum(ahead, 0) * np.resize(self._weekdays(), self._horizon)

    def _shape(self) -> Array:
        """From the first coming row on."""
        year = self._year
        years = np.pad(self._departures, (-len(self._values) % year, 0), constant_values=np.nan).reshape(-1, year)
        weights = _FADING ** np.arange(len(years))[::-1, None] * ~np.isnan(years)
        shape = np.nansum(years * weights, axis=0) / weights.sum(axis=0)
        return _moving_mean(np.tile(shape, 3), self._week)[year : 2 * year]

    @cached_property
    def _growth(self) -> float:
        """The least that the last quarter, the last year and all the years show, as far as it has been steady."""
        last_year = self._changes[-self._year :]
        rates = [np.median(part) for part in (self._changes[-max(self._year // 4, 2) :], last_year, self._changes)]
        rate = float(np.clip(0, min(rates), max(rates)))
        spread = 1.48 * np.median(np.abs(last_year - rates[1]))
        return float(np.clip(rate**3 / (rate**2 + spread**2), -_FASTEST, _FASTEST)) if rate else 0.0

    def _weekdays(self) -> Array:
        weeks = self._values[len(self._values) % self._week :].reshape(-1, self._week)
        weeks = weeks[weeks.any(axis=1)][-_WEEKS:]
        shares = np.median(weeks / weeks.mean(axis=1, keepdims=True), axis=0)
        return shares / (shares.mean() or 1)


def _without_spikes(values: Array, week: int) -> Array:
    """The shape is smoothed by weeks, which would spread one day's peak over the days around it."""
    if week == 1:
        return values
    before, after = np.r_[values[week : 2 * week], values[:-week]], np.r_[values[week:], values[-2 * week : -week]]
    usual = np.maximum(before, after)
    spikes = values > _OUTSTANDING * usual
    if spikes[-2:].all():  # it may be a new level
        spikes[-week:] = False
    return np.where(spikes, usual, values)


def _moving_mean(values: Array, rows: int) -> Array:
    """Centred. The first and the last whole mean stand for the ends."""
    means = np.convolve(values, np.full(rows, 1 / rows), "valid")
    return np.pad(means, (rows // 2, (rows - 1) // 2), mode="edge")
