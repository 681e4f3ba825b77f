"""Asks a method for forecasts and finishes them, the same way for `forecast` and `evaluate`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from agentsf.backtest.record import Record
from agentsf.classical.naive import average, plain_quantiles
from agentsf.combine.calibration import Calibration
from agentsf.core.method import Forecast, History, Method, ask
from agentsf.core.options.prediction import PredictionOptions
from agentsf.core.past import PastWindow
from agentsf.core.quantiles import MEDIAN
from agentsf.core.series import Window
from agentsf.graphs.describe import describe_windows
from agentsf.runs.trace import span
from agentsf.screening.doubts import with_doubts
from agentsf.screening.limits import limits_of
from agentsf.totals.over_time import Miss


def fit(method: Method, history: History) -> None:
    with span("fit", "node", {"series": len(history.series), "rows": sum(map(len, history.series))}):
        method.fit(history)


def record_of(method: Method, history: History) -> Record[Forecast]:
    return usable(method.track_record(history))


def usable(tried: Iterable[tuple[PastWindow, Forecast]]) -> Record[Forecast]:
    return Record((past, made) for past, made in tried if made.is_finite and not made.fallback)


def calibrated(record: Record[Forecast]) -> Calibration | None:
    """How wide a fitted method's plain intervals should be, by its own errors."""
    points = Record((past, made.mean) for past, made in record if made.quantiles is None)
    plain = points.map(lambda window, mean: Forecast(mean, plain_quantiles(window, mean)))
    return Calibration(plain, borrowed=True) if plain else None


def misses_of(record: Record[Forecast], options: PredictionOptions, calibration: Calibration | None) -> list[Miss]:
    """For the intervals of totals."""
    return [Miss.of(past, _finish(past.window, made, options, calibration)) for past, made in record]


def predict(
    method: Method, windows: Sequence[Window], options: PredictionOptions, calibration: Calibration | None = None
) -> list[Forecast]:
    """Every forecast is finite and has quantiles. Its `mean` is the point forecast that `options` asks for."""
    return finish_all(method, windows, answers_of(method, windows), options, calibration)


def answers_of(method: Method, windows: Sequence[Window]) -> list[Forecast]:
    """For those that are long enough."""
    asked = [window for window in windows if long_enough(method, window)]
    with span("predict", "node", describe_windows(asked)):
        return ask(method, asked) if asked else []


def long_enough(method: Method, window: Window) -> bool:
    if window.like and method.follows_like:
        window = window.like
    return bool(np.count_nonzero(~np.isnan(window.values)) >= method.rows_needed)


def finish_all(
    method: Method,
    windows: Sequence[Window],
    answers: Sequence[Forecast],
    options: PredictionOptions,
    calibration: Calibration | None,
) -> list[Forecast]:
    """`answers` are the method's for the windows that are long enough. The others get a simple forecast."""
    remaining = iter(answers)
    simple = partial(average, reason=f"fewer than {method.rows_needed} values, so their average is used")
    given = (
        next(remaining) if long_enough(method, w) else Forecast.of(method.adjust_fallback(w, simple), w)
        for w in windows
    )
    return [_finish(window, answer, options, calibration) for window, answer in zip(windows, given, strict=True)]


def _finish(
    window: Window, forecast: Forecast, options: PredictionOptions, calibration: Calibration | None = None
) -> Forecast:
    point, quantiles = forecast.mean, forecast.quantiles
    if not forecast.is_finite:
        return _finish(window, Forecast.last_value(window, "the forecast was not finite"), options)
    if quantiles is None:
        quantiles = plain_quantiles(window, point)
        if calibration and not forecast.fallback:
            quantiles = calibration.stretched(window, quantiles)
    forecast = replace(forecast, quantiles=np.sort(quantiles, axis=0))
    if forecast.limits is None:  # edits come last, so a forecast that has them has been through this
        forecast = with_doubts(window, forecast)
    assert forecast.quantiles is not None
    limits = limits_of(window, options, forecast)
    mean, quantiles = limits.applied(forecast.mean), limits.applied(forecast.quantiles)
    point = quantiles[MEDIAN] if options.point == "median" else mean
    return replace(forecast, mean=point, quantiles=quantiles, expected=mean)
