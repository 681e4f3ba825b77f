"""All that the backtest teaches about the tools: which columns to keep, their weights, and the intervals' width."""

import numpy as np

from agentsf.backtest.record import Record
from agentsf.combine.blend import Blend, Opinions
from agentsf.combine.calibration import Calibration
from agentsf.combine.known_columns import ColumnTest
from agentsf.core.method import Forecast
from agentsf.core.series import Window


class Combiner:
    """Any window, a past one too, draws only on the past windows that had ended by its origin."""

    def __init__(self, record: Record[Opinions]) -> None:
        record = Record((past, said) for past, said in record if not np.isnan(past.truth).all())
        self.columns = ColumnTest(record)
        self._blend = Blend(record.map(self.columns.applied))
        self.calibration = Calibration(record.map(lambda window, said: self.blended(window, said)[0]))

    def blended(self, window: Window, opinions: Opinions) -> tuple[Forecast, dict[str, float]]:
        """The blend, before calibration, and its weights."""
        weights = self._blend.weights(window, self.columns.applied(window, opinions))
        return opinions.mixed(dict.fromkeys(opinions.forecasts, 0.0) | weights), weights
