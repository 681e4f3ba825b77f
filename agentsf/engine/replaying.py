"""Asks a fitted method what it would have forecast, had a window been different."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from agentsf.combine.calibration import Calibration
from agentsf.core.method import Forecast, History, Method
from agentsf.core.series import Window
from agentsf.engine.entries import Entry, method_without_llm
from agentsf.engine.predicting import fit, predict
from agentsf.graphs.methods import spec_of
from agentsf.graphs.resources import Resources


class Replaying:
    """Forecasts other windows with a fitted method, but with no LLM. `made` has its forecasts of the real ones."""

    def __init__(
        self,
        method: Method,
        history: History,
        made: Mapping[Window, Forecast],
        calibration: Calibration | None,
        entry: Entry,
        shared: Resources,
    ) -> None:
        self._fitted, self._history, self.made, self._calibration = method, history, made, calibration
        self._entry, self._shared = entry, shared
        self.is_possible = spec_of(entry.method).llm != "always"

    def forecasts(self, windows: Sequence[Window]) -> list[Forecast]:
        return predict(self._method, windows, self._entry.settings.prediction, self._calibration)

    def as_made(self, windows: Sequence[Window]) -> list[Forecast]:
        return self.forecasts(windows) if self._entry.llm else [self.made[window] for window in windows]

    @cached_property
    def _method(self) -> Method:
        if not self._entry.llm:
            return self._fitted
        fit(method := method_without_llm(self._entry, self._shared), self._history)
        return method
