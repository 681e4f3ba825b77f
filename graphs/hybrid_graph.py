"""The hybrid's state machine. A run over past windows, with their outcomes, is what fits it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, TypedDict

import numpy as np
from langgraph.graph import END, START, StateGraph

from agentsf.combine.combiner import Combiner
from agentsf.combine.counts import as_counts, holds_counts
from agentsf.combine.events import Adjusted
from agentsf.core.arrays import Array
from agentsf.core.method import Forecast
from agentsf.core.past import PastWindow
from agentsf.core.series import Window
from agentsf.graphs.describe import SHOWN, describe_windows
from agentsf.graphs.events import EventStep
from agentsf.graphs.hybrid_correction import Correction
from agentsf.graphs.hybrid_tools import Answers, Shares, Toolbox
from agentsf.graphs.tracing import State, TracedGraph, traced


class HybridState(TypedDict, total=False):
    windows: Sequence[Window]
    past: Sequence[PastWindow]  # only when fitting
    correction: Correction | None
    adjusted: list[Adjusted]
    shares: list[Shares]
    answers: dict[str, Answers]
    weights: list[dict[str, float]]
    baselines: list[Forecast]  # the blend without the events' effects
    blends: list[Forecast]  # with them, and with each tool's forecast as its parts
    replies: dict[int, Forecast]
    corrected: dict[int, Array]
    llm_weight: float
    forecasts: list[Forecast]


class HybridGraph:
    def __init__(self, toolbox: Toolbox, events: EventStep) -> None:
        self._toolbox, self._event_step = toolbox, events
        self.combiner = Combiner()
        # The tools run in turn: each uses every core, and Ctrl-C reaches only the main thread.
        tools = {name: partial(self._tool, name) for name in toolbox.tools}
        numbers: dict[str, Any] = {"events": self._events, **tools, "blend": self._blend}
        builder = StateGraph(HybridState)
        for name, node in {**numbers, "llm": self._llm, "gate": self._gate, "intervals": self._intervals}.items():
            builder.add_node(name, traced(name, node, _show))  # type: ignore[call-overload]
        for source, target in (*pairwise([START, *numbers]), *pairwise(["llm", "gate", "intervals", END])):
            builder.add_edge(source, target)
        builder.add_conditional_edges("blend", _after_blend, {"ask": "llm", "no LLM": "intervals"})
        self.graph = TracedGraph("hybrid", builder, _show)

    def run(self, state: HybridState) -> dict[str, Any]:
        return self.graph.run(state)

    def anchors(self, windows: Sequence[Window]) -> list[Forecast]:
        """What the LLM is asked to correct."""
        return self.run({"windows": windows})["blends"]

    def _events(self, state: HybridState) -> HybridState:
        adjusted = self._event_step.take_out(state["windows"])
        return {"adjusted": adjusted, "shares": [self._toolbox.shares(one.window) for one in adjusted], "answers": {}}

    def _tool(self, name: str, state: HybridState) -> HybridState:
        answers = self._toolbox.ask(name, [one.window for one in state["adjusted"]], state["shares"])
        return {"answers": state["answers"] | {name: answers}}

    def _blend(self, state: HybridState) -> HybridState:
        adjusted, answers = state["adjusted"], state["answers"].items()
        opinions = [
            self._toolbox.opinions(one.window, shares, {name: some[place] for name, some in answers if place in some})
            for place, (one, shares) in enumerate(zip(adjusted, state["shares"], strict=True))
        ]
        if "past" in state:
            self.combiner = Combiner(list(map(_without_events, state["past"], adjusted)), opinions)
        blended = [self.combiner.blended(one.window, said) for one, said in zip(adjusted, opinions, strict=True)]
        baselines = [forecast for forecast, _ in blended]
        blends = list(map(_with_events, adjusted, baselines))
        return {"baselines": baselines, "blends": blends, "weights": [weights for _, weights in blended]}

    def _llm(self, state: HybridState) -> HybridState:
        correction = state["correction"]
        assert correction
        if "past" in state:
            return {"replies": correction.rehearse(state["blends"])}
        return {"replies": correction.correct(state["windows"], state["blends"])}

    def _gate(self, state: HybridState) -> HybridState:
        correction = state["correction"]
        assert correction
        corrected = {
            place: np.where(_steps_changed(state["adjusted"][place], "stated"), state["blends"][place].mean, reply.mean)
            for place, reply in state["replies"].items()
        }
        if "past" in state:
            correction.rule(state["blends"], corrected)
        return {"corrected": corrected, "llm_weight": correction.ruling.weight if correction.ruling else 0.0}

    def _intervals(self, state: HybridState) -> HybridState:
        # A past window's forecast must not use the ruling that it helped to reach.
        corrected = {} if "past" in state else state.get("corrected", {})
        forecasts = []
        for place, (window, adjusted) in enumerate(zip(state["windows"], state["adjusted"], strict=True)):
            forecast = adjusted.put_back(self.combiner.calibration.applied(window, state["baselines"][place]))
            parts = {**forecast.parts, **state["blends"][place].parts, "blend": forecast.mean}
            if place in corrected and forecast.quantiles is not None:
                parts["llm"] = corrected[place]
                shift = state["llm_weight"] * (corrected[place] - forecast.mean)
                forecast = replace(forecast, mean=forecast.mean + shift, quantiles=forecast.quantiles + shift)
            forecasts.append(replace(as_counts(forecast) if holds_counts(window) else forecast, parts=parts))
        return {"forecasts": forecasts}


def _after_blend(state: HybridState) -> str:
    correction = state.get("correction")
    return "ask" if correction and ("past" in state or (correction.ruling and correction.ruling.weight)) else "no LLM"


def _steps_changed(adjusted: Adjusted, basis: str | None = None) -> np.ndarray:
    rows = [change.rows for change in adjusted.changes if basis in (None, change.basis)]
    return np.isin(adjusted.window.origin + np.arange(adjusted.window.horizon), np.concatenate([[], *rows]))


def _without_events(past: PastWindow, adjusted: Adjusted) -> PastWindow:
    """The tools forecast a baseline, so they are judged only on the steps that no event changes."""
    if not adjusted.changes:
        return past
    values = np.concatenate([adjusted.window.values, np.where(_steps_changed(adjusted), np.nan, past.truth)])
    return PastWindow(adjusted.window, replace(past.finished, values=values))


def _with_events(adjusted: Adjusted, baseline: Forecast) -> Forecast:
    parts = {name: adjusted.put_back(Forecast(part)).mean for name, part in baseline.parts.items()}
    return Forecast(adjusted.put_back(Forecast(baseline.mean)).mean, parts=parts)


def _show(state: State) -> dict[str, Any]:
    shown: dict[str, Any] = {}
    if "windows" in state and "forecasts" not in state:
        return {"phase": "backtest" if "past" in state else "forecast", **describe_windows(state["windows"])}
    if "adjusted" in state:
        shown["with_events"] = sum(bool(one.changes) for one in state["adjusted"])
    if state.get("answers"):
        shown["windows"] = len(next(reversed(state["answers"].values())))
    for key in ("shares", "weights"):
        if key in state:
            shown[key] = state[key][:SHOWN]
    for key in ("blends", "forecasts"):
        if key in state:
            shown[key] = [forecast.mean for forecast in state[key][:SHOWN]]
    if "replies" in state:
        shown["replies"] = [forecast.mean for forecast in state["replies"].values()][:SHOWN]
    if "llm_weight" in state:
        shown["llm_weight"] = state["llm_weight"]
    return shown
