"""The papers' own figures, to set beside a run's. They are data, in `quoted.toml`."""

import logging
import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agentsf.engine.entries import Entry
from agentsf.evals.evaluation import Evaluation
from agentsf.evals.protocols.plan import Plan
from agentsf.report.table import TextTable

log = logging.getLogger(__name__)

_ANY_DATASET = "*"


@dataclass(frozen=True, kw_only=True)
class Quote:
    what: str
    source: str
    protocol: str
    columns: Sequence[str]
    figures: Mapping[str, Mapping[str, Sequence[float]]]  # by dataset, then by row
    note: str
    notes: Mapping[str, str] = field(default_factory=dict)  # by dataset
    needs: str = "naive"
    only_run: bool = False
    another_protocol: bool = False
    decimals: int = 3


def quotes() -> list[Quote]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return [Quote(**table) for table in tomllib.loads(text)["table"]]


def quoted_tables(evaluation: Evaluation) -> list[TextTable]:
    entries, known = [job.entry for job, _ in evaluation.results], quotes()
    tables: list[TextTable] = []
    for plan in evaluation.plans:
        own = [table for quote in known if (table := _table(quote, plan.panel.name, plan, entries))]
        if not own:
            log.warning("The papers give no figures for %s under the %s protocol.", plan.panel.name, plan.protocol)
        general = [table for quote in known if own and (table := _table(quote, _ANY_DATASET, plan, entries))]
        tables += [table for table in (*own, *general) if table not in tables]
    return tables


def _table(quote: Quote, dataset: str, plan: Plan, entries: Sequence[Entry]) -> TextTable | None:
    if quote.protocol != plan.protocol or all(entry.name != quote.needs for entry in entries):
        return None
    labels = {entry.label for entry in entries}
    rows = [
        [f"{name} [quoted]", *("-" if math.isnan(value) else f"{value:.{quote.decimals}f}" for value in values)]
        for name, values in quote.figures.get(dataset, {}).items()
        if name in labels or not quote.only_run
    ]
    if not rows:
        return None
    departures = [] if quote.another_protocol else _departures(plan, entries)
    title = f"{'All datasets' if dataset == _ANY_DATASET else dataset}: {quote.what}, quoted from {quote.source}"
    notes = ["Not measured here.", quote.note, quote.notes.get(dataset, "")]
    if departures:
        notes.append(f"This run departs from the paper's protocol by {' and '.join(departures)}.")
    mark = " (another protocol)" if quote.another_protocol or departures else ""
    return TextTable(title + mark, ["method", *quote.columns], rows, [" ".join(filter(None, notes))], dataset)


def _departures(plan: Plan, entries: Sequence[Entry]) -> list[str]:
    used = {
        "--step": plan.step != 1,
        "--max-windows": any(entry.settings.evaluation.max_windows for entry in entries),
        "--train-fraction": any(entry.settings.neural.train_fraction < 1 for entry in entries),
        "--max-steps": any(entry.settings.neural.max_steps for entry in entries),
    }
    return [flag for flag, given in used.items() if given]
