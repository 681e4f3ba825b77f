"""A command's result as plain data: what `--json` prints, a frame's `attrs` holds and an exported graph replies."""

from collections.abc import Sequence
from typing import Any

import orjson
import pandas as pd

from agentsf.core.attention import attention_lines
from agentsf.core.findings import Finding, Repairs
from agentsf.core.storage import to_json
from agentsf.data.iso import iso_times
from agentsf.engine.entries import Entry
from agentsf.engine.panel_forecast import PanelForecast
from agentsf.evals.evaluation import Evaluation
from agentsf.report.findings import described, lines_of
from agentsf.scoring.nights import ScoredNights
from agentsf.scoring.score import ScoredForecast

Result = dict[str, Any]  # `findings` and `messages`; a command adds `run`


def method_result(dataset: str, entry: Entry, findings: Sequence[Finding], repairs: Sequence[str] = ()) -> Result:
    found = described([Repairs(repairs)], dataset=dataset) + _of_method(dataset, entry, findings)
    return {"findings": plain(found), "messages": [*repairs, *lines_of(findings)]}


def forecast_result(forecast: PanelForecast, cost_usd: float | None) -> Result:
    result = method_result(forecast.panel.name, forecast.entry, forecast.findings, forecast.panel.repairs)
    return {
        "findings": result["findings"],
        "attention": [{"series": a.series, "kind": a.kind, "message": a.message} for a in forecast.attention],
        "llm": {"used": forecast.llm_changed_numbers, "cost_usd": cost_usd} if forecast.entry.llm else None,
        "messages": [*attention_lines(forecast.attention), *result["messages"]],
    }


def score_result(scored: ScoredForecast | ScoredNights) -> Result:
    findings = [Repairs(scored.repairs), *scored.findings]
    figures = {
        name: getattr(scored.score, name) for name in ("mae", "bias", "coverage", "wape", "rows", "forecast_run")
    }
    found = described(findings, dataset=scored.stored.dataset["name"])
    attention = [{"series": a.series, "date": a.date, "kind": a.kind, "message": a.message} for a in scored.attention]
    messages = [*attention_lines(scored.attention), *lines_of(findings)]
    return {**figures, "findings": plain(found), "attention": attention, "messages": messages}


def evaluation_result(evaluation: Evaluation) -> Result:
    found: list[dict[str, Any]] = []
    repairs: list[str] = []
    for panel in (plan.panel for plan in evaluation.plans):
        best, others = evaluation.comparisons[panel.name]
        found += described([Repairs(panel.repairs), best, *others], dataset=panel.name)
        repairs += panel.repairs
    for job, outcome in evaluation.results:
        found += _of_method(job.plan.panel.name, job.entry, outcome.findings)
    return {"findings": plain(found), "messages": [*repairs, *evaluation_lines(evaluation)]}


def evaluation_lines(evaluation: Evaluation) -> list[str]:
    """What each method found, under its name, and then how the methods compare."""
    lines = []
    for job, outcome in evaluation.results:
        if own := lines_of(outcome.findings):
            lines.append("\n  ".join([f"{job.entry.label} on {job.plan.panel.name}:", *own]))
    return lines + [line for best, others in evaluation.comparisons.values() for line in lines_of([best, *others])]


def rows_of(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Dates become ISO text."""
    columns = [_cells(column) for _, column in frame.items()]
    names = list(frame)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _cells(column: pd.Series) -> list[Any]:
    if column.dtype.kind == "M":
        return iso_times(column)
    return column.tolist() if column.dtype.kind == "f" else column.astype(object).where(column.notna(), None).tolist()


def plain(value: Any) -> Any:
    """Only dicts, lists, text, numbers and None."""
    return orjson.loads(to_json(value))


def as_attrs(result: Result) -> dict[Any, Any]:
    return {key: _SharedItems(value) if isinstance(value, list) else value for key, value in result.items()}


class _SharedItems(list[Any]):
    """A list whose copies share its items. pandas deep-copies `attrs` in every operation, however long they are."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "_SharedItems":
        return _SharedItems(self)

    def __reduce__(self) -> tuple[Any, ...]:  # a pickled frame opens without agentsf
        return list, (list(self),)


def _of_method(dataset: str, entry: Entry, findings: Sequence[Finding]) -> list[dict[str, Any]]:
    return described(findings, dataset=dataset, method=entry.label, seed=entry.seed)
