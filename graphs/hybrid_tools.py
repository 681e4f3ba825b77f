"""The hybrid's tools: which are used for a window, how they are fitted, and what happens when one fails."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agentsf.classical.naive import Naive, plain_quantiles
from agentsf.combine import shares
from agentsf.combine.backtest import last_seen, scaled_error
from agentsf.combine.blend import Opinions
from agentsf.combine.views import Alone, Coarse, Lagged, Mirrored, Related
from agentsf.core.errors import AgentsfError, InputError
from agentsf.core.method import CHRONOS_ROWS, Findings, Forecast, History, Method
from agentsf.core.past import PastWindow
from agentsf.core.series import Window
from agentsf.core.wording import listing
from agentsf.graphs.tools import ForecastTool

Answers = Mapping[int, Forecast]  # by a window's place in the batch
Shares = Mapping[str, float]

OFFERED = {
    "ets": "exponential smoothing of level, trend and season",
    "theta": "smoothing with a damped straight trend",
    "naive": "repeats the last value",
    "seasonal-naive": "repeats the last season",
    "analog": "what followed the most similar stretches of the past",
}

_VIEWS: dict[str, Callable[[Method], Method]] = {
    shares.ALONE: Alone,
    shares.COARSE: Coarse,
    shares.LAGGED: Lagged,
    shares.MIRRORED: Mirrored,
    shares.RELATED: Related,
}
_THOROUGH_ROWS = 50_000  # in all series, counting at most one model context of each
_AUDITION_WINDOWS = 24


class _Batch(list[Window]):
    """LangChain turns a tool's input into text on every call, which for whole series takes seconds."""

    def __repr__(self) -> str:
        return f"{len(self)} windows"


