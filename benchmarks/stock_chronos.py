"""The stock Chronos-2 package as a method: float32, 2048 rows of context, no covariates, and the median."""

import numpy as np

from agentsf.core.method import Forecast, Method
from agentsf.core.quantiles import MEDIAN

CONTEXT = 2048


class Stock(Method):
    rows_seen = CONTEXT

    def __init__(self, batch_size=256):
        from chronos import Chronos2Pipeline

        self._pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2")
        self._batch_size = batch_size

    def predict(self, windows):
        contexts = [window.values[-CONTEXT:].copy() for window in windows]
        answers = self._pipeline.predict(contexts, prediction_length=windows[0].horizon, batch_size=self._batch_size)
        quantiles = [np.asarray(answer[0], dtype=float) for answer in answers]
        return [Forecast(one[MEDIAN], one) for one in quantiles]
