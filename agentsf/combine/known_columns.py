"""Keeps the columns known in advance only while they have not hurt on earlier windows."""

import numpy as np

from agentsf.backtest.compare import compare
from agentsf.backtest.record import Record, scaled_error
from agentsf.combine.blend import Opinions
from agentsf.combine.shares import ALONE, MAIN
from agentsf.core.series import Window

_FEWEST_WINDOWS = 5
_KEPT_ABOVE = 0.31  # the chance that they help. There was a reason to try them, so a tie keeps them.


class ColumnTest:
    def __init__(self, record: Record[Opinions]) -> None:
        errors = [
            [scaled_error(past, said.forecasts[name].mean) if _has_both(said) else np.nan for name in (ALONE, MAIN)]
            for past, said in record
        ]
        self._record, self._errors = record, np.reshape(errors, (-1, 2))

    def hurt(self, window: Window) -> bool:
        errors = self._errors[: self._record.ended_by(window)]
        found = compare(*errors[~np.isnan(errors).any(axis=1)].T)
        return found.cases >= _FEWEST_WINDOWS and found.chance_better < _KEPT_ABOVE

    def applied(self, window: Window, opinions: Opinions) -> Opinions:
        if not (_has_both(opinions) and self.hurt(window)):
            return opinions
        kept = {name: forecast for name, forecast in opinions.forecasts.items() if name != MAIN}
        return Opinions(kept, {**opinions.shares, ALONE: opinions.shares[MAIN]})


def _has_both(opinions: Opinions) -> bool:
    return {ALONE, MAIN} <= opinions.forecasts.keys()
