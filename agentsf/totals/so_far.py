"""The total of a period that has already begun: its actuals so far, and the forecast of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agentsf.core.findings import Finding
from agentsf.core.series import Window
from agentsf.totals.blocks import Block

SO_FAR, WITH_SO_FAR = "actuals_so_far", "period_total"


@dataclass(frozen=True)
class PeriodTotal:
    series: str
    so_far: float
    total: float
    low: float
    high: float


@dataclass(frozen=True)
class PeriodsSoFar(Finding):
    """The first block's total with the actuals so far, for each series that has them all."""

    kind = "so_far"
    level: float
    totals: Sequence[PeriodTotal]


def actuals_before(window: Window, block: Block) -> float:
    """NaN unless the forecast completes the block, and each of its past rows is known."""
    completes = block.past and block.past + len(block) == block.whole
    return float(window.recorded[-block.past :].sum()) if completes else np.nan


def periods_so_far(blocks: pd.DataFrame, level: float) -> list[PeriodsSoFar]:
    if SO_FAR not in blocks:
        return []
    own = blocks.dropna(subset=SO_FAR)
    bounds = (own[SO_FAR] + own[f"forecast-{side}-{level:g}"] for side in ("lo", "hi"))
    return [
        PeriodsSoFar(level, list(map(PeriodTotal, map(str, own["unique_id"]), own[SO_FAR], own[WITH_SO_FAR], *bounds)))
    ]
