"""What earlier years show: a stretch that a lockdown or a strike took away, and months that never have a row."""

import numpy as np
import pandas as pd

from agentsf.core.arrays import Array, runs
from agentsf.core.calendar import rows_in_a_year
from agentsf.core.quantiles import OUTSIDE_80
from agentsf.core.series import Anomaly, OtherReading, Window

_DEEP, _EDGE = 6.0, 2.5  # ordinary deviations of a year's change, at the worst of a stretch and at its ends
_LEAST_FALL = np.log(2)
_SHORTEST = 1 / 18  # of a year
_MOST_YEARS = 6


def disruptions(window: Window) -> list[tuple[Anomaly, Array]]:
    """Stretches that are over, far below the year before and the rows around them, with what is to replace each."""
    year = rows_in_a_year(window.calendar)
    if not year or len(window) < 2 * year or not window.was_never_negative:
        return []
    skipped, week = max(len(window) - _MOST_YEARS * year, 0), year // 52 or 1
    values = window.filled[skipped:]
    means = pd.Series(values).rolling(week, center=True).mean().bfill().ffill().to_numpy()
    logs = np.log(means + 0.02 * values.mean() + 1e-300)
    changes = logs[year:] - logs[:-year]
    usual = float(np.median(changes))
    spread = max(1.48 * float(np.median(np.abs(changes - usual))), 0.02)
    found, mended = [], values.copy()
    for first, last in runs(year + np.flatnonzero(changes < usual - _EDGE * spread)):
        rows, after = np.arange(first, last + 1), logs[last + 1 : last + 1 + year // 4]
        if not len(after):
            continue
        around = min(np.median(logs[first - year // 4 : first]), np.median(after))
        falls = [usual - changes[rows - year], around - logs[rows]]
        if first >= 2 * year:  # or last year's peak would make this year look low
            falls.append(logs[rows - 2 * year] + 2 * usual - logs[rows])
        if (
            max(2, _SHORTEST * year) <= len(rows) < year
            and np.quantile(falls[0], 0.8) > _DEEP * spread
            and all(np.quantile(fall, 0.8) > _LEAST_FALL for fall in falls)
            and _is_unexplained(window, skipped + rows)
        ):
            mended[rows] = mended[rows - year] * np.exp(usual)
            place = range(skipped + first, skipped + last + 1)
            found.append(
                (
                    Anomaly("disruption", place, tuple(window.values[place].tolist()), float(mended[rows].mean())),
                    mended[rows],
                )
            )
    return found


def closed_season(window: Window) -> list[Anomaly]:
    """If some coming rows lie where each earlier year, of two or more, had a long stretch with no value."""
    year = rows_in_a_year(window.calendar)
    if (
        not (year and window.horizon)
        or len(window) < year
        or not window.was_never_negative
        or not np.isnan(window.values).any()
    ):
        return []
    gaps = [
        (first, last) for first, last in runs(np.flatnonzero(np.isnan(window.values))) if last - first + 1 >= year / 13
    ]
    if len(gaps) < 2:
        return []
    absent = np.zeros(len(window), bool)
    for first, last in gaps:
        absent[first : last + 1] = True
    # The row that holds each coming date in each earlier year, or -1 before the first.
    earlier = np.array(
        [
            window.times.searchsorted(window.future_times - pd.DateOffset(years=back), "right") - 1
            for back in range(1, _MOST_YEARS + 1)
        ]
    )
    seen = (earlier >= 0) & (earlier < len(window) - 1)
    closed = (seen & absent[earlier]).sum(axis=0) >= np.maximum(seen.sum(axis=0), 2)
    if not closed.any():
        return []
    rows = range(gaps[-1][0], gaps[-1][1] + 1)
    reading = OtherReading(0, 0, (1 - OUTSIDE_80 / 2) * closed, 1.0 * closed)
    return [Anomaly("closed", rows, (np.nan,) * len(rows), 0.0, readings=(reading,))]


def _is_unexplained(window: Window, rows: np.ndarray) -> bool:
    """Notes are taken out later, by the hybrid."""
    noted = np.zeros(len(window), bool)
    for event in window.events:
        if not event.edit.is_calendar and len(event.rows) < len(window) / 2:
            noted[event.indices[event.indices < len(window)]] = True
    return bool(noted[rows].mean() < 0.5)
