"""Words for what an evaluation found."""

from collections.abc import Iterator

from agentsf.agents.review.findings import Untested
from agentsf.core.wording import counted, dollars
from agentsf.evals.findings import (
    BestByMetric,
    BestMethod,
    FellBack,
    Lead,
    LLMBill,
    LLMMethodGap,
    LLMValue,
    MethodFailed,
    OwnBacktest,
)
from agentsf.report.findings.forecasts import backtest_result
from agentsf.report.findings.words import allowance, interval_of, words

_UNTESTED: dict[Untested, str] = {
    "stopped": "a cap or an outage stopped it",
    "history": "its review needs dates and more history",
    "unreadable": "its replies could not be read",
}


@words.register
def _best_method(best: BestMethod) -> Iterator[str]:
    if not best.method:
        yield f"On {best.dataset}, no method could be scored."
    elif not best.rivals:
        yield f"On {best.dataset}, only {best.method} was scored, so nothing was compared."
    elif best.method == "naive":
        yield f"On {best.dataset}, no method beat naive, which repeats the last value."
    else:
        skill = f", {best.skill:.0%} less than naive" if best.skill >= 0.005 and not best.has_versus else ""
        yield f"On {best.dataset}, {best.method} had the lowest error{skill}."


@words.register
def _lead(lead: Lead) -> Iterator[str]:
    windows = counted(lead.windows, "window")
    if lead.is_clear:
        yield f"Over {windows}, {lead.method} beat every rival by more than chance would explain."
    else:
        yield f"Over {windows}, chance could explain its lead over {' and '.join(lead.close)}, so no winner is named."


@words.register
def _best_by_metric(best: BestByMetric) -> Iterator[str]:
    yield f"By {best.metric}, which does not rank the methods, {best.method} did better: {-best.change:.1%} less loss."


@words.register
def _own_backtest(test: OwnBacktest) -> Iterator[str]:
    yield f"In its own test, on {test.windows:,} windows before those that were scored, {backtest_result(test)}."


@words.register
def _llm_value(value: LLMValue) -> Iterator[str]:
    if value.untested:
        tested = "fully tested" if value.change else "tested"
        yield f"The LLM was not {tested} in {value.method}, as {_UNTESTED[value.untested]}."
    if value.change or not value.untested:
        yield from _llm_change(value)


def _llm_change(value: LLMValue) -> Iterator[str]:
    if value.change is None:
        yield f"{value.method} could not be compared with itself without the LLM, so the LLM's value was not measured."
    elif not value.change:
        yield f"The LLM did not help: {value.method} had the same error with it as without it."
    else:
        line = f"With the LLM, {value.method} had {_against(value.change)} without it"
        if value.interval is None:
            yield f"{line}, on too few windows to rule out chance."
            return
        yield f"{line}{interval_of(value.interval, ', so the LLM helped', ', so the LLM did harm')}."


@words.register
def _llm_method_gap(gap: LLMMethodGap) -> Iterator[str]:
    yield (
        f"{gap.method} had {_against(gap.change)} {gap.rival}, the best method without an LLM. It cannot run without "
        "one, so this compares two methods, and does not measure what the LLM adds."
    )


@words.register
def _llm_bill(bill: LLMBill) -> Iterator[str]:
    model = bill.llm + (", a small stand-in" if bill.stand_in else "")
    cached = f" ({bill.cached_calls:,} more came from the cache)" if bill.cached_calls else ""
    cost = "have no known price" if bill.cost_usd is None else f"cost {dollars(bill.cost_usd - bill.lost_cost_usd)}"
    calls = bill.calls - bill.lost_calls
    yield f"{bill.method} ran with {model}. Its {calls:,} LLM calls {cost}{cached}{allowance(bill.lost_cost_usd)}."


@words.register
def _fell_back(found: FellBack) -> Iterator[str]:
    yield f"{found.method} fell back to a simpler forecast in {found.fallbacks:,} of {found.windows:,} windows."


@words.register
def _method_failed(failure: MethodFailed) -> Iterator[str]:
    yield f"{failure.method} {'stopped early' if failure.windows else 'failed'}: {failure.error}"


def _against(change: float) -> str:
    if abs(change) < 0.005:
        return "about the same error as" if change else "the same error as"
    return f"{abs(change):.0%} {'less' if change < 0 else 'more'} error than"
