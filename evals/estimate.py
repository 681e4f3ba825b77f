"""What a run will ask of its LLMs, before it starts."""

import logging
from collections.abc import Sequence

import pandas as pd

from agentsf.core.method import Demand
from agentsf.evals.jobs import Entry
from agentsf.graphs.resources import Resources

log = logging.getLogger(__name__)


def estimate_table(demands: Sequence[tuple[str, Entry, Demand]], resources: Resources) -> pd.DataFrame:
    """A row for each dataset and competitor. An unknown cost is NaN."""
    rows = [
        {"dataset": dataset, "label": entry.label, "llm": entry.llm, **vars(demand)}
        | {"cost_usd": _cost(entry, demand, resources)}
        for dataset, entry, demand in demands
    ]
    table = pd.DataFrame(rows).astype({"cost_usd": float}).groupby(["dataset", "label", "llm"], sort=False)
    return table.sum(min_count=1).reset_index()


def announce_estimate(estimate: pd.DataFrame, resources: Resources) -> None:
    calls, cost = estimate["calls"].sum(), estimate["cost_usd"].sum(skipna=False)
    if not calls:
        return
    tokens = f"{estimate['tokens_in'].sum() + estimate['tokens_out'].sum():,} tokens"
    if pd.isna(cost):
        price = "The price is unknown; --price IN,OUT sets it."
    else:
        price = f"That is about ${cost:,.2f}; the cap is ${resources.llm.max_cost:g}." if cost else "They cost nothing."
    log.info("Estimate: up to about %s LLM calls and %s, less what is cached. %s", f"{calls:,}", tokens, price)


def _cost(entry: Entry, demand: Demand, resources: Resources) -> float | None:
    if not demand.calls:
        return 0.0
    return resources.llm.with_model(entry.llm).estimate(1, demand.tokens_in, demand.tokens_out)
