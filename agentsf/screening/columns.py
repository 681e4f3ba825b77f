"""Values of the columns known in advance that the history has never shown. They stand, but their effect is in doubt."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agentsf.core.arrays import Array, is_flag
from agentsf.core.calendar import cycle_of
from agentsf.core.method import CHRONOS_ROWS
from agentsf.core.quantiles import OUTSIDE_80
from agentsf.core.series import Anomaly, OtherReading, Window

_WORTH_SAYING = 0.03  # of the range, or of the value at its edge if that is less


def with_unseen_values(window: Window) -> Window:
    found = (
        anomaly
        for name, column in window.known.items()
        for anomaly in (_unseen_numbers if column.dtype.kind == "f" else _unseen_labels)(window, name, column)
        if not any(event.effect and anomaly.rows[0] in event.rows for event in window.events)
    )
    return replace(window, anomalies=[*window.anomalies, *found])


def _unseen_numbers(window: Window, name: str, column: Array) -> Iterator[Anomaly]:
    """A flag is left to the events, which can learn it from other series, and a counter is expected to go on."""
    past, ahead = column[: len(window)], column[len(window) :]
    low, high = np.fmin.reduce(past, initial=np.inf), np.fmax.reduce(past, initial=-np.inf)
    if low > high or not ((ahead < low) | (ahead > high)).any() or is_flag(column) or (np.diff(column) > 0).all():
        return
    edge = np.clip(ahead, low, high)
    beyond = np.nan_to_num(np.abs(ahead - edge))
    worst = int(beyond.argmax())
    if beyond[worst] <= _WORTH_SAYING * min(high - low, abs(edge[worst]) or np.inf):
        return
    cell = (range(len(window) + worst, len(window) + worst + 1), (float(ahead[worst]),), float(edge[worst]))
    if low == high:
        yield Anomaly("never-varied", *cell, column=name)
        return
    # The effect may stop at the edge or go on in a straight line, and a method's answer may be anywhere between.
    reach = abs(_slope(past, window.values)) * np.pad(beyond, (0, window.horizon - len(beyond)))
    readings = (OtherReading(1, -reach, OUTSIDE_80), OtherReading(1, reach, OUTSIDE_80))
    yield Anomaly("out-of-range", *cell, column=name, readings=readings)


def _slope(cause: Array, effect: Array) -> float:
    pairs = np.stack([cause, effect])[:, -CHRONOS_ROWS:]
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    if pairs.shape[1] < 2:
        return 0.0
    variance, covariance = np.cov(pairs)[0]
    return float(covariance / variance) if variance else 0.0


def _unseen_labels(window: Window, name: str, column: NDArray[Any]) -> Iterator[Anomaly]:
    """A new label may do as little or as much as any that the history has."""
    past, ahead = column[: len(window)], column[len(window) :]
    if not len(steps := np.flatnonzero(~np.isin(ahead, np.unique(past)) & (ahead != ""))):
        return
    cycle = cycle_of(window.calendar, len(window))
    rows = pd.DataFrame({"value": window.values, "label": past, "place": np.arange(len(past)) % cycle})[-CHRONOS_ROWS:]
    rows = rows.assign(usual=rows.groupby("place")["value"].transform("mean")).dropna()
    means = rows.groupby("label")[["value", "usual"]].mean()
    chance = np.where(np.isin(np.arange(window.horizon), steps), OUTSIDE_80, 0.0)
    if window.was_never_negative:
        shares = (means["value"] / means["usual"]).dropna()
        readings = [OtherReading(share, 0, chance) for share in (shares.min(), shares.max()) if len(shares)]
    else:
        amounts = means["value"] - means["usual"]
        readings = [OtherReading(1, amount, chance) for amount in (amounts.min(), amounts.max())]
    first = range(len(window) + steps[0], len(window) + steps[0] + 1)
    yield Anomaly("unseen-label", first, (), 0.0, column=name, readings=readings)
