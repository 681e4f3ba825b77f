"""Scores the groups that --totals names, level by level."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from agentsf.core.errors import InputError
from agentsf.core.findings import Finding
from agentsf.core.method import Forecast, History
from agentsf.core.metrics import Scales, seasonal_errors, summarise, window_losses
from agentsf.core.series import Panel, Window
from agentsf.core.wording import listing
from agentsf.engine.entries import Entry
from agentsf.engine.reconciling import Reconciler, unless_reviewed
from agentsf.graphs.resources import Resources
from agentsf.screening.limits import limits_of
from agentsf.totals.groups import groups_to_forecast, summed_series
from agentsf.totals.over_series import Members
from agentsf.totals.over_time import Miss
from agentsf.totals.reconciliation import reconciled

EACH_SERIES = "each series"


@dataclass(frozen=True)
class LevelScore:
    """The scores of one level at one horizon. MAE and bias are in the data's units."""

    level: str
    horizon: int
    series: int
    mase: float
    mae: float
    bias: float
    coverage: float


@dataclass(frozen=True)
class LevelScores(Finding):
    """A method's scores at each level, on the `origins` at which every series was forecast."""

    kind = "levels"
    origins: int
    scores: Sequence[LevelScore]


def shared_origins(panel: Panel, windows: Sequence[Window], totals: Sequence[str]) -> list[list[int]]:
    """For each origin at which every series has a window, oldest first: their places, in the panel's order."""
    groups_to_forecast(panel, [series.window(len(series), windows[0].horizon) for series in panel.series], totals)
    by_cutoff: dict[object, dict[str, int]] = defaultdict(dict)
    for place, window in enumerate(windows):
        by_cutoff[window.times[-1]][window.id] = place
    whole = [own for own in by_cutoff.values() if len(own) == len(panel.series)]
    if not whole:
        fullest = max(by_cutoff.values(), key=len)
        raise InputError(
            "--totals needs a window that every series has, and these are too short for it: "
            f"{listing(series.id for series in panel.series if series.id not in fullest)}. "
            "Use a shorter horizon, or take them out of the file."
        )
    whole.sort(key=lambda own: windows[own[panel.series[0].id]].origin)
    return [[own[series.id] for series in panel.series] for own in whole]


def level_findings(
    panel: Panel,
    history: History,
    windows: Sequence[Window],
    forecasts: Sequence[Forecast],
    misses: Sequence[Miss],
    horizons: Sequence[int],
    entry: Entry,
    shared: Resources,
) -> list[Finding]:
    """Whether to reconcile is settled once, on the rows before the first of those origins."""
    options, totals = entry.settings.prediction, entry.settings.output.totals
    origins = shared_origins(panel, windows, totals)
    cuts, made = [[windows[at] for at in own] for own in origins], [[forecasts[at] for at in own] for own in origins]
    groups = groups_to_forecast(panel, cuts[0], totals)
    reconciler = Reconciler(groups, replace(history, series=cuts[0]), entry, shared)
    if (test := unless_reviewed(reconciler.tested(), forecasts)).used:
        made = [reconciled(*each, groups, options) for each in zip(cuts, made, reconciler.of_groups(cuts), strict=True)]

    whole = [*panel.series, *(summed_series(group.id, [panel.series[at] for at in group.members]) for group in groups)]
    levels = [EACH_SERIES] * len(panel.series) + [group.level for group in groups]
    losses = []
    for fold, (cut, own) in enumerate(zip(cuts, made, strict=True)):
        limits = [limits_of(window, options, forecast) for window, forecast in zip(cut, own, strict=True)]
        adder, back = Members(cut, own, limits, misses).with_groups(groups, options.point), len(whole[0]) - len(cut[0])
        truth = np.array([member.values[-back:][: history.horizon] for member in whole])
        point = np.array([forecast.mean for forecast in adder.forecasts])
        quantiles = np.array([forecast.quantiles for forecast in adder.forecasts])
        absolute, squared = np.hstack([seasonal_errors(s.values, s.calendar.season, [len(s) - back]) for s in whole])
        scales = Scales(deviation=np.ones(len(whole)), seasonal_absolute=absolute, seasonal_squared=squared)
        losses += [
            window_losses(
                truth=truth[:, :h],
                point=point[:, :h],
                quantiles=quantiles[..., :h],
                scales=scales,
                level=options.level[0],
            ).assign(level=levels, horizon=h, fold=fold)
            for h in horizons
        ]
    table = summarise(pd.concat(losses), ["level", "horizon"])
    table["series"] = table["level"].map(levels.count)
    rows = table.sort_values("series", kind="stable")[[spec.name for spec in fields(LevelScore)]]
    return [test, LevelScores(len(cuts), [LevelScore(*row) for row in rows.itertuples(index=False)])]
