"""What a run will ask of its LLMs, before it starts."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from agentsf.core.method import UsageEstimate
from agentsf.engine.entries import Entry
from agentsf.graphs.resources import Resources

if TYPE_CHECKING:
    from agentsf.llm.client import LLMClient

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Estimate:
    """The LLM calls, tokens and cost expected of one task. An unknown cost is NaN."""

    dataset: str
    label: str
    llm: str
    calls: int
    tokens_in: int
    tokens_out: int
    cost_usd: float


def estimate_of(dataset: str, entry: Entry, expected: UsageEstimate, resources: Resources) -> Estimate:
    cost, tokens_out = 0.0, expected.tokens_out
    if expected.calls:
        llm = resources.llm.with_model(entry.llm)
        cost, tokens_out = cost_of(expected, llm), tokens_out + expected.calls * llm.usual_thinking
    return Estimate(dataset, entry.label, entry.llm, expected.calls, expected.tokens_in, tokens_out, cost)


def cost_of(expected: UsageEstimate, llm: "LLMClient") -> float:
    cost = llm.cost_of(expected.tokens_in, expected.tokens_out, expected.calls)
    return math.nan if cost is None else cost + expected.premium_usd


def estimate_table(estimates: Sequence[Estimate]) -> pd.DataFrame:
    return pd.DataFrame(estimates).groupby(["dataset", "label", "llm"], sort=False).sum(min_count=1).reset_index()


def announce_estimate(estimates: Sequence[Estimate], resources: Resources) -> None:
    calls, cost = sum(estimate.calls for estimate in estimates), sum(estimate.cost_usd for estimate in estimates)
    if not calls:
        return
    tokens = sum(estimate.tokens_in + estimate.tokens_out for estimate in estimates)
    if math.isnan(cost):
        price = "The price is unknown; --price IN,OUT sets it."
    elif cost:
        price = f"That is about ${max(cost, 0.01):,.2f}, and the cap is ${resources.llm.max_cost:g}."
    else:
        price = "They cost nothing."
    log.info(f"Estimate: up to about {calls:,} LLM calls and {tokens:,} tokens, less what is cached. {price}")
