"""Times as ISO text, for files and messages."""

import numpy as np
import pandas as pd


def iso_times(times: pd.Index | pd.Series) -> list[str]:
    """ISO text: dates alone if all are at midnight and have no zone, and with their offset if they do."""
    codes, distinct = pd.factorize(pd.Index(times))
    if not isinstance(distinct, pd.DatetimeIndex):
        texts = [str(time) for time in distinct]
    elif distinct.tz is None and distinct.is_normalized:
        texts = [day.isoformat() for day in distinct.date]
    else:
        texts = [time.isoformat() for time in distinct]
    return np.array([*texts, ""], dtype=object)[codes].tolist()


def time_text(times: pd.Index, place: int | np.integer = 0) -> str:
    return iso_times(times[[place]])[0]
