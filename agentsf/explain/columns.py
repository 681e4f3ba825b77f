"""What each known column does to a forecast, against its usual value."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentsf.core.arrays import Array
from agentsf.core.method import Forecast
from agentsf.core.series import Window


def column_parts(
    windows: Sequence[Window], made: Sequence[Forecast], forecasts: Callable[[Sequence[Window]], list[Forecast]]
) -> list[dict[str, Array]]:
    """For each window, how far its forecast is from one in which a column is as usual on every coming row."""
    parts = [dict.fromkeys(window.known, np.zeros(window.horizon)) for window in windows]
    cases = [
        (place, name, other)
        for place, window in enumerate(windows)
        for name in window.known
        if (other := _as_usual(window, name))
    ]
    for (place, name, other), usual in zip(
        cases, forecasts([other for *_, other in cases]) if cases else (), strict=True
    ):
        change = _before_events(made[place]) - _before_events(usual)
        same = (other.known[name] == windows[place].known[name])[other.origin :]
        # A model also shifts the rows on which the column is as usual, and that belongs to the trend.
        parts[place][name] = np.where(same, 0, change - (change[same].mean() if same.any() else 0))
    return parts


def usual_value(past: NDArray[Any]) -> Any:
    """The median, so that a day with no rain or promotion adds nothing. Of labels, the commonest."""
    if past.dtype.kind == "f":
        return None if np.isnan(past).all() else float(np.nanquantile(past, 0.5, method="lower"))
    labels, counts = np.unique(past[past != ""], return_counts=True)
    return str(labels[counts.argmax()]) if len(labels) else None


def _as_usual(window: Window, name: str) -> Window | None:
    """None if that is how it already is."""
    column = window.known[name].copy()
    if (usual := usual_value(column[: window.origin])) is None or (column[window.origin :] == usual).all():
        return None
    column[window.origin :] = usual
    return replace(window, known={**window.known, name: column})


def _before_events(forecast: Forecast) -> Array:
    """A column that is measured as an event stays in."""
    before = (forecast.mean if forecast.expected is None else forecast.expected).copy()
    for applied in forecast.edits:
        before[applied.steps] -= applied.changes * (applied.edit.source != "column")
    return before
