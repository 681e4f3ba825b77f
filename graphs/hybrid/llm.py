"""The hybrid's LLM nodes: it learns lessons, reviews the blend, and its edits count as far as the evidence goes."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from agentsf.agents.review.findings import CauseRecord, ReviewTest, is_readable
from agentsf.agents.review.reviewer import edits_of
from agentsf.agents.review.trust import TriedEdit, TriedWindow, Trust, weigh
from agentsf.agents.task import Attempt
from agentsf.backtest.compare import compare
from agentsf.backtest.record import error_unit
from agentsf.core.errors import LLMStopped
from agentsf.core.method import Forecast
from agentsf.core.plain import applied_data, forecast_data, forecast_from
from agentsf.core.series import Window
from agentsf.graphs.builder import Node
from agentsf.graphs.hybrid.context import HybridContext
from agentsf.graphs.hybrid.reviewing import accepted, proposed
from agentsf.graphs.hybrid.state import HybridState, LLMRecord
from agentsf.graphs.learning import review as lesson_review
from agentsf.graphs.learning.graph import run_search

Blender = Callable[[HybridState, HybridContext, Sequence[Window]], list[Forecast]]


def billed(node: Node) -> Node:
    """The same node, with what it spends added to the LLM's record."""

    def run(state: HybridState, context: HybridContext) -> Any:
        assert context.reviewing and state["llm_test"]
        before = context.reviewing.llm.usage
        update = node(state, context)
        record, used = update.get("llm_test", state["llm_test"]), context.reviewing.llm.usage - before
        total = None if used.cost_usd is None or record["cost_usd"] is None else record["cost_usd"] + used.cost_usd
        lost = record.get("lost_cost_usd", 0.0) + used.lost_cost_usd
        return {**update, "llm_test": {**record, "cost_usd": total, "lost_cost_usd": lost}}

    return run


def is_trusted(record: LLMRecord | None) -> bool:
    trust = record and record["trust"]
    return bool(trust and (trust["other"] or any(trust["by_cause"].values())))


def learn(blends_of: Blender, state: HybridState, context: HybridContext) -> HybridState:
    """The learning graph searches for lessons on the older of the past windows."""
    reviewing, record = context.reviewing, state["llm_test"]
    assert reviewing and record
    anchors = blends_of(state, context, [past.window for past in reviewing.past])
    try:
        searches = [run_search(reviewing.learner.loop, plan) for plan in reviewing.plans(anchors)]
    except LLMStopped as error:
        return {"llm_test": {**record, "stopped": str(error)}}
    return {"anchors": list(map(forecast_data, anchors)), "searches": searches}


def keep_best(state: HybridState, context: HybridContext) -> dict[str, Any]:
    return lesson_review.keep_best(state)


def review(blends_of: Blender, state: HybridState, context: HybridContext) -> HybridState:
    """In the backtest it reviews the later past windows, and afterwards the forecasts. A cap leaves them unedited."""
    reviewing, record = context.reviewing, state["llm_test"]
    assert reviewing and record
    testing, blends = state["phase"] == "backtest", partial(blends_of, state, context)
    if testing and record["stopped"]:
        return {"reviews": []}
    if testing:
        tasks = [case.task for case in _cases(state, context)[reviewing.learning :]]
    else:
        units = reviewing.units(context.targets.windows)
        totals = iter(blends([unit.window for unit in units if unit.is_total]))
        own = [next(totals) if unit.is_total else forecast_from(state["blends"][unit.places[0]]) for unit in units]
        tasks = [reviewing.learner.anchored(unit.window, blend) for unit, blend in zip(units, own, strict=True)]
    try:
        replies, searches = reviewing.review(tasks, state["lessons"], _tried(state, context), blends)
    except LLMStopped as error:
        return {"reviews": [], "llm_test": {**record, "stopped": str(error)}}
    reviews, searches = list(map(forecast_data, replies)), state["searches"] + searches
    if testing:
        return {"searches": searches, "tested": reviews}
    unreadable = record["unreadable_later"] + sum(bool(reply.fallback) for reply in replies)
    return {"searches": searches, "reviews": reviews, "llm_test": {**record, "unreadable_later": unreadable}}


def evidence(state: HybridState, context: HybridContext) -> HybridState:
    """In the backtest it weighs each cause by its record. Afterwards it scales the edits by those weights."""
    reviewing, record = context.reviewing, state["llm_test"]
    assert reviewing and record
    if state["phase"] == "backtest":
        return {"llm_test": {**record, **_weighed(_tried(state, context))}} if state["tested"] else {}  # type: ignore[typeddict-item]
    windows, trust = context.targets.windows, Trust(**record["trust"] or {})
    units, edits, fates = reviewing.units(windows), [], []
    for unit, reply in zip(units, map(forecast_from, state["reviews"]), strict=False):
        fates += proposed(unit, reply, trust)
        for place, own in accepted(unit, reply, trust, windows).items():
            edits.append({"window": place, "edits": list(map(applied_data, own))})
    unreviewed = record["unreviewed"] + len(windows) - sum(len(unit.places) for unit in units)
    return {"accepted": edits, "proposed": fates, "llm_test": {**record, "unreviewed": unreviewed}}


def _cases(state: HybridState, context: HybridContext) -> list[Any]:
    assert context.reviewing
    return context.reviewing.cases(list(map(forecast_from, state["anchors"])))


def _tried(state: HybridState, context: HybridContext) -> list[Attempt]:
    """The reviews of past windows by a prompt that had not learned from them, oldest first."""
    assert context.reviewing
    cases, learning = _cases(state, context), context.reviewing.learning
    search = state["searches"][0] if learning else None
    made = (
        {tried["case"]: tried["forecast"] for tried in search["attempts"] if tried["lessons"] == search["start"]}
        if search
        else {}
    )
    made |= dict(enumerate(state["tested"], start=learning))
    return [Attempt(cases[number], forecast_from(made[number])) for number in sorted(made) if number < len(cases)]


def _weighed(attempts: Sequence[Attempt]) -> dict[str, Any]:
    windows = []
    for attempt in attempts:
        task, unit = attempt.case.task, error_unit(attempt.case.task.window)
        edits = [
            TriedEdit(applied.edit.cause, applied.steps, applied.changes / unit)
            for applied in edits_of(task, attempt.forecast)
        ]
        windows.append(TriedWindow((attempt.case.past.truth - task.default) / unit, edits))
    unreadable = sum(bool(attempt.fault) for attempt in attempts)
    trust = weigh(windows) if is_readable(unreadable, len(attempts)) else Trust({}, 0.0)
    before, after = (np.array([window.error(how) for window in windows]) for how in (None, Trust({}, 1.0)))
    found = compare(before, after, overlap=1)
    change, interval = found.change if found.before else 0.0, list(found.bounds) if found.interval else None
    test = ReviewTest(found.cases, change, interval, before.tolist(), after.tolist())
    results = [(edit.cause, window.helped(edit)) for window in windows for edit in window.edits]
    causes = [
        CauseRecord(cause, sum(own == cause for own, _ in results), results.count((cause, True)), trust.of(cause))
        for cause in sorted({cause for cause, _ in results})
    ]
    weighed = {"trust": asdict(trust), "test": asdict(test), "causes": list(map(asdict, causes))}
    return weighed | {"unreadable_in_test": unreadable}
