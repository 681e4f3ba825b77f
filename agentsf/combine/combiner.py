"""All that the backtest teaches about the tools: which columns to keep, their weights, and the intervals' width."""

from collections.abc import Sequence

import numpy as np

from agentsf.combine.blend import Blend, Opinions
from agentsf.combine.calibration import Calibration
from agentsf.combine.harm import ColumnTest
from agentsf.core.method import Forecast
from agentsf.core.past import PastWindow
from agentsf.core.series import Window


class Combiner:
    """Any window, a past one too, draws only on the past windows that had ended by its origin."""

    def __init__(self, past: Sequence[PastWindow] = (), opinions: Sequence[Opinions] = ()) -> None:
        scored = [place for place, one in enumerate(past) if not np.isnan(one.truth).all()]
        past, opinions = [past[place] for place in scored], [opinions[place] for place in scored]
        windows = [one.window for one in past]
        self.columns = ColumnTest(past, opinions)
        self._blend = Blend(past, list(map(self.columns.applied, windows, opinions)))
        self.calibration = Calibration(past, [forecast for forecast, _ in map(self.blended, windows, opinions)])

    def blended(self, window: Window, opinions: Opinions) -> tuple[Forecast, dict[str, float]]:
        """The blend, before calibration, and its weights."""
        weights = self._blend.weights(window, self.columns.applied(window, opinions))
        return opinions.mixed(dict.fromkeys(opinions.forecasts, 0.0) | weights), weights
