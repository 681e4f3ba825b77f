"""Chooses the findings that head a run's page: a headline, and the sentences that back it."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from agentsf.agents.review.findings import ReviewRecord
from agentsf.core.findings import (
    Backtest,
    Fallback,
    Finding,
    HeldOutTest,
    LimitApplied,
    MedianRows,
    NoBacktest,
    ToolChoice,
    Weights,
    of_type,
)
from agentsf.core.wording import amount, listing
from agentsf.data.iso import iso_times
from agentsf.engine.panel_forecast import PanelForecast
from agentsf.evals.evaluation import Evaluation
from agentsf.events.listing.findings import KindsTest
from agentsf.report.findings import lines_of, message_of
from agentsf.report.findings.totals import total_text
from agentsf.scoring.findings import Changes
from agentsf.scoring.score import ScoredForecast
from agentsf.totals.findings import Totals
from agentsf.totals.reconciliation import Reconciliation

_LEADING = (Totals, MedianRows, Changes, Backtest, NoBacktest, ReviewRecord, Fallback)
_INNER = (Totals, Weights, ToolChoice)


@dataclass(frozen=True)
class Verdict:
    """The top of a report, or of a run's overview."""

    headline: str
    lines: list[str]
    kinds: list[str]  # of the findings that it tells, which the rest of the page need not repeat


def verdict_of(headline: Finding | str, findings: Sequence[Finding]) -> Verdict:
    lines, kinds = list(filter(None, map(message_of, findings))), [finding.kind for finding in findings]
    if isinstance(headline, str):
        return Verdict(headline, lines, kinds)
    return Verdict(message_of(headline), lines, [headline.kind, *kinds])


def evaluation_verdicts(evaluation: Evaluation) -> list[Verdict]:
    """One for each dataset. Where there are several, each headline must name its own."""
    alone = len(evaluation.comparisons) == 1
    return [
        verdict_of(others[0], [best, *others[1:]]) if alone and best.has_versus else verdict_of(best, others)
        for best, others in evaluation.comparisons.values()
    ]


def prompt_verdict(findings: Sequence[Finding]) -> Verdict:
    test = [*of_type(findings, KindsTest), *of_type(findings, HeldOutTest)][0]
    return verdict_of(test, [finding for finding in findings if finding is not test])


def forecast_verdict(result: PanelForecast) -> Verdict:
    panel, count, times = result.panel, len(result.windows), result.steps["ds"]
    start, end = (text.replace("T", " ") for text in iso_times(pd.Index([times.min(), times.max()])))
    target = listing(targets) if len(targets := panel.columns.get("target", ())) > 1 else panel.target
    what = f"{target} in {count:,} series" if count > 1 else target
    step = "" if isinstance(result.windows[0].times, pd.DatetimeIndex) else "step "
    period = f"from {step}{start} to {end}" if start != end else f"at {step}{start}"
    leading = [finding for kind in _LEADING for finding in result.findings if isinstance(finding, kind)]
    [totals] = of_type(leading, Totals)
    headline = f"Forecast of {what} {period}, by {result.entry.label}."
    first, settings = [*totals.groups, *totals.totals][0], result.entry.settings
    # Only the user knows whether rows add up, as sales do and temperatures do not. An average suits both.
    if totals.groups or (count == 1 and (settings.output.sum_over or settings.reading.aggregate == "sum")):
        headline = f"Expected total of {what} {period}, with its {totals.level:g}% range: {total_text(first)}."
    elif count == 1:
        mean, low, high = (amount(total / result.windows[0].horizon) for total in (first.total, first.low, first.high))
        headline = f"Expected average of {what} {period}, with its {totals.level:g}% range: {mean} ({low} to {high})."
    verdict = verdict_of(headline, leading)
    verdict.lines.extend(_untested(leading))
    return verdict


def score_verdict(scored: ScoredForecast) -> Verdict:
    result, *lines = lines_of(scored.findings)
    which = f"This scores the forecast of {scored.stored.dataset['name']} in run {scored.stored.run.id}."
    return Verdict(result, [*lines, which], [finding.kind for finding in scored.findings])


def short_verdict(result: PanelForecast) -> list[str]:
    """For a terminal, where the totals have a table. How the method works inside is left to the viewer."""
    told = [finding for finding in result.findings if not (isinstance(finding, _INNER) or _is_plain(finding))]
    told.sort(key=lambda finding: isinstance(finding, Backtest | NoBacktest))
    return [*lines_of(told), *_untested(told)]


def _is_plain(finding: Finding) -> bool:
    """Whether it says only what anyone would take for granted."""
    if isinstance(finding, Reconciliation):
        return not finding.used
    return isinstance(finding, LimitApplied) and finding.limit == "never negative"


def _untested(findings: Sequence[Finding]) -> list[str]:
    tested = any(isinstance(finding, Backtest | NoBacktest) for finding in findings)
    return [] if tested else ["This run did not test the method on past data. agentsf evaluate does that."]
