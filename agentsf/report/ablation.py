"""An ablation's own table and plot: how far each variant's error lies from the reference's."""

import pandas as pd
import plotext

from agentsf.backtest.compare import compare
from agentsf.evals.ablations import Study
from agentsf.evals.evaluation import Evaluation
from agentsf.evals.protocols.plan import Plan
from agentsf.evals.scoring import fold_losses
from agentsf.report.score_tables import evaluation_tables
from agentsf.report.table import TextTable, figure, percent

_LEAST_PLOT_COLUMNS, _FRAME_ROWS = 30, 3


def changes(study: Study, evaluation: Evaluation, plan: Plan) -> pd.DataFrame:
    """The summary's rows for one dataset, with each one's `change` in loss and its interval, `low` to `high`."""
    summary = evaluation.summary[evaluation.summary["dataset"] == plan.panel.name]
    method, variant = study.reference
    reference = summary["label"][(summary["method"] == method) & (summary["variant"] == variant)].iloc[0]
    losses, overlap = fold_losses(plan, evaluation.results, plan.horizons), plan.overlap(plan.horizons)
    found = {}
    if reference in losses and losses[reference].mean() > 0:
        base = losses[reference].to_numpy()
        for label, own in losses.items():
            gap = compare(base, own.to_numpy(), overlap=overlap)
            found[label] = (gap.change, *gap.bounds)
    table = pd.DataFrame.from_dict(found, orient="index", columns=["change", "low", "high"], dtype=float)
    return summary.join(table, on="label").assign(reference=summary["label"] == reference)


def ablation_tables(study: Study, evaluation: Evaluation) -> list[TextTable]:
    """The study's own table for each dataset, then those of any evaluation."""
    own = [_table(study, plan, changes(study, evaluation, plan)) for plan in evaluation.plans]
    return [*own, *evaluation_tables(evaluation)]


def ablation_plots(study: Study, evaluation: Evaluation, width: int) -> list[str]:
    """In terminal characters, one for each dataset that has something to show."""
    plots = []
    for plan in evaluation.plans:
        rows = changes(study, evaluation, plan)
        rows = rows[(rows["method"] != "naive") & rows["change"].notna()]  # naive would squeeze the rest into a dot
        if len(rows) > 1:
            reference = rows["label"][rows["reference"]].iloc[0]
            title = f"{plan.panel.name}: change in error against {reference}, with 95% intervals"
            plots.append(f"{title}\n{_plot(rows, width)}")
    return plots


def _table(study: Study, plan: Plan, rows: pd.DataFrame) -> TextTable:
    cells = pd.DataFrame(
        {
            "variant": rows["label"] + rows["error"].map(lambda error: " [incomplete]" if error else ""),
            "MSE": rows["mse"].map(figure),
            "MAE": rows["mae"].map(figure),
            "change": rows["change"].map(percent).mask(rows["reference"], "reference"),
            "95% interval": (rows["low"].map(percent) + " to " + rows["high"].map(percent)).mask(
                rows["low"].isna() | rows["reference"], "-"
            ),
        }
    )
    notes = ["The change is in the loss that skill uses. If its interval holds 0, chance could explain it."]
    if rows["low"].isna().all():
        notes.append("The windows are too few for intervals, so any of these differences may be chance.")
    if (rows["seeds"] > 1).any():
        cells["MSE spread"] = rows["mse_spread"].map(figure)
    if rows["llm"].any():
        cells["calls"] = (rows["calls"] + rows["cached_calls"]).map("{:,}".format)
        notes.append("Variants share the cache, so a later one takes less time than it would alone. Calls count both.")
    elif study.trains:
        notes.append("The interval covers the choice of windows. The spread over --seeds shows the luck of training.")
        notes.append("Variants share cached models and embeddings, so a later one may take less time than alone.")
    cells["time"] = rows["seconds"].map("{:.1f} s".format)
    return TextTable(
        f"{plan.panel.name}: {study.about}", list(cells), cells.to_numpy().tolist(), notes, plan.panel.name
    )


def _plot(rows: pd.DataFrame, width: int) -> str:
    places, chart = list(range(len(rows), 0, -1)), plotext.figure
    chart.clear()
    plotext.terminal.limit(False, False)
    chart.plot_size(max(width, int(rows["label"].str.len().max()) + _LEAST_PLOT_COLUMNS), len(rows) + _FRAME_ROWS)
    chart.line(0, orientation="vertical")
    for place, row in zip(places, rows.itertuples(), strict=True):
        if row.low < row.high:
            chart.draw(chart.segment([row.low, row.high], [place, place], marker="─"))
    chart.draw(chart.signal(rows["change"].tolist(), places, marker="●"))
    ends = rows[["change", "low", "high"]].stack().agg(["min", "max"])
    ticks = list(dict.fromkeys([0.0, *ends]))
    chart.ruler("x").ticks(ticks, [percent(tick) if tick else "0" for tick in ticks])
    chart.ruler("y").ticks(places, rows["label"].tolist())
    return chart.build().string(colorless=True).rstrip()
