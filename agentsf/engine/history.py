"""Makes the `History` that a method is fitted on."""

from collections.abc import Sequence

import numpy as np

from agentsf.core.method import CONTEXT, History
from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel, Window


def history_of(panel: Panel, series: Sequence[Window], context: int, training_rows: int | None = None) -> History:
    return History(
        series=series,
        horizon=series[0].horizon,
        context=context,
        training_rows=training_rows,
        name=panel.name,
        target=panel.target,
        description=panel.description,
    )


def whole_history(panel: Panel, horizon: int, settings: Settings) -> History:
    windows = [series.window(len(series), horizon) for series in panel.series]
    return history_of(panel, windows, context_for([len(window) for window in windows], settings))


def context_for(lengths: Sequence[int], settings: Settings) -> int:
    """Half of a typical history at most, so that there is a past to compare the context with."""
    return settings.prediction.context or int(np.clip(np.median(lengths) // 2, 4, CONTEXT))
