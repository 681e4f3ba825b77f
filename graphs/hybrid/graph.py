"""The hybrid's edges, and the nodes that need neither a tool nor an LLM."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from agentsf.combine.counts import as_counts, holds_counts
from agentsf.core.method import Forecast
from agentsf.core.plain import applied_from, forecast_data, forecast_from
from agentsf.core.series import Window
from agentsf.events.apply import Adjusted
from agentsf.graphs.builder import Endpoints, GraphBuilder, TracedGraph
from agentsf.graphs.describe import SHOWN, describe_windows
from agentsf.graphs.hybrid import llm
from agentsf.graphs.hybrid.context import HybridContext
from agentsf.graphs.hybrid.state import HybridState
from agentsf.graphs.hybrid.tools import call_tool, choose_tools, forecast_tool, next_tool


def build_graph(tools: Sequence[str], endpoints: Endpoints | None = None) -> GraphBuilder:
    """`tools` are all that a run may call."""
    graph = GraphBuilder(HybridState, _show, endpoints, show_inputs=_show_inputs)
    graph.add_step("choose_tools", choose_tools)
    graph.add_step("events", _events)
    graph.add_step("next_tool", next_tool)
    for name in tools:
        graph.add_step(name, partial(call_tool, forecast_tool(name)))
        graph.add_edge(name, "next_tool")
    graph.add_step("blend", _blend)
    graph.add_step("learn", llm.billed(partial(llm.learn, blends_of)))
    graph.add_step("keep_best", llm.keep_best)
    graph.add_step("review", llm.billed(partial(llm.review, blends_of)))
    graph.add_step("evidence", llm.evidence)
    graph.add_step("intervals", _intervals)

    graph.add_conditional_edges(graph.entry, _first_step, {"choose tools": "choose_tools", "given tools": "events"})
    graph.add_edge("choose_tools", "events").add_edge("events", "next_tool")
    graph.add_conditional_edges("next_tool", _first_waiting, [*tools, "blend"])
    graph.add_conditional_edges("blend", _after_blend, {"test": "learn", "ask": "review", "no review": "intervals"})
    graph.add_conditional_edges("learn", _after_learning, {"searched": "keep_best", "no search": "review"})
    graph.add_edge("keep_best", "review").add_edge("review", "evidence").add_edge("evidence", "intervals")
    if endpoints:  # one run takes both passes, which `fit` and `predict` take in a run each
        graph.add_conditional_edges("intervals", _phase, {"forecast": "events", "done": graph.exit})
    else:
        graph.add_edge("intervals", graph.exit)
    return graph


@cache
def traced_graph(tools: tuple[str, ...]) -> TracedGraph:
    return TracedGraph("hybrid", build_graph(tools))


def run_graph(context: HybridContext, state: HybridState) -> HybridState:
    windows = context.targets.windows if state["phase"] == "forecast" else context.backtest.windows
    return traced_graph(tuple(context.toolbox.methods)).run(state, context, **describe_windows(windows))


def blends_of(state: HybridState, context: HybridContext, windows: Sequence[Window]) -> list[Forecast]:
    """What the LLM would be asked to review in further windows. `state` has been through the backtest's blend."""
    fitted: HybridState = {
        "phase": "forecast",
        "choice": state["choice"],
        "backtest": state["backtest"],
        "llm_test": None,
    }
    if not windows:
        return []
    return [forecast_from(blend) for blend in run_graph(context.forecasting(windows), fitted)["blends"]]


def _events(state: HybridState, context: HybridContext) -> dict[str, Any]:
    """It starts a pass, so it also clears what the last one left."""
    windows = [
        {
            "series": adjusted.window.id,
            "origin": adjusted.window.origin,
            "events": list(dict.fromkeys(adjusted.records[place].edit.text for _, place in adjusted.changes)),
        }
        for adjusted in context.batch(state).adjusted
    ]
    return {"windows": windows, "tools": None, "columns_read": {}, "accepted": []}


