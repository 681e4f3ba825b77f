"""What an evaluation found about its methods, and about their LLMs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import pandas as pd

from agentsf.agents.review.findings import Untested
from agentsf.backtest.compare import compare
from agentsf.core.findings import Backtest, Finding
from agentsf.evals.scoring import Result, fold_losses, own_column
from agentsf.evals.versus import versus
from agentsf.graphs.methods import spec_of


@dataclass(frozen=True)
class BestMethod(Finding):
    """The method with the lowest error on a dataset. `method` is None if none could be scored."""

    kind = "best_method"
    dataset: str
    method: str | None = None
    skill: float = math.nan  # against naive
    rivals: int = 0
    has_versus: bool = False  # whether a `Versus` measures it against something that a user would have


@dataclass(frozen=True)
class Lead(Finding):
    """Whether the best method's lead is more than chance would explain."""

    kind = "lead"
    method: str
    windows: int
    is_clear: bool
    close: Sequence[str]  # the rivals that it may not be better than


@dataclass(frozen=True)
class BestByMetric(Finding):
    """The user's own metric prefers another method than the error that ranks them does."""

    kind = "best_by_metric"
    metric: str
    method: str
    change: float  # from the loss of the method that ranks first


@dataclass(frozen=True)
class OwnBacktest(Backtest):
    """A test that a method made of itself, on other windows than those that were scored."""


@dataclass(frozen=True)
class LLMValue(Finding):
    """The change in one method's error when it is given the LLM, on the same windows. None if it is not known."""

    kind = "llm_value"
    method: str
    change: float | None = None  # -0.2 is a fifth lower
    interval: tuple[float, float] | None = None  # 95%
    untested: Untested | None = None  # why the LLM had no full chance to help, if it had none


@dataclass(frozen=True)
class LLMMethodGap(Finding):
    """A method that cannot run without an LLM, beside the best that has none. It is no measure of the LLM."""

    kind = "llm_method_gap"
    method: str
    rival: str
    change: float


@dataclass(frozen=True)
class LLMBill(Finding):
    """What a method's LLM calls took."""

    kind = "llm_bill"
    method: str
    llm: str
    stand_in: bool
    calls: int
    cached_calls: int
    cost_usd: float | None
    lost_calls: int = 0  # of those calls
    lost_cost_usd: float = 0.0  # the part of the cost that is allowed for them


@dataclass(frozen=True)
class FellBack(Finding):
    """How often a method's forecast was replaced by a simpler one."""

    kind = "fell_back"
    method: str
    fallbacks: int
    windows: int


@dataclass(frozen=True)
class MethodFailed(Finding):
    """A method that failed or met a cap, after finishing `windows` windows."""

    kind = "method_failed"
    method: str
    windows: int
    error: str


def llm_value(name: str, with_llm: Result, without: Result) -> LLMValue:
    """The two jobs differ only in the LLM, and in their labels."""
    job = with_llm[0]
    by_fold = fold_losses(job.plan, [with_llm, without], job.horizons)
    if by_fold.shape[1] < 2 or by_fold.empty:
        return LLMValue(name)
    own, plain = by_fold.to_numpy().T
    if (own == plain).all():
        return LLMValue(name, 0.0)
    if not plain.any():
        return LLMValue(name)
    found = compare(plain, own, overlap=job.plan.overlap(job.horizons))
    return LLMValue(name, found.change, found.interval)


def comparison(dataset: str, summary: pd.DataFrame, results: Sequence[Result]) -> tuple[BestMethod, list[Finding]]:
    """The best method, and what a reader should know beside it. `summary` and `results` are of one dataset."""
    rows = [SimpleNamespace(**row) for row in summary.to_dict("records")]
    # Where the best has no error at all, gaps are undefined, and MSE gives the order.
    scored = (row for row in rows if row.windows and pd.notna(row.mse))
    ranked = sorted(scored, key=lambda row: (0.0 if pd.isna(row.gap) else row.gap, row.mse))
    failures = [MethodFailed(row.label, int(row.windows), row.error) for row in rows if row.error]
    if not ranked:
        return BestMethod(dataset), [*failures]
    best, *rivals = ranked
    close = [row.label for row in rivals if not row.gap_lo > 0]
    lead = [Lead(best.label, int(best.windows), best.winner is True, close)] if rivals else []
    fell_back = [FellBack(row.label, int(row.fallbacks), int(row.windows)) for row in ranked if row.fallbacks]
    beside = versus(results, [row.label for row in ranked])
    others = [
        *beside,
        *lead,
        *_by_metric(ranked, own_column(results[0][0])),
        *_about_llms(ranked, results),
        *fell_back,
        *failures,
    ]
    return BestMethod(dataset, best.label, best.skill, len(rivals), any(v.method == best.label for v in beside)), others


def _by_metric(ranked: Sequence[Any], metric: str | None) -> Iterator[Finding]:
    losses = {row.label: getattr(row, metric) for row in ranked} if metric else {}
    first = losses.get(ranked[0].label, math.nan)
    if metric and (better := {label: loss for label, loss in losses.items() if loss < first}):
        best = min(better, key=better.__getitem__)
        yield BestByMetric(metric, best, better[best] / first - 1)


def _about_llms(ranked: Sequence[Any], results: Sequence[Result]) -> Iterator[Finding]:
    plain = next((row for row in ranked if not row.llm), None)
    for row in filter(lambda row: row.llm, ranked):
        own = [(job, outcome) for job, outcome in results if job.entry.label == row.label]
        if spec_of(own[0][0].entry.method).llm != "always":
            yield from (outcome.llm_value or LLMValue(row.label) for _, outcome in own)
        elif row.fallbacks == row.windows and row.calls + row.cached_calls:
            yield LLMValue(row.label, untested="unreadable")
        elif plain and pd.notna(row.gap) and pd.notna(plain.gap):
            yield LLMMethodGap(row.label, plain.label, (1 + row.gap) / (1 + plain.gap) - 1)
        cost = None if pd.isna(row.cost_usd) else row.cost_usd
        yield LLMBill(
            row.label, row.llm, row.stand_in, row.calls, row.cached_calls, cost, row.lost_calls, row.lost_cost_usd
        )
