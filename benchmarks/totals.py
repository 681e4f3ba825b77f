"""How often the intervals of totals hold the truth.

    python benchmarks/totals.py real FOLDER        # 7, 10 and 28-step totals of the public files
    python benchmarks/totals.py simulated          # the same, on errors of known autocorrelation
    python benchmarks/totals.py groups FOLDER      # each level of the tourism file, against adding up

Each forecast is a whole run on the rows before its origin. `--earlier` takes the origins before the scored ones,
which are those to develop on.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from real_files import REAL_FILES

import agentsf
from agentsf.core.options.settings import Settings
from agentsf.engine.entries import sole_entry
from agentsf.engine.forecasting import PanelJob
from agentsf.engine.workers import Workers
from agentsf.evals.sources import open_source
from agentsf.graphs.resources import Resources
from agentsf.totals.blocks import Block

HORIZON, LENGTHS = 28, (7, 10, 28)
MOST_SERIES = 40  # of a file, evenly spread


def scored_totals(source, reading: dict, method: str, origins: int, earlier: bool) -> pd.DataFrame:
    """A row for each whole block of each series and origin."""
    resources = Resources(Settings.of({**reading, "sum_over": HORIZON}, "forecast"))
    panel, entry = open_source(source, resources.settings, HORIZON), sole_entry(method, resources)
    series = panel.series[:: -(-len(panel.series) // MOST_SERIES)]
    rows, length = [], min(map(len, series))
    # Both sets of origins leave half of the rows as history. In a short file their windows overlap.
    step = int(np.clip((length // 2 - HORIZON) // (2 * origins), 1, HORIZON + 1))
    for back in HORIZON + step * (np.arange(origins) + origins * earlier):
        cut = [replace(one.window(len(one) - back, HORIZON), past={}) for one in series]
        result = PanelJob(replace(panel, series=cut, id_columns=None), HORIZON, entry, resources).run(
            Workers(resources)
        )
        truth = np.array([one.values[-back:][:HORIZON] for one in series])
        for rows_summed in LENGTHS:
            for start in range(0, HORIZON - rows_summed + 1, rows_summed):
                block = Block(start, start + rows_summed, rows_summed)
                mean, (low, high, top) = result.adder.totals(list(range(len(cut))), block, [0.1, 0.9, 0.95])
                actual = truth[:, block.steps].sum(axis=1)
                held = (np.minimum(low, mean) <= actual) & (actual <= np.maximum(high, mean))
                rows.append(pd.DataFrame({"steps": rows_summed, "held": held, "over": actual > top})[~np.isnan(actual)])
    return pd.concat(rows)


def show(by_name: dict[str, pd.DataFrame]) -> None:
    table = pd.concat({name: rows.groupby("steps").mean().unstack() for name, rows in by_name.items()}, axis=1).T
    table.loc["mean"] = table.mean()
    print((100 * table).round(1).assign(totals=pd.Series({name: len(rows) for name, rows in by_name.items()})))


def real(given: argparse.Namespace) -> None:
    files = [file for file in REAL_FILES if given.only in file.name]
    work = (given.method, given.origins or 6, given.earlier)
    show({file.name: scored_totals(given.folder / file.name, file.reading, *work) for file in files})


def generated(series: int, rows: int, autocorrelation: float, seed: int) -> pd.DataFrame:
    errors = np.random.default_rng(seed).normal(0, 8, (rows, series))
    for row in range(1, rows):
        errors[row] = autocorrelation * errors[row - 1] + np.sqrt(1 - autocorrelation**2) * errors[row]
    values = 100 + 20 * np.sin(2 * np.pi * np.arange(rows) / 7)[:, None] + errors
    ids, dates = np.tile(np.arange(series), rows), pd.date_range("2022-01-03", periods=rows).repeat(series)
    return pd.DataFrame({"unique_id": ids, "ds": dates, "y": values.ravel()})


def simulated(given: argparse.Namespace) -> None:
    work = (given.method, given.origins or 6, given.earlier)
    show({str(r): scored_totals(generated(MOST_SERIES, 700, r, given.earlier), {}, *work) for r in (0, 0.5, 0.9)})


def groups(given: argparse.Namespace) -> None:
    data, horizon, origins = pd.read_csv(given.folder / "australia_tourism.csv", parse_dates=["date_time"]), 8, 3
    levels = {"total": [], "State": ["State"], "Purpose": ["Purpose"], "both": ["State", "Purpose"]}
    dates, rows = np.sort(data["date_time"].unique()), []
    for back in horizon + 4 * np.arange(origins) + 16 * given.earlier:
        past = data[data["date_time"] < dates[-back]]
        plain = agentsf.forecast(past, horizon, method=given.method)
        made = agentsf.forecast(past, horizon, method=given.method, totals="State,Purpose")
        print(pd.Timestamp(dates[-back]).date(), *(m for m in made.attrs["messages"] if m.startswith("The groups")))
        for level, columns in (levels | {"each series": ["Region", "State", "Purpose"]}).items():
            filled = made[["Region", "State", "Purpose"]].notna()
            own = (
                made[(filled == filled.columns.isin(columns)).all(axis=1)]
                .groupby(["ds", *columns])
                .sum(numeric_only=True)
            )
            parts, added = (one.groupby(["ds", *columns])["forecast"].sum() for one in (made[filled["Region"]], plain))
            actual = data.groupby(["date_time", *columns])["Trips"].sum()
            wide = [one.unstack(columns) if columns else one.to_frame(0) for one in (actual, own["forecast"], added)]
            scale, truth = wide[0][:-back].diff(4).abs().mean(), actual.reindex(own.index)
            mase, mase_added = (((one - wide[0].loc[one.index]).abs().mean() / scale).mean() for one in wide[1:])
            held = truth.between(own["forecast-lo-80"], own["forecast-hi-80"]).mean()
            gap = (parts / own["forecast"] - 1).abs().max()
            rows.append((level, len(scale), mase, mase_added, held, gap))
    table = pd.DataFrame(rows, columns=["level", "series", "MASE", "MASE added up", "coverage", "off the sum"])
    table = table.groupby("level", sort=False).mean()
    print(table.round(3))
    print("All groups' coverage:", np.average(table["coverage"][:-1], weights=table["series"][:-1]).round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["real", "simulated", "groups"])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--method", default="hybrid")
    parser.add_argument("--origins", type=int)
    parser.add_argument("--only", default="", help="a part of a file's name")
    parser.add_argument("--earlier", action="store_true")
    logging.disable(logging.WARNING)
    pd.set_option("display.width", 200, "display.max_columns", 20)
    arguments = parser.parse_args()
    globals()[arguments.what](arguments)
