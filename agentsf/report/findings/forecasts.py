"""Words for what was found about a forecast and its tools."""

from collections.abc import Iterator

from agentsf.combine.shares import TOGETHER
from agentsf.core.findings import (
    Backtest,
    Columns,
    DroppedTools,
    Fallback,
    LimitApplied,
    MedianRows,
    ModelUsed,
    NoBacktest,
    Remark,
    Repairs,
    SlightOutliers,
    ToolChoice,
    Weights,
)
from agentsf.core.wording import listing
from agentsf.report.findings.words import words


@words.register
def _remark(remark: Remark) -> Iterator[str]:
    yield remark.text


@words.register
def _repairs(found: Repairs) -> Iterator[str]:
    yield from found.repairs


@words.register
def _model(_: ModelUsed) -> Iterator[str]:
    yield from ()


@words.register
def _backtest(test: Backtest) -> Iterator[str]:
    yield f"On {test.windows:,} past windows {backtest_result(test)}."


def backtest_result(test: Backtest) -> str:
    ratio = test.error / test.seasonal_naive_error
    return (
        f"the error was {abs(1 - ratio):.0%} {'lower' if ratio < 1 else 'higher'} than seasonal naive's, "
        f"and the 80% interval held {test.coverage:.0%} of the values"
    )


@words.register
def _no_backtest(found: NoBacktest) -> Iterator[str]:
    why = {"history": "Too little history for a backtest", "change": "Too little change to backtest"}[found.too_little]
    yield f"{why}, so the tools' weights and the intervals are untested."


@words.register
def _weights(weights: Weights) -> Iterator[str]:
    yield f"Weights: {', '.join(f'{tool} {weight:.0%}' for tool, weight in weights.average.items())}."
    if weights.average.get(TOGETHER):
        yield f"In {TOGETHER}, series that end on one date were forecast side by side, and drew on one another."


@words.register
def _tool_choice(choice: ToolChoice) -> Iterator[str]:
    if choice.failure == "too little history":
        yield "Too little history for the LLM to choose tools, so the default ones were used."
    elif choice.failure:
        yield f"The LLM did not choose tools, so the default ones were used. {choice.error}"
    elif choice.tools:
        yield f"The LLM chose to add {listing(choice.tools)}, weighed on later windows."
    else:
        yield "The LLM added no tool."


@words.register
def _dropped_tools(found: DroppedTools) -> Iterator[str]:
    for tool, why in found.unfit.items():
        yield f"{tool} was left out: {why}"
    for (tool, why), series in found.series_by_fault.items():
        yield f"{tool} dropped out for {listing(series)} ({why})."


@words.register
def _columns(columns: Columns) -> Iterator[str]:
    if used := [name for name, was_read in columns.used.items() if was_read]:
        yield f"Columns used: {listing(used, 12)}."
    if unused := [name for name, was_read in columns.used.items() if not was_read]:
        why = {"": "", "all": ", being constant", "known": ", being constant or not known in advance"}[columns.reads]
        yield f"Columns not used{why}: {listing(unused, 12)}."
    if columns.known_did_harm:
        yield "The columns known in advance raised the error on past windows, so they were left out."


@words.register
def _fallback(fallback: Fallback) -> Iterator[str]:
    yield f"Simpler forecast for {listing(fallback.series)}: {fallback.why}."


@words.register
def _slight_outliers(found: SlightOutliers) -> Iterator[str]:
    yield f"Set aside as outliers, which hardly changed the forecast: {listing(found.values)}."


@words.register
def _median_rows(_: MedianRows) -> Iterator[str]:
    yield "The rows are medians, which do not add up to a total. Totals and edits' effects are those of the means."


@words.register
def _limit(found: LimitApplied) -> Iterator[str]:
    what, option = {
        "never negative": ("Never negative, so kept at 0 or above", "--floor"),
        "running total": ("It has never fallen, so kept from falling", "--floor"),
        "percentage": ("A percentage, so kept at 100 or below", "--ceiling"),
    }[found.limit]
    yield f"{what}: {listing(found.series)}. {option} none lifts that."
