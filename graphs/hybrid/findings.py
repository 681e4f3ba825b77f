"""What the hybrid's states show about its tools."""

from dataclasses import replace
from typing import Any

from agentsf.agents.review.findings import CauseRecord, ProposedEdit, ProposedEdits, ReviewRecord, ReviewTest
from agentsf.classical.naive import last_season
from agentsf.combine.findings import backtest_finding
from agentsf.combine.shares import ALONE, MAIN
from agentsf.core.findings import Columns, DroppedTools, Finding, ToolChoice, Weights
from agentsf.graphs.hybrid.context import HybridContext
from agentsf.graphs.hybrid.llm import is_trusted
from agentsf.graphs.hybrid.state import HybridState


def fit_findings(context: HybridContext, state: HybridState) -> list[Finding]:
    """Those of `batch_findings` are merged into them."""
    return [
        backtest_finding(context.backtest.record(state), last_season),
        Weights([]),
        *([ToolChoice(**state["choice"], weighed=False)] if state["choice"] else []),
        DroppedTools(context.toolbox.unfit, []),
        Columns({}),
    ]


def batch_findings(context: HybridContext, state: HybridState) -> list[Finding]:
    """Of the forecasts that a run has just made."""
    weighed, choice = {tool for weights in state["weights"] for tool in weights if weights[tool]}, state["choice"]
    label = context.toolbox.label
    failures = [
        (label(tool), answer["fallback"], state["windows"][answer["window"]]["series"])
        for tool, answers in state["tools"]["answers"].items()
        for answer in answers
        if answer["fallback"]
    ]
    return [
        Weights([{label(tool): weight for tool, weight in weights.items()} for weights in state["weights"]]),
        *([ToolChoice(**choice, weighed=not weighed.isdisjoint(choice["tools"]))] if choice else []),
        DroppedTools({}, failures),
        _columns(context, state, weighed),
        ProposedEdits.of([ProposedEdit(**edit) for edit in state.get("proposed") or ()]),
    ]


def review_findings(context: HybridContext, state: HybridState, edited: int) -> list[Finding]:
    """`edited` counts the forecasts that the review has changed."""
    record = state["llm_test"]
    if not (context.reviewing and record):
        return [ReviewRecord()] if context.reviewing else []
    fields: dict[str, Any] = {name: value for name, value in record.items() if name != "trust"}
    fields |= {
        "test": record["test"] and ReviewTest(**record["test"]),
        "causes": [CauseRecord(**c) for c in record["causes"]],
    }
    found = ReviewRecord(**fields, trusted=is_trusted(record), edited=edited)
    search = replace(context.reviewing.learner.finding(state["searches"]), in_use=found.trusted)
    return [search, found] if found.test else [found]


def edited_count(state: HybridState) -> int:
    edits = (
        [applied for applied in forecast["edits"] if applied["basis"] == "review"] for forecast in state["forecasts"]
    )
    return sum(any(applied["changes"].any() for applied in own) for own in edits)


def _columns(context: HybridContext, state: HybridState, weighed: set[str]) -> Columns:
    targets = context.batch(state)
    read = {name for tool in weighed for name in state["columns_read"].get(tool, ())}
    for window, adjusted in zip(targets.windows, targets.adjusted, strict=True):
        read |= window.known.keys() - adjusted.window.known.keys()  # now events
    used = {name: name in read for window in targets.windows for name in (*window.known, *window.past)}
    return Columns(used, known_did_harm=ALONE in weighed and MAIN not in weighed)
