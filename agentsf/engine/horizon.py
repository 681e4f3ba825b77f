"""Turns a horizon that is given as a date into a number of rows."""

import re
from datetime import date
from numbers import Integral

import pandas as pd

from agentsf.core.calendar import to_ticks
from agentsf.core.errors import InputError
from agentsf.core.series import Panel
from agentsf.data.iso import time_text

Horizon = int | str | date
_DATE = re.compile(r"\d{4}-\d\d?(-\d\d?([ T]\d\d?:\d\d(:\d\d)?)?)?")


def rows_or_end(horizon: Horizon) -> int | pd.Period:
    """A month or a day reaches to its end."""
    text = horizon.isoformat()[:19].removesuffix("T00:00:00") if isinstance(horizon, date) else str(horizon).strip()
    try:
        if isinstance(horizon, Integral | str) and not _DATE.fullmatch(text):
            return int(text)
        if _DATE.fullmatch(text):
            return pd.Period(text)
    except ValueError:
        pass
    raise InputError(f"--horizon takes a whole number of rows, or a date such as 2025-12-31, not {horizon!r}.")


def rows_until(panel: Panel, end: pd.Period) -> int:
    """Counted from the series that ends last."""
    if not isinstance(panel.series[0].times, pd.DatetimeIndex):
        raise InputError(f"--horizon {end} is a date, and the data has step numbers. Give a number of rows.")
    latest = max(panel.series, key=lambda series: int(to_ticks(series.times[-1:])[0]))
    moment = pd.DatetimeIndex([end.end_time.floor("s")]).tz_localize(
        latest.grid.zone, ambiguous=[False], nonexistent="shift_forward"
    )
    last, wanted = (int(latest.grid.floor(latest.grid.ticks(times))[0]) for times in (latest.times[-1:], moment))
    if wanted <= last:
        first = time_text(latest.grid.after(latest.times[-1], 1), 0)
        raise InputError(f"--horizon {end} is before the first row to forecast, which is {first}. Give a later date.")
    return wanted - last