class Toolbox:
    """Set up for one history. With no `names`, each window gets the default tools that suit it."""

    def __init__(self, names: Sequence[str], build: Callable[[str], Method], history: History) -> None:
        self._named, self._build, self._history = tuple(names), build, history
        self._rows = {one.id: len(one) for one in history.series}
        self._thorough = sum(min(rows, CHRONOS_ROWS) for rows in self._rows.values()) <= _THOROUGH_ROWS
        self.tools = {name: self._tool(name) for name in names or shares.DEFAULT_TOOLS}
        self._added: Sequence[str] = ()
        self._added_from: Any = None
        self._usable_from: dict[str, Any] = {}  # the last date that a trained tool learned from
        self._failures: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        self._unfit: dict[str, str] = {}

    def fit(self, past: Sequence[PastWindow]) -> None:
        """A tool that trains gets the rows up to the middle of the backtest, and is judged on the rest."""
        for name, tool in self.tools.items():
            trains = not getattr(tool.method, "is_pretrained", True)
            try:
                tool.method.fit(history_until(self._history, _middle(past)) if trains and past else self._history)
            except InputError as error:
                if not trains or len(self.tools) - len(self._unfit) == 1:
                    raise
                self._unfit[name] = str(error)
                continue
            if learned_rows := getattr(tool.method, "learned_rows", None):
                ends = [one.times[rows - 1] for one in self._history.series if (rows := learned_rows(one))]
                self._usable_from |= {name: max(ends)} if ends else {}

    def audition(self, past: Sequence[PastWindow]) -> tuple[History, dict[str, float]]:
        """The history up to the middle of the backtest, and the tools' errors on windows within it."""
        known = [one for one in past if last_seen(one.finished) <= _middle(past)][-_AUDITION_WINDOWS:]
        errors = {}
        for name in (shares.MAIN, *OFFERED) if known else ():
            tool = self._tool(name)
            tool.method.fit(self._history)
            forecasts = tool.invoke({"windows": _Batch(one.window for one in known)})
            scores = [scaled_error(one, forecast.mean) for one, forecast in zip(known, forecasts, strict=True)]
            errors[name] = float(np.ma.masked_invalid(scores).mean() or 0)
        return history_until(self._history, _middle(past)), errors

    def add(self, names: Sequence[str], past: Sequence[PastWindow]) -> None:
        """Tools chosen on an audition serve only the windows after it."""
        self._added = names
        for name in names:
            self.tools.setdefault(name, self._tool(name)).method.fit(self._history)
        self._added_from = _middle(past)

    def shares(self, window: Window) -> Shares:
        # A backtest window gets the tools of the forecast that it stands for.
        rows = max(len(window), self._rows.get(window.id, 0))
        if self._named:
            wanted = shares.named_shares(window, self._named, rows=rows)
        else:
            wanted = shares.default_shares(window, rows=rows, thorough=self._thorough)
        if self._added and last_seen(window) >= self._added_from:
            wanted = dict.fromkeys(self._added, shares.NEWCOMER) | wanted
        return {name: share for name, share in wanted.items() if self._may_forecast(name, window)}

    def ask(self, name: str, windows: Sequence[Window], wanted: Sequence[Shares]) -> Answers:
        """The tool's forecasts of the windows that want it."""
        places = [place for place, one in enumerate(wanted) if name in one]
        forecasts = self._invoke(name, [windows[place] for place in places]) if places else []
        for place, forecast in zip(places, forecasts, strict=True):
            if forecast.fallback:
                self._failures[name, forecast.fallback][windows[place].id] = None
        return dict(zip(places, forecasts, strict=True))

    def opinions(self, window: Window, wanted: Shares, forecasts: Mapping[str, Forecast]) -> Opinions:
        """A tool that failed drops out. If all did, naive stands in."""
        given = {name: forecast for name, forecast in forecasts.items() if not forecast.fallback}
        if (coarse := given.pop(shares.COARSE, None)) and shares.MAIN in given:
            given[shares.COARSE] = Coarse.detailed(window, coarse, given[shares.MAIN])
        if not given:
            [naive] = Naive().predict([window])
            return Opinions({"naive": replace(naive, fallback="no tool could forecast it")}, {"naive": 1.0})
        if all(one.quantiles is None for one in given.values()):
            given = {name: replace(one, quantiles=plain_quantiles(window, one.mean)) for name, one in given.items()}
        return Opinions(given, wanted)

    def columns_read(self, name: str) -> list[str]:
        read = self.tools[name].method.findings().details.get("columns_used", {}) if name in self.tools else {}
        return [column for column, used in read.items() if used]

    def forget_failures(self) -> None:
        self._failures.clear()

    def findings(self) -> Findings:
        lines = [f"{name} was left out: {why}" for name, why in self._unfit.items()]
        lines += [f"{name} dropped out for {listing(ids)} ({why})." for (name, why), ids in self._failures.items()]
        dropped = [{"tool": name, "why": why, "series": list(ids)} for (name, why), ids in self._failures.items()]
        return Findings(lines, {"dropped": dropped})

    def _tool(self, name: str) -> ForecastTool:
        method = _VIEWS[name](self._build(shares.MAIN)) if name in _VIEWS else self._build(name)
        return ForecastTool(name=name, method=method)

    def _may_forecast(self, name: str, window: Window) -> bool:
        """Not if it has learned from the window's future, in this series or any other."""
        return name not in self._unfit and (
            name not in self._usable_from or last_seen(window) >= self._usable_from[name]
        )

    def _invoke(self, name: str, windows: Sequence[Window]) -> list[Forecast]:
        """A batch that raises is halved until the windows at fault stand alone."""
        try:
            forecasts = self.tools[name].invoke({"windows": _Batch(windows)})
        except (AgentsfError, MemoryError):
            raise
        except Exception as error:
            if len(windows) == 1:
                return [Forecast(np.empty(0), fallback=f"{type(error).__name__}: {error}")]
            half = len(windows) // 2
            return self._invoke(name, windows[:half]) + self._invoke(name, windows[half:])
        return [one if one.is_finite else replace(one, fallback="its forecast was not finite") for one in forecasts]


def history_until(history: History, moment: Any) -> History:
    cuts = ((one, one.rows_until(moment)) for one in history.series)
    series = [one.window(rows, history.horizon) for one, rows in cuts if rows]
    longest = max(map(len, series))
    return replace(history, series=series, training_rows=history.training_rows and min(history.training_rows, longest))


def _middle(past: Sequence[PastWindow]) -> Any:
    return last_seen(past[len(past) // 2].window)
