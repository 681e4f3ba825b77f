"""Forecast by what followed the past segments that most resemble the present."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from agentsf.backtest.windows import recent_past
from agentsf.core.arrays import centre_and_scale, sliding_correlation
from agentsf.core.method import CONTEXT, Forecast, History, Method
from agentsf.core.past import PastWindow
from agentsf.core.series import Window

_NEIGHBOURS = 20
_MOST_SEGMENTS = 20_000


class Analog(Method):
    """The last value, plus the mean change after the best-correlated segments, rescaled to the present."""

    context = CONTEXT
    learns_in_fit = False

    def fit(self, history: History) -> None:
        self.context = history.context

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        return [self._forecast(window) for window in windows]

    def track_record(self, history: History) -> Iterable[tuple[PastWindow, Forecast]]:
        return ((past, self._forecast(past.window)) for past in recent_past(history.series, history.horizon, share=0.5))

    def _forecast(self, window: Window) -> Forecast:
        values = window.filled[-(_MOST_SEGMENTS + self.context + window.horizon) :]
        length = min(self.context, len(values) - window.horizon)
        if length < 3:
            return Forecast.last_value(window, "too little history for an analog")
        stretches = sliding_window_view(values, length + window.horizon)
        present = values[-length:]
        similarity = sliding_correlation(values[: -window.horizon], present)
        count = np.clip(len(stretches) // 15, 3, _NEIGHBOURS)  # a short past holds few true analogs
        hits = stretches[np.argsort(-similarity, kind="stable")[:count]]
        _, scale = centre_and_scale(hits[:, :length])
        change = (hits[:, length:] - hits[:, length - 1 : length]) / scale
        return Forecast(present[-1] + present.std() * change.mean(axis=0))
