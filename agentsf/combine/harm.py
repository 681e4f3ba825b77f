"""Keeps the columns known in advance only while they have not hurt on earlier windows."""

from collections.abc import Sequence

import numpy as np

from agentsf.combine.backtest import Timeline, scaled_error
from agentsf.combine.blend import Opinions
from agentsf.combine.shares import ALONE, MAIN
from agentsf.core.past import PastWindow
from agentsf.core.series import Window

_FEWEST_WINDOWS = 5


class ColumnTest:
    def __init__(self, past: Sequence[PastWindow], opinions: Sequence[Opinions]) -> None:
        # How much the columns raised each past window's error, or NaN where they played no part.
        self._timeline, self._harm = Timeline(past), np.array(list(map(_columns_harm, past, opinions)), float)

    def hurt(self, window: Window) -> bool:
        """By more than half a standard error: there was a reason to try them, so a tie keeps them."""
        harm = self._harm[: self._timeline.ended_by(window)]
        harm = harm[~np.isnan(harm)]
        return len(harm) >= _FEWEST_WINDOWS and bool(harm.mean() > 0.5 * harm.std(ddof=1) / np.sqrt(len(harm)))

    def applied(self, window: Window, opinions: Opinions) -> Opinions:
        if ALONE not in opinions.forecasts or MAIN not in opinions.forecasts or not self.hurt(window):
            return opinions
        kept = {name: forecast for name, forecast in opinions.forecasts.items() if name != MAIN}
        return Opinions(kept, {**opinions.shares, ALONE: opinions.shares[MAIN]})


def _columns_harm(past: PastWindow, opinions: Opinions) -> float:
    if ALONE not in opinions.forecasts or MAIN not in opinions.forecasts:
        return np.nan
    return scaled_error(past, opinions.forecasts[MAIN].mean) - scaled_error(past, opinions.forecasts[ALONE].mean)