def _blend(state: HybridState, context: HybridContext) -> HybridState:
    batch = context.batch(state)
    backtest = state["tools"] if state["phase"] == "backtest" else state["backtest"]
    windows = (adjusted.window for adjusted in batch.adjusted)
    blended = list(map(context.backtest.combiner(backtest).blended, windows, batch.opinions(state["tools"])))
    baselines = [
        replace(baseline, parts={context.toolbox.label(tool): part for tool, part in baseline.parts.items()})
        for baseline, _ in blended
    ]
    blends = list(map(_with_events, batch.adjusted, baselines))
    return {
        "windows": state["windows"],
        "backtest": backtest,
        "weights": [weights for _, weights in blended],
        "baselines": [forecast_data(baseline) for baseline in baselines],
        "blends": [forecast_data(blend if context.reviewing else replace(blend, edits=())) for blend in blends],
    }


def _intervals(state: HybridState, context: HybridContext) -> HybridState:
    batch, calibration = context.batch(state), context.backtest.combiner(state["backtest"]).calibration
    reviewed = {own["window"]: list(map(applied_from, own["edits"])) for own in state["accepted"]}
    forecasts = []
    for place, (window, adjusted) in enumerate(zip(batch.windows, batch.adjusted, strict=True)):
        baseline, blend = calibration.applied(window, forecast_from(state["baselines"][place])), state["blends"][place]
        forecast = (adjusted.reviewed(reviewed[place]) if place in reviewed else adjusted).put_back(baseline)
        forecast = replace(forecast, parts={**forecast.parts, **blend["parts"], "blend": blend["mean"]})
        if state["phase"] == "backtest":
            forecast = replace(forecast, edits=())
        forecasts.append(forecast_data(as_counts(forecast) if holds_counts(window.like or window) else forecast))
    if state["phase"] == "backtest":
        return {"phase": "forecast" if context.targets.windows else "done", "backtest_forecasts": forecasts}
    return {"phase": "done", "windows": state["windows"], "forecasts": forecasts}


def _with_events(adjusted: Adjusted, baseline: Forecast) -> Forecast:
    parts = {name: adjusted.put_back(Forecast(part)).mean for name, part in baseline.parts.items()}
    blend = adjusted.put_back(Forecast(baseline.mean))
    return Forecast(blend.mean, parts=parts, edits=blend.edits)


def _phase(state: HybridState) -> str:
    return state["phase"]


def _first_step(state: HybridState) -> str:
    return "choose tools" if state["phase"] == "choose tools" else "given tools"


def _first_waiting(state: HybridState) -> str:
    return next(iter(state["waiting"]), "blend")


def _after_blend(state: HybridState) -> str:
    if state["llm_test"] and state["phase"] == "backtest":
        return "test"
    return "ask" if llm.is_trusted(state["llm_test"]) else "no review"


def _after_learning(state: HybridState) -> str:
    return "searched" if state["searches"] else "no search"


def _show_inputs(state: Any) -> dict[str, Any]:
    """The rest of a state is in the outputs of the nodes before."""
    return {key: state[key] for key in ("phase", "choice", "waiting", "lessons", "llm_test") if state.get(key)}


def _show(update: Any) -> dict[str, Any]:
    shown = _show_inputs(update)
    if update.get("windows"):
        shown["with_events"] = sum(bool(window["events"]) for window in update["windows"])
    if tools := update.get("tools"):
        answered = {name: len(answers) for name, answers in tools["answers"].items()}
        shown |= {"answered": answered} if answered else {"shares": tools["shares"][:SHOWN]}
    if update.get("weights"):
        shown["weights"] = update["weights"][:SHOWN]
    for key in ("blends", "forecasts"):
        if update.get(key):
            pairs = zip(update["windows"][:SHOWN], update[key], strict=False)
            shown[key] = {f"{window['series']}, row {window['origin']}": made["mean"] for window, made in pairs}
    for key in ("tested", "reviews", "backtest_forecasts"):
        if update.get(key):
            shown[key] = [forecast["mean"] for forecast in update[key][:SHOWN]]
    return shown
