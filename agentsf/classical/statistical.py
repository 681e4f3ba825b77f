"""Exponential smoothing and the Theta method, from statsforecast, which loads on first use."""

import time
import warnings
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from multiprocessing import current_process
from operator import itemgetter
from typing import Any

import numpy as np

from agentsf.classical.naive import Naive
from agentsf.core.arrays import Array
from agentsf.core.method import Forecast, Method
from agentsf.core.progress import progress
from agentsf.core.quantiles import normal_quantiles, normal_scores
from agentsf.core.series import Window

PARALLEL_S = 8.0
_FEWEST_ROWS = 8
_ROWS = 600  # or six cycles if that is more: smoothing has forgotten older rows, and they cost time
_MOST_ROWS = 10_000
_LONGEST_ETS_SEASON = 12  # each position in the cycle is one more parameter to search
_EVERY_MODEL_ROWS = 400  # more rows settle the season and the error's form without the trend: 7 models in place of 15
_SCORE_80 = normal_scores([0.9])[0]


class _Statistical(Method):
    """Fitted afresh to each window."""

    rows_seen = _MOST_ROWS

    @abstractmethod
    def _forecast(self, values: Array, season: int, horizon: int) -> dict[str, Any]:
        """statsforecast's answer, with an 80% interval."""

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        forecasts = []
        with progress(type(self).__name__, len(windows)) as advance:
            for forecast in self._each(windows):
                forecasts.append(forecast)
                advance(1)
        return forecasts

    def _each(self, windows: Sequence[Window]) -> Iterator[Forecast]:
        """One after another, until the pace shows that the rest would repay starting a process on every core."""
        yield from map(self._one, windows[:1])  # it pays for the import
        started = time.perf_counter()
        for done, window in enumerate(windows[1:], start=1):
            yield self._one(window)
            spent, rest = time.perf_counter() - started, len(windows) - done - 1
            if spent > PARALLEL_S / 10 and spent / done * rest > PARALLEL_S and not current_process().daemon:
                from joblib import Parallel, delayed

                bare = (replace(later, past={}, known={}, events=(), like=None) for later in windows[done + 1 :])
                yield from Parallel(n_jobs=-1, return_as="generator")(map(delayed(self._one), bare))
                return

    def _one(self, window: Window) -> Forecast:
        season = window.calendar.season
        values = window.filled[-min(max(_ROWS, 6 * season), _MOST_ROWS) :]
        if len(values) < _FEWEST_ROWS:
            return _naive(window, f"fewer than {_FEWEST_ROWS} rows")
        if not (scale := values.std()) or values.min() == values.max():
            return _naive(window, "")
        # Zero stays where it is, for the multiplicative models, unless the level would swamp the swing.
        centre = values.mean() if abs(values.mean()) > 1000 * scale else 0.0
        season = season if len(values) >= 2 * season + 2 else 1
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                answer = self._forecast((values - centre) / scale, season, window.horizon)
        except Exception as error:  # statsforecast raises plain Exception when no model fits
            return _naive(window, f"no model fitted: {error}")
        mean = centre + scale * np.asarray(answer["mean"], dtype=float)
        deviation = scale * abs(np.asarray(answer["hi-80"] - answer["lo-80"], dtype=float)) / (2 * _SCORE_80)
        if not np.isfinite([mean, deviation]).all():
            return _naive(window, "the fitted model diverged")
        return Forecast(mean, normal_quantiles(mean, deviation))


class Ets(_Statistical):
    def _forecast(self, values: Array, season: int, horizon: int) -> dict[str, Any]:
        if season <= _LONGEST_ETS_SEASON:
            return _auto_ets(values, season, "Z", horizon)
        from statsmodels.tsa.seasonal import seasonal_decompose

        cycle = seasonal_decompose(values, period=season).seasonal
        answer = _auto_ets((values - cycle)[-_ROWS:], 1, "A", horizon)
        return {name: part + np.resize(cycle[-season:], horizon) for name, part in answer.items()}


class Theta(_Statistical):
    def _forecast(self, values: Array, season: int, horizon: int) -> dict[str, Any]:
        from statsforecast.models import DynamicOptimizedTheta

        return DynamicOptimizedTheta(season_length=season).forecast(values, horizon, level=[80])


def _auto_ets(values: Array, season: int, error: str, horizon: int) -> dict[str, Array]:
    """The model with the least AICc. "Z" leaves a part open, and `nmse` skips errors that the search never reads."""
    from statsforecast.ets import ets_f, forecast_ets

    if season > 1 and len(values) > _EVERY_MODEL_ROWS:
        level = ets_f(values, season, f"{error}NZ", damped=False, nmse=1)
        error, _, cycle = level["components"][:3]
        best = min(level, ets_f(values, season, f"{error}A{cycle}", nmse=1), key=itemgetter("aicc"))
    else:
        best = ets_f(values, season, f"{error}ZZ", nmse=1)
    answer = forecast_ets(best, horizon, level=[80])
    return {name: answer[name] for name in ("mean", "lo-80", "hi-80")}


def _naive(window: Window, why: str) -> Forecast:
    [forecast] = Naive().predict([window])
    return Forecast(forecast.mean, forecast.quantiles, fallback=why and f"naive stands in: {why}")
