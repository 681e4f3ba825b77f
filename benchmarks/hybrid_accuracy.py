"""The hybrid, with no LLM, against stock Chronos-2: on the six benchmark datasets and on a folder of real files.

python -m benchmarks.hybrid_accuracy RESULTS --real FOLDER

On the files, `chronos-2` shows what its faster arithmetic costs. Each evaluation is kept under RESULTS, so
a stopped run goes on from where it was.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import agentsf
from agentsf.evals.datasets import load_dataset
from benchmarks.real_files import REAL_FILES
from benchmarks.stock_chronos import Stock

DATASETS = ("ETTh1", "ETTh2", "ETTm1", "ETTm2", "weather", "exchange")
HORIZONS = (1, 2, 4, 8, 16, 32)
stock = cache(lambda: Stock(batch_size=8))


def evaluated(results, source, method, **options):
    folder = results / method / Path(source).stem
    if not (folder / "metrics.csv").exists():
        plain = {"holidays": "none"} if method == "hybrid" else {}
        agentsf.evaluate(source, methods=[stock() if method == "stock" else method], out=folder, **options | plain)
    return folder


def dataset_scores(results, name, method):
    """Mean MSE over the horizons, on the protocol's 100 origins and on the 100 that follow."""
    rows = pd.read_csv(evaluated(results, name, method, horizons=HORIZONS, max_windows=200) / "predictions.csv")
    [column] = [column for column in rows if column.lower() == method]
    values = load_dataset(name).series[0].values
    errors = (rows[column] - rows["y"]).to_numpy().reshape(2, 100, -1) / np.nanstd(values[: len(values) // 10])
    return {
        (name, part): np.mean([np.nanmean(half[:, :horizon] ** 2) for horizon in HORIZONS])
        for part, half in zip(("protocol", "next 100"), errors, strict=True)
    }


def file_scores(results, folder, file, method):
    folder = evaluated(results, folder / file.name, method, point="median", horizons=file.horizon, **file.reading)
    scores = pd.read_csv(folder / "metrics.csv").query("method != 'naive'")
    return scores[["mase", "coverage"]].iloc[0]


def geometric_mean(ratios):
    return np.exp(np.log(ratios).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--real", type=Path, help="the folder that holds the real files")
    parser.add_argument("--methods", nargs="+", default=["stock", "chronos-2", "hybrid"])
    args = parser.parse_args()

    first, *others = args.methods
    if args.real:
        files = {m: {f.name: file_scores(args.results, args.real, f, m) for f in REAL_FILES} for m in args.methods}
        table = pd.concat({method: pd.DataFrame(scores).T for method, scores in files.items()}, axis=1)
        mase = table.xs("mase", axis=1, level=1)
        ratios = mase[others].div(mase[first], axis=0)
        print(table.round(3).to_string(), ratios.round(4).to_string(), sep="\n")
        print("Geometric mean of the MASE ratios:", ratios.agg(geometric_mean).round(4).to_dict())
        print("Mean coverage:", table.xs("coverage", axis=1, level=1).mean().round(3).to_dict(), flush=True)

    scores = {method: {} for method in (first, others[-1])}
    for method in scores:
        for name in DATASETS:
            scores[method] |= dataset_scores(args.results, name, method)
    table = pd.DataFrame(scores)
    table["MSE ratio"] = table[others[-1]] / table[first]
    print(table.swaplevel().sort_index(ascending=[False, True]).round(4).to_string())
    print("Geometric mean of the ratios:", table["MSE ratio"].groupby(level=1).agg(geometric_mean).round(4).to_dict())


if __name__ == "__main__":
    main()
