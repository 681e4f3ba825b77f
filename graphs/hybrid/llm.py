"""The hybrid's LLM nodes: it learns lessons, corrects the blend, and is used only if it passes the gate."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from agentsf.core.errors import BudgetError
from agentsf.core.method import Forecast
from agentsf.core.series import Window
from agentsf.graphs.builder import Node
from agentsf.graphs.hybrid.context import HybridContext
from agentsf.graphs.hybrid.state import Answer, HybridState
from agentsf.graphs.ragpot import review
from agentsf.graphs.ragpot.graph import run_search
from agentsf.graphs.state import forecast_data, forecast_from

Blender = Callable[[HybridState, HybridContext, Sequence[Window]], list[Forecast]]


def billed(node: Node) -> Node:
    """The same node, with what it spends added to the LLM's record."""

    def run(state: HybridState, context: HybridContext) -> Any:
        if not (context.corrector and state["llm_test"]):
            return node(state, context)
        before = context.corrector.llm.usage
        update = node(state, context)
        record, cost = update.get("llm_test", state["llm_test"]), (context.corrector.llm.usage - before).cost_usd
        total = None if cost is None or record["cost_usd"] is None else record["cost_usd"] + cost
        return {**update, "llm_test": {**record, "cost_usd": total}}

    return run


def llm_weight(state: HybridState) -> float:
    """The share of the LLM's correction that a forecast takes."""
    record = state["llm_test"]
    return record["ruling"]["weight"] if record and record["ruling"] else 0.0


def learn(state: HybridState, context: HybridContext) -> HybridState:
    """RAGPOT's graph searches for lessons on the earlier part of the backtest."""
    assert context.corrector
    plans = context.corrector.plans(_blends(state))
    return {"searches": [run_search(context.corrector.learner.agents, plan) for plan in plans]}


def keep_best(state: HybridState, context: HybridContext) -> dict[str, Any]:
    return review.keep_best(state)


def correct(blends_of: Blender, state: HybridState, context: HybridContext) -> HybridState:
    corrector, record, windows = context.corrector, state["llm_test"], context.batch(state).windows
    assert corrector and record
    testing, blends = state["phase"] == "backtest", _blends(state)
    places = corrector.tested if testing else corrector.after_test(windows)
    try:
        replies, searches, unreadable = corrector.correct(
            [(windows[place], blends[place]) for place in places],
            state["lessons"],
            lambda earlier: blends_of(state, context, earlier),
        )
    except BudgetError as error:
        if not testing:
            raise
        return {"llm_test": {**record, "stopped": str(error)}}
    record = record.copy()
    record["unreadable_in_test" if testing else "unreadable_later"] += unreadable
    record["too_early"] += 0 if testing else len(windows) - len(places)
    return {
        "corrections": [{"window": p, **forecast_data(reply)} for p, reply in zip(places, replies, strict=True)],
        "searches": state["searches"] + searches,
        "llm_test": record,
    }


def gate(state: HybridState, context: HybridContext) -> HybridState:
    """A stated effect is never corrected. In the backtest, the other corrections decide the LLM's weight."""
    corrector, record, adjusted = context.corrector, state["llm_test"], context.batch(state).adjusted
    assert corrector and record
    corrections: list[Answer] = []
    for reply in state["corrections"]:
        stated, blend = adjusted[reply["window"]].steps_changed(stated=True), state["blends"][reply["window"]]
        corrections.append({**reply, "mean": np.where(stated, blend["mean"], reply["mean"])})
    if state["phase"] != "backtest" or not corrections:
        return {"corrections": corrections}
    ruling = corrector.judge(_blends(state), {reply["window"]: reply["mean"] for reply in corrections})
    # A past window's forecast must not use the ruling that it helped to reach.
    return {"corrections": [], "llm_test": {**record, "ruling": asdict(ruling) | {"interval": list(ruling.interval)}}}


def _blends(state: HybridState) -> list[Forecast]:
    return [forecast_from(blend) for blend in state["blends"]]
