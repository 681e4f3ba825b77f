"""What a run found, in plain words. A verdict is a headline and the sentences that back it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import pandas as pd

from agentsf.core.wording import counted, dollars, listing, spent
from agentsf.data.iso import iso_times
from agentsf.engine.forecasting import PanelForecast
from agentsf.evals.evaluation import Evaluation


@dataclass(frozen=True)
class Verdict:
    headline: str
    lines: list[str] = field(default_factory=list)


def evaluation_verdicts(evaluation: Evaluation) -> list[Verdict]:
    """One for each dataset."""
    by_dataset: dict[str, list[Any]] = {}
    for values in evaluation.summary.to_numpy(object):
        row = SimpleNamespace(**dict(zip(evaluation.summary, values, strict=True)))
        by_dataset.setdefault(row.dataset, []).append(row)
    return [_dataset_verdict(dataset, rows) for dataset, rows in by_dataset.items()]


def outlook_verdict(result: PanelForecast) -> Verdict:
    panel, count = result.panel, len(result.windows)
    times = result.frame["ds"]
    start, end = (text.replace("T", " ") for text in iso_times(pd.Index([times.min(), times.max()])))
    what = f"{panel.target} in {count:,} series" if count > 1 else panel.target
    step = "" if isinstance(result.windows[0].times, pd.DatetimeIndex) else "step "
    period = f"from {step}{start} to {end}" if start != end else f"at {step}{start}"
    headline = f"Forecast of {what} {period}, by {result.entry.label}."
    details = result.findings.details
    lines = _total_lines(details.get("totals", []))
    if "backtest" in details:
        lines.append(result.findings.lines[0])
    else:
        lines.append("This run did not test the method on past data. agentsf evaluate does that.")
    lines += _event_lines(details.get("events", []))
    if "gate" in details:
        lines.append(_gate_line(details["gate"]))
    if simpler := sum(bool(forecast.fallback) for forecast in result.forecasts):
        lines.append(f"{simpler:,} of {count:,} series got a simpler forecast.")
    return Verdict(headline, lines)


def _total_lines(totals: Sequence[Mapping[str, Any]]) -> list[str]:
    """They come with the largest change first."""
    if not totals or not (totals[0]["year_before"] or 0) > 0:
        return []
    name, change = totals[0]["series"], totals[0]["total"] / totals[0]["year_before"] - 1
    against = "level with" if abs(change) < 0.005 else f"{abs(change):.0%} {'above' if change > 0 else 'below'}"
    subject = f"The largest change by amount is in {name}, which" if len(totals) > 1 else "It"
    return [f"{subject} is expected to be {against} the same period a year before."]


def _event_lines(events: Sequence[Mapping[str, Any]]) -> list[str]:
    ahead = [event for event in events if event["dates"] or event["basis"] == "undated"]
    added = [f"{event['note']} ({event['effect']})" for event in ahead if event["effect"]]
    idle = dict.fromkeys(event["note"] for event in ahead if not event["effect"])
    pairs = (("The forecast allows for", added), ("No effect was added for", idle))
    return [f"{lead}: {listing(names)}." for lead, names in pairs if names]


def _gate_line(gate: Mapping[str, Any] | None) -> str:
    if gate is None:
        return "The LLM could not be tested, so it was not used."
    cost = spent(gate["cost_usd"])
    if gate["weight"]:
        return f"The LLM lowered the error on past windows by {-gate['change']:.0%}, {cost}, so it was used."
    return f"The LLM was tested on past windows, {cost}. It did not help, and was not used."


def _dataset_verdict(dataset: str, rows: list[Any]) -> Verdict:
    # Where the best has no error at all, gaps are undefined, and MSE gives the order.
    ranked = sorted((row for row in rows if row.windows and pd.notna(row.mse)), key=lambda r: (_or_zero(r.gap), r.mse))
    faults = [f"{row.label} {'stopped early' if row.windows else 'failed'}: {row.error}" for row in rows if row.error]
    if not ranked:
        return Verdict(f"On {dataset}, no method could be scored.", faults)
    best, *rivals = ranked
    if not rivals:
        return Verdict(f"On {dataset}, only {best.label} was scored, so nothing was compared.", faults)
    if best.label == "naive":
        headline = f"On {dataset}, no method beat naive, which repeats the last value."
    else:
        skill = f", {best.skill:.0%} less than naive" if best.skill >= 0.005 else ""
        headline = f"On {dataset}, {best.label} had the lowest error{skill}."
    return Verdict(headline, [_certainty(best, rivals), *_llm_lines(ranked), *_fallback_lines(ranked), *faults])


def _certainty(best: Any, rivals: list[Any]) -> str:
    windows = counted(best.windows, "window")
    if best.winner is True:
        return f"Over {windows}, {best.label} beat every rival by more than chance would explain."
    close = " and ".join(row.label for row in rivals if not row.gap_lo > 0)
    return f"Over {windows}, chance could explain its lead over {close}, so no winner is named."


def _llm_lines(ranked: list[Any]) -> list[str]:
    plain = next((row for row in ranked if not row.llm), None)
    lines = []
    for row in ranked:
        if row.llm and plain and pd.notna(row.gap) and pd.notna(plain.gap):
            change = (1 + row.gap) / (1 + plain.gap) - 1
            error = f"{abs(change):.0%} {'less' if change < 0 else 'more'} error than"
            error = "the same error as" if abs(change) < 0.005 else error
            model = row.llm + (", a small stand-in" if row.stand_in else "")
            cached = f" ({row.cached_calls:,} more came from the cache)" if row.cached_calls else ""
            cost = "have no known price" if pd.isna(row.cost_usd) else f"cost {dollars(row.cost_usd)}"
            lines.append(
                f"{row.label} (with {model}) had {error} {plain.label}, the best method without an LLM. "
                f"Its {row.calls:,} LLM calls {cost}{cached}."
            )
    return lines


def _fallback_lines(ranked: list[Any]) -> list[str]:
    return [
        f"{row.label} fell back to a simpler forecast in {row.fallbacks:,} of {row.windows:,} windows."
        for row in ranked
        if row.fallbacks
    ]


def _or_zero(value: float) -> float:
    return 0.0 if pd.isna(value) else value
