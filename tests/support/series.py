"""Generated series for tests."""

import os

import numpy as np
import pandas as pd
import pytest

from agentsf.core.method import History
from agentsf.core.series import Series
from agentsf.data.proposals import named_calendar

needs_benchmarks = pytest.mark.skipif(
    not os.environ.get("AGENTSF_DATA_DIR"), reason="set AGENTSF_DATA_DIR to a folder with the benchmark files"
)


def daily(values, id="a", **fields):
    values = np.asarray(values, dtype=float)
    times = pd.date_range("2020-01-01", periods=len(values))
    return Series(id=id, values=values, times=times, calendar=named_calendar("day", None), **fields)


def seasonal(rows, seed=0, period=7, noise=0.3, level=20.0):
    rng = np.random.default_rng(seed)
    return level + 3 * np.sin(2 * np.pi * np.arange(rows) / period + seed) + rng.normal(0, noise, rows)


def history_of(*series, horizon, origin=None, **fields):
    return History(series=[one.window(origin or len(one), horizon) for one in series], horizon=horizon, **fields)


def frame(*columns, start="2020-01-01", freq="D", **others):
    """A frame with Nixtla's column names, and a series for each column of values."""
    return pd.concat(
        pd.DataFrame({"unique_id": f"s{n}", "ds": pd.date_range(start, periods=len(y), freq=freq), "y": y, **others})
        for n, y in enumerate(columns)
    ).reset_index(drop=True)


CALENDARS = {
    "hour": ("h", 24, 900),
    "day": ("D", 7, 420),
    "week": ("W-MON", 52, 170),
    "month": ("MS", 12, 48),
    "quarter": ("QS", 4, 24),
}


def sales(every="day", seed=0, rows=None):
    _, season, usual_rows = CALENDARS[every]
    steps = np.arange(rows or usual_rows)
    noise = np.random.default_rng(seed).normal(0, 4, len(steps))
    return np.rint(100 + 20 * np.sin(2 * np.pi * steps / season) + noise)


def changed(values, rows, factor):
    values = values.copy()
    values[rows] *= factor
    return values
