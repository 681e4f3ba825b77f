"""Keeps the columns known in advance within the range that the history has shown."""

from dataclasses import replace

import numpy as np

from agentsf.core.arrays import is_flag
from agentsf.core.series import Anomaly, Window, numeric

_WORTH_SAYING = 0.03  # of the range, or of the value at its edge if that is less


def within_range(window: Window) -> Window:
    """A flag is left to the events, which can learn it from other series, and a counter is expected to go on."""
    known, anomalies = dict(window.known), list(window.anomalies)
    for name, column in numeric(window.known).items():
        past, ahead = column[: len(window)], column[len(window) :]
        low, high = np.fmin.reduce(past, initial=np.inf), np.fmax.reduce(past, initial=-np.inf)
        outside = np.flatnonzero((ahead < low) | (ahead > high))
        if not len(outside) or low > high or is_flag(column) or (np.diff(column) > 0).all():
            continue
        held = np.clip(ahead, low, high)
        known[name] = np.concatenate([past, held])
        worst = int(np.nanargmax(np.abs(ahead - held)))
        noted = any(event.effect and len(window) + worst in event.rows for event in window.events)
        if not noted and abs(ahead[worst] - held[worst]) > _WORTH_SAYING * min(high - low, abs(held[worst]) or np.inf):
            rows = range(len(window) + worst, len(window) + worst + 1)
            found = Anomaly("out-of-range", rows, (float(ahead[worst]),), float(held[worst]), column=name)
            anomalies.append(found if low < high else replace(found, kind="never-varied"))
    return replace(window, known=known, anomalies=anomalies)
