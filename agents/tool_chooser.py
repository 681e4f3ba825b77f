"""The tool chooser: picks forecasting tools from a summary of the series and the tools' past errors."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from pydantic import Field, create_model

from agentsf.agents.prompting import Prompter
from agentsf.core.method import History, UsageEstimate
from agentsf.llm.client import Request
from agentsf.llm.replies import Structured

_MOST_CHOSEN = 3
_SERIES_SUMMARISED = 100


class ToolChooser:
    def __init__(self, prompter: Prompter, offered: Mapping[str, str]) -> None:
        """`offered` has a line on each tool, by name."""
        self._prompter, self._offered = prompter, offered

    def choose(self, history: History, errors: Mapping[str, float]) -> list[str]:
        """An unreadable reply chooses nothing."""
        [answer] = self._prompter.llm.ask([self._request(history, errors)])
        return list(dict.fromkeys(answer.value.tools)) if answer.value else []

    def estimate_usage(self, history: History) -> UsageEstimate:
        return self._prompter.estimate_usage(self._request(history, dict.fromkeys(self._offered, 1.0)))

    def _request(self, history: History, errors: Mapping[str, float]) -> Request[Any]:
        name: Any = Literal[tuple(self._offered)]
        reply = create_model("Choice", tools=(list[name], Field(max_length=_MOST_CHOSEN)))
        sample = sorted(history.series, key=lambda series: series.id)[:_SERIES_SUMMARISED]
        values = np.concatenate([series.values for series in sample])
        return self._prompter.request(
            "tool_chooser",
            "Choosing tools",
            Structured(reply),
            most=_MOST_CHOSEN,
            tools=self._offered,
            errors=errors,
            series=len(history.series),
            rows=int(np.median([len(series) for series in history.series])),
            interval=sample[0].calendar.label,
            season=sample[0].calendar.season,
            horizon=history.horizon,
            zeros=round(100 * np.mean(values == 0)),
            missing=round(100 * np.isnan(values).mean()),
        )
