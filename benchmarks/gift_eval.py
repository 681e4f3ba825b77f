"""The default method on four of GIFT-Eval's short configurations, beside Chronos-2's published entry.

python -m benchmarks.gift_eval [--development]

Each is all seven columns of ETTm1 or ETTm2, at 15 minutes or summed by the hour, in the last 20 windows of 48 rows.
Seasonal naive's MASE shows that the windows are the benchmark's. --development takes the 20 windows before those.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import agentsf
from agentsf.evals.datasets import _benchmark_table

HORIZON, WINDOWS, LEVELS = 48, 20, (20, 40, 60, 80)
# Chronos-2's CRPS and seasonal naive's MASE, as the benchmark publishes them.
PUBLISHED = {
    ("ETTm1", "15min"): (0.1653, 0.9342),
    ("ETTm2", "15min"): (0.0622, 1.0673),
    ("ETTm1", "h"): (0.1706, 0.9773),
    ("ETTm2", "h"): (0.0642, 0.9232),
}


def crps(rows):
    """The weighted quantile loss at 0.1 to 0.9, over all windows and columns together."""
    columns = {0.5: "hybrid"}
    for level in LEVELS:
        columns |= {0.5 - level / 200: f"hybrid-lo-{level}", 0.5 + level / 200: f"hybrid-hi-{level}"}
    short = {share: rows["y"] - rows[column] for share, column in columns.items()}
    losses = [np.maximum(share * gap, (share - 1) * gap).sum() for share, gap in short.items()]
    return 2 * np.mean(losses) / rows["y"].abs().sum()


def main():
    logging.disable(logging.WARNING)
    ratios = []
    for (name, every), (published, seasonal) in PUBLISHED.items():
        table = _benchmark_table(name).astype({"date": "datetime64[ns]"}).resample(every, on="date").sum()
        table = table[: -HORIZON * WINDOWS if "--development" in sys.argv else None]
        options = {"target": "all", "point": "median", "level": LEVELS, "step": HORIZON, "max_windows": WINDOWS}
        with tempfile.TemporaryDirectory() as out:
            scores = agentsf.evaluate(table.reset_index(), HORIZON, methods="seasonal-naive,hybrid", out=out, **options)
            loss = crps(pd.read_csv(Path(out, "predictions.csv")))
        ratios.append(loss / published)
        check = scores.set_index("method").loc["seasonal-naive", "mase"]
        print(f"{name}, {every}: CRPS {loss:.4f}, {ratios[-1]:.3f} of Chronos-2's. Check: {check:.4f} for {seasonal}.")
    print(f"Geometric mean: {np.exp(np.log(ratios).mean()):.3f}")


if __name__ == "__main__":
    main()
