"""The series, tools and agents that the hybrid's nodes work with, and what is worked out from them only once."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from agentsf.agents.tool_chooser import ToolChooser
from agentsf.backtest.record import Record
from agentsf.combine.blend import Opinions
from agentsf.combine.combiner import Combiner
from agentsf.core.method import Forecast
from agentsf.core.past import PastWindow
from agentsf.core.plain import forecast_from
from agentsf.core.series import Window
from agentsf.events.apply import Adjusted
from agentsf.events.listing.history import truth_without_listed
from agentsf.events.step import EventStep
from agentsf.graphs.hybrid.reviewing import Reviewing
from agentsf.graphs.hybrid.state import HybridState, LLMRecord, ToolAnswers
from agentsf.graphs.hybrid.toolbox import Toolbox, opinions_of


class Batch:
    """The windows of one phase."""

    def __init__(self, windows: Sequence[Window], events: EventStep) -> None:
        self.windows, self._events = windows, events

    @cached_property
    def adjusted(self) -> list[Adjusted]:
        """Each window without the effects of its events."""
        return list(map(self._events.take_out, self.windows))

    def opinions(self, tools: ToolAnswers) -> list[Opinions]:
        said: list[dict[str, Forecast]] = [{} for _ in self.windows]
        for name, answers in tools["answers"].items():
            for answer in answers:
                said[answer["window"]][name] = forecast_from(answer)
        return list(map(opinions_of, (adjusted.window for adjusted in self.adjusted), tools["shares"], said))


class PastBatch(Batch):
    """The past windows on which the hybrid is fitted."""

    def __init__(self, past: Sequence[PastWindow], events: EventStep) -> None:
        super().__init__([outcome.window for outcome in past], events)
        self.past = past
        self._cached: tuple[ToolAnswers, Combiner] | None = None

    def record(self, state: HybridState) -> Record[Forecast]:
        return Record(zip(self.past, map(forecast_from, state["backtest_forecasts"]), strict=True))

    def combiner(self, tools: ToolAnswers) -> Combiner:
        """The weights and intervals that follow from the tools' answers on these windows."""
        if not self._cached or self._cached[0] is not tools:
            past = map(_without_events, self.past, self.adjusted)
            self._cached = tools, Combiner(Record(zip(past, self.opinions(tools), strict=True)))
        return self._cached[1]


class HybridContext:
    """The hybrid, set up for one history. With no `windows` to forecast, a run ends after the backtest."""

    def __init__(
        self,
        *,
        past: Sequence[PastWindow],
        windows: Sequence[Window],
        events: EventStep,
        toolbox: Toolbox,
        chooser: ToolChooser | None,
        reviewing: Reviewing | None,
    ) -> None:
        self.events, self.toolbox, self.chooser, self.reviewing = events, toolbox, chooser, reviewing
        self.backtest, self.targets = PastBatch(past, events), Batch(windows, events)

    def first_state(self) -> HybridState:
        record: LLMRecord = {
            "trust": None,
            "test": None,
            "causes": [],
            "stopped": "",
            "unreadable_in_test": 0,
            "unreadable_later": 0,
            "unreviewed": 0,
            "cost_usd": 0.0,
        }
        return {
            "phase": "choose tools" if self.chooser else "backtest",
            "choice": None,
            "lessons": list(self.reviewing.learner.start) if self.reviewing else [],
            "searches": [],
            "tested": [],
            "llm_test": record if self.reviewing and self.reviewing.past else None,
        }

    def forecasting(self, windows: Sequence[Window]) -> "HybridContext":
        """The same, with other windows to forecast."""
        other = copy(self)
        other.targets = Batch(windows, self.events)
        return other

    def batch(self, state: HybridState) -> Batch:
        return self.backtest if state["phase"] == "backtest" else self.targets

    def close(self) -> None:
        if self.reviewing:
            self.reviewing.learner.adapter.close()


def _without_events(past: PastWindow, adjusted: Adjusted) -> PastWindow:
    """The tools forecast a baseline, so they are judged only on the steps that no event changes."""
    if adjusted.window is past.window and not adjusted.changes:
        return past
    truth = np.where(adjusted.steps_changed(), np.nan, truth_without_listed(past))
    values = np.concatenate([adjusted.window.values, truth])
    return PastWindow(adjusted.window, replace(past.finished, values=values, anomalies=()))
