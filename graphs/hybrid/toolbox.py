"""The hybrid's tools: how they are fitted, and which are used for a window."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from agentsf.backtest.record import last_seen, scaled_error
from agentsf.classical.naive import Naive, plain_quantiles
from agentsf.combine import shares
from agentsf.combine.blend import Opinions
from agentsf.combine.together import Together
from agentsf.combine.views import Alone, Coarse, Increments, Lagged, Mirrored, Related
from agentsf.combine.year import Year
from agentsf.core.errors import InputError
from agentsf.core.findings import Columns, ModelUsed, of_type
from agentsf.core.method import CHRONOS_ROWS, Forecast, History, Method
from agentsf.core.method_table import METHODS
from agentsf.core.past import PastWindow
from agentsf.core.series import Window

OFFERED = {name: spec.summary for name, spec in METHODS.items() if spec.offered}

_VIEWS: dict[str, Callable[[Method], Method]] = {
    shares.ALONE: Alone,
    shares.COARSE: Coarse,
    shares.INCREMENTS: Increments,
    shares.LAGGED: Lagged,
    shares.MIRRORED: Mirrored,
    shares.RELATED: Related,
}
_THOROUGH_ROWS = 50_000  # in all series, counting at most one model context of each
_EARLY_WINDOWS = 24


class Toolbox:
    """The methods that the hybrid may call, fitted to one history.

    With no `names`, each window gets the default tools that suit it. The LLM may add those that are `offered`.
    `base` is the method in Chronos-2's place. The graph's nodes keep their names, and results say which it was.
    `prepared` makes of a series what the tools are shown.
    """

    def __init__(
        self,
        names: Sequence[str],
        build: Callable[[str], Method],
        history: History,
        past: Sequence[PastWindow],
        offered: Sequence[str] = (),
        base: str = shares.MAIN,
        prepared: Callable[[Window], Window] = lambda window: window,
    ) -> None:
        self._prepared = prepared
        self._base = shares.MAIN if base in names else base
        self._named, self._history, self._past = tuple(names), history, past
        self._rows = {series.id: len(series) for series in history.series}
        self._thorough = sum(min(rows, CHRONOS_ROWS) for rows in self._rows.values()) <= _THOROUGH_ROWS
        self.names = self._named or shares.DEFAULT_TOOLS
        self.methods = {name: self._built(name, build) for name in dict.fromkeys([*self.names, *offered])}
        self._usable_from: dict[str, Any] = {}  # the last date that a trained tool learned from
        self.unfit: dict[str, str] = {}  # why each could not be trained
        for name, method in self.methods.items():
            self._fit(name, method)

    def label(self, name: str) -> str:
        """What results call a tool."""
        return name.replace(shares.MAIN, self._base) if name in (shares.MAIN, shares.TOGETHER, *_VIEWS) else name

    def early_errors(self) -> tuple[History | None, dict[str, float]]:
        """The history up to the middle of the backtest, and the errors there of the tools to choose from."""
        known = [past for past in self._past if last_seen(past.finished) <= self._middle][-_EARLY_WINDOWS:]
        if not known:
            return None, {}
        errors = {}
        for name in (shares.MAIN, *OFFERED):
            forecasts = self.methods[name].predict([past.window for past in known])
            scores = [scaled_error(past, forecast.mean) for past, forecast in zip(known, forecasts, strict=True)]
            errors[self.label(name)] = float(np.ma.masked_invalid(scores).mean() or 0)
        return history_until(self._history, self._middle), errors

    def shares(self, window: Window, added: Sequence[str]) -> dict[str, float]:
        """Tools that were `added` for their early errors serve only the windows after those."""
        # A backtest window gets the tools of the forecast that it stands for.
        rows = max(len(window), self._rows.get(window.id, 0))
        if self._named:
            wanted = shares.named_shares(window, self._named, rows=rows)
        else:
            reads_columns = METHODS[self._base].reads("known", with_llm=False)
            has_company = cast(Together, self.methods[shares.TOGETHER]).suits(window)
            wanted = shares.default_shares(
                window, rows=rows, thorough=self._thorough, reads_columns=reads_columns, has_company=has_company
            )
        if added and last_seen(window) >= self._middle:
            wanted = dict.fromkeys(added, shares.NEWCOMER) | wanted
        return {name: share for name, share in wanted.items() if self._may_forecast(name, window)}

    def columns_read(self, name: str) -> list[str]:
        found = of_type(self.methods[name].findings(), Columns)
        return [column for columns in found for column, used in columns.used.items() if used]

    def models_used(self) -> list[ModelUsed]:
        fitted = (method for name, method in self.methods.items() if name not in self.unfit)
        return [model for method in fitted for model in of_type(method.findings(), ModelUsed)]

    @property
    def _middle(self) -> Any:
        return last_seen(self._past[len(self._past) // 2].window)

    def _built(self, name: str, build: Callable[[str], Method]) -> Method:
        if name in _VIEWS:
            return _VIEWS[name](build(self._base))
        if name == shares.TOGETHER:
            return Together(build(self._base), self._prepared)
        return Year() if name == shares.YEAR else build(self.label(name))

    def _fit(self, name: str, method: Method) -> None:
        """A tool that trains gets the rows up to the middle of the backtest, and is judged on the rest."""
        history = history_until(self._history, self._middle) if method.learns_in_fit and self._past else self._history
        try:
            method.fit(history)
        except InputError as error:
            if not method.learns_in_fit or len(self.methods) - len(self.unfit) == 1:
                raise
            self.unfit[name] = str(error)
            return
        ends = [series.times[rows - 1] for series in history.series if (rows := method.learned_rows(series))]
        self._usable_from |= {name: max(ends)} if ends else {}

    def _may_forecast(self, name: str, window: Window) -> bool:
        """Not if it needs more values, or has learned from the window's future in this series or any other."""
        needed = self.methods[name].rows_needed
        if needed > Method.rows_needed and np.count_nonzero(~np.isnan(window.values)) < needed:
            return False
        return name not in self.unfit and (
            name not in self._usable_from or last_seen(window) >= self._usable_from[name]
        )


def opinions_of(window: Window, wanted: Mapping[str, float], forecasts: Mapping[str, Forecast]) -> Opinions:
    """A tool that failed drops out. If all did, naive stands in."""
    given = {name: forecast for name, forecast in forecasts.items() if not forecast.fallback}
    if (coarse := given.pop(shares.COARSE, None)) and shares.MAIN in given:
        given[shares.COARSE] = Coarse.detailed(window, coarse, given[shares.MAIN])
    if (year := given.pop(shares.YEAR, None)) and shares.MAIN in given:
        given[shares.YEAR] = Year.bounded(window, year, given[shares.MAIN])
    if not given:
        [naive] = Naive().predict([window])
        return Opinions({"naive": replace(naive, fallback="no tool could forecast it")}, {"naive": 1.0})
    if all(forecast.quantiles is None for forecast in given.values()):
        given = {name: replace(made, quantiles=plain_quantiles(window, made.mean)) for name, made in given.items()}
    return Opinions(given, wanted)


def history_until(history: History, moment: Any) -> History:
    cuts = ((series, series.rows_until(moment)) for series in history.series)
    series = [whole.window(rows, history.horizon) for whole, rows in cuts if rows]
    longest = max(map(len, series))
    return replace(history, series=series, training_rows=history.training_rows and min(history.training_rows, longest))
