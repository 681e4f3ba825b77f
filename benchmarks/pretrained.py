"""The pretrained forecasters side by side on a folder of real files: accuracy, and CPU time with the model loaded.

python -m benchmarks.pretrained FOLDER
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import agentsf
from benchmarks.real_files import REAL_FILES


def scores(folder, file, method, windows):
    started = time.process_time()
    table = agentsf.evaluate(
        folder / file.name, file.horizon, methods=method, point="median", max_windows=windows, **file.reading
    )
    row = table[table["method"] == method].iloc[0]
    found = {"mase": row["mase"], "coverage": row["coverage"], "seconds": time.process_time() - started}
    print(file.name, method, {name: round(float(value), 3) for name, value in found.items()}, flush=True)
    return {"file": file.name, "method": method, **found}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds the real files")
    parser.add_argument("--methods", nargs="+", default=["chronos-2", "chronos-bolt", "timesfm"])
    parser.add_argument("--windows", type=int, default=3, help="origins for each series")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as home:
        os.environ["AGENTSF_HOME"] = home  # so that no answer comes from disk
        for method in args.methods:
            agentsf.forecast(Path(__file__).parents[1] / "examples/shop.csv", 1, method=method)
        rows = [scores(args.folder, file, method, args.windows) for file in REAL_FILES for method in args.methods]
    table = pd.DataFrame(rows).pivot(index="file", columns="method")
    ratios = table["mase"].div(table["mase", args.methods[0]], axis=0)
    summary = {
        "MASE ratio": np.exp(np.log(ratios).mean()),
        "best on": ratios.idxmin(axis=1).value_counts(),
        "coverage": table["coverage"].mean(),
        "CPU seconds": table["seconds"].sum(),
    }
    print(pd.DataFrame(summary).round(3).to_string())


if __name__ == "__main__":
    main()
