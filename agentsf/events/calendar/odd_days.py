"""How far each working day of a series is from the same day of nearby weeks, which is where its holidays show."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array, Integers, runs
from agentsf.core.calendar import DAY, to_ticks
from agentsf.core.series import Window

_MOST_DAYS, _FEWEST_WEEKS = 4 * 365, 8
_MOST_GAP = 5.0  # in deviations, so that no single day makes the case
_ODD = 3.0
_SHORT_NOTE = 14 * DAY  # a longer one moves the nearby weeks too, and hides no holiday
_SERIES_AT_ONCE = 500


def odd_days(series: Sequence[Window]) -> tuple[Integers, Array]:
    """Day numbers from 1970, and (series, sign, day) z-scores, which are NaN where a series shows nothing.

    The two signs of a holiday are a level that is off, and hours that are more like a Sunday's.
    """
    spans = {(int(first), int(last)) for first, last in (to_ticks(window.times[[0, -1]]) // DAY for window in series)}
    days = np.unique(np.concatenate([np.arange(max(first, last - _MOST_DAYS), last + 1) for first, last in spans]))
    days = days[np.is_busday(days.astype("M8[D]"))][-_MOST_DAYS * 5 // 7 :]
    signs = 1 + any(window.grid.spacing < DAY for window in series)
    scores = np.empty((len(series), signs, len(days)))
    with warnings.catch_warnings(action="ignore"):  # of days with no like day
        for first in range(0, len(series), _SERIES_AT_ONCE):
            gaps = np.array([_gaps(window, days)[:signs] for window in series[first : first + _SERIES_AT_ONCE]])
            scores[first : first + len(gaps)] = standardised(_less_days_of_the_month(gaps, days))
    return days, scores


def standardised(gaps: Array) -> Array:
    with warnings.catch_warnings(action="ignore"):
        centred = gaps - np.nanmean(gaps, axis=-1, keepdims=True)
        return np.asarray(centred / np.nanstd(centred, axis=-1, keepdims=True))


def _gaps(series: Window, days: Integers) -> Array:
    """(sign, day), in robust deviations."""
    ticks = to_ticks(series.times)
    recent = ticks // DAY > ticks[-1] // DAY - _MOST_DAYS
    ticks, values = ticks[recent], _unexplained(series)[recent]
    monday = ticks[0] // DAY - (ticks[0] // DAY + 3) % 7
    hours = np.unique(ticks % DAY * 24 // DAY, return_inverse=True)[1]
    table = np.full((((ticks[-1] // DAY - monday) // 7 + 1) * 7, hours.max() + 1), np.nan)
    table[ticks // DAY - monday, hours] = values
    weeks, gaps = table.reshape(len(table) // 7, 7, -1), np.full((2, len(days)), np.nan)
    if len(weeks) < _FEWEST_WEEKS:
        return gaps
    # Holidays often come a week or two apart, so those that show at once are no like days for the second look.
    level, _ = _against_like_days(weeks, weeks)
    level, usual = _against_like_days(weeks, np.where((np.abs(level) > _ODD)[..., None], np.nan, weeks))
    found = [level]
    if weeks.shape[-1] > 1:  # weather moves a whole day's level, so the shape is taken without it
        own, like = (hourly / _over_hours(np.abs(hourly))[..., None] for hourly in (weeks, usual))
        shape = _over_hours((own - like) * (like[:, 6:] - like))
        found.append(_scaled(shape - np.nanmedian(shape[:, :5]), shape))
    inside = (days >= monday) & (days < monday + len(table))
    gaps[: len(found), inside] = np.reshape(found, (len(found), -1))[:, days[inside] - monday]
    return gaps


def _against_like_days(weeks: Array, ordinary: Array) -> tuple[Array, Array]:
    """How far the level of each day of the (week, day, hour) values is off, and the values that were expected."""
    padded = np.pad(ordinary, ((3, 3), (0, 0), (0, 0)), constant_values=np.nan)
    before, after = (_middle(*(padded[at : at + len(weeks)] for at in side)) for side in ((0, 1, 2), (4, 5, 6)))
    usual = (np.fmin(before, after) + np.fmax(before, after)) / 2
    size = _over_hours(np.abs(usual))
    size = np.where((size == 0) & (_over_hours(np.abs(weeks)) == 0), np.nan, size + 0.1 * np.nanmean(size))
    level = _over_hours(weeks - usual) / size
    # A day that lies between the weeks before it and the weeks after is part of a shift, and no holiday.
    beyond = np.sign(level) * np.maximum(np.abs(level) - np.abs(_over_hours(after - before) / size / 2), 0)
    return _scaled(np.where(np.isnan(beyond), level, beyond), level), usual


def _unexplained(series: Window) -> Array:
    """Without the rows that a note accounts for."""
    values = series.values.copy()
    for event in (event for event in series.events if not event.edit.is_calendar):
        for first, last in runs(event.indices):
            if (last + 1 - first) * series.grid.spacing <= _SHORT_NOTE:
                values[first : last + 1] = np.nan
    return values


def _middle(first: Array, second: Array, third: Array) -> Array:
    """The median of three, or one of those that are known."""
    return np.fmax(np.fmin(first, second), np.fmin(np.fmax(first, second), third))


def _over_hours(values: Array) -> Array:
    return values[..., 0] if values.shape[-1] == 1 else np.nanmean(values, axis=-1)


def _scaled(gaps: Array, misses: Array) -> Array:
    """By the spread of the working days' `misses`."""
    known = misses[:, :5][np.isfinite(misses[:, :5])]
    spread = len(known) and (1.48 * np.median(np.abs(known - np.median(known))) or known.std())
    return np.clip(np.where(np.isfinite(gaps), gaps, np.nan) / (spread or np.nan), -_MOST_GAP, _MOST_GAP)


def _less_days_of_the_month(gaps: Array, days: Integers) -> Array:
    """A payday or a billing day falls on somebody's holiday in most months."""
    dates = days.astype("M8[D]")
    months = dates.astype("M8[M]")
    starts, stops = months.astype("M8[D]"), (months + 1).astype("M8[D]")
    places = (dates - starts, stops - dates, np.busday_count(starts, dates), np.busday_count(dates, stops))
    table = pd.DataFrame(gaps.reshape(-1, len(days)).T)
    for place in places:
        alike = table.groupby(place)
        table -= alike.transform("median").where(alike.transform("count") > 2, 0)
    return table.to_numpy().T.reshape(gaps.shape)
