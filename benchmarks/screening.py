"""Plants faults in real files, and measures what they cost and whether they are named. Also counts false alarms.

python -m benchmarks.screening FOLDER [--method hybrid] [--outliers keep] [--seed 0]

Origins lie in the last 40% of each series. Series with over 10% zeros are left out of the planted faults.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import agentsf
from agentsf.core.metrics import seasonal_errors
from agentsf.core.options.reading import ReadOptions
from agentsf.data.iso import time_text
from agentsf.data.read import read_panel
from agentsf.screening.screen import screened
from benchmarks.real_files import REAL_FILES

SIZES = (3, 10, 100, 10_000)
KINDS = ("old outlier", "typo in the last row", "unfinished last row")
POINTS = {"median": "forecast-q-50", "mean": "forecast"}
TRIALS, ALARM_WINDOWS, ROWS = 16, 300, 2_500


def draw(series, horizon, rng):
    one = series[rng.integers(len(series))]
    return one, int(rng.integers(0.6 * len(one), len(one) - horizon + 1))


def planted(file, panel, rng, options):
    """A row for each trial. Each is a series of its own in one forecast, beside its clean twin."""
    steady = [one for one in panel.series if np.mean(one.values == 0) <= 0.1]
    frames, trials = [], []
    while steady and len(trials) < TRIALS * (1 + len(KINDS) * len(SIZES)):
        one, origin = draw(steady, file.horizon, rng)
        old = origin - int(rng.integers(2, min(origin, 100)))
        if not (np.abs(one.values[[old, origin - 1]]) > 0).all():
            continue
        scale = seasonal_errors(one.values, one.calendar.season, [origin])[0][0]
        for kind, size in [("clean", 1), *((kind, size) for kind in KINDS for size in SIZES)]:
            row, values, id = old if kind == KINDS[0] else origin - 1, one.values.copy(), f"{len(trials):04}"
            values[row] *= 1 / size if kind == KINDS[2] else size
            table = pd.DataFrame({"unique_id": id, "ds": one.times, "y": values, **one.past})
            frames.append(table[max(origin - ROWS, 0) : origin])
            truth = one.values[origin : origin + file.horizon]
            trials.append((id, kind, size, time_text(one.times, row), truth, scale))
    if not trials:
        return []
    result = agentsf.forecast(pd.concat(frames), file.horizon, quantile=0.5, **options)
    points, lines = result.groupby("unique_id"), result.attrs["attention"]
    return [
        {
            "file": file.name[:20],
            "kind": kind,
            "size": size,
            **{
                point: np.nanmean(np.abs(points.get_group(id)[column].to_numpy() - truth)) / scale
                for point, column in POINTS.items()
            },
            "named": any(line["series"] == id and date in line["message"] for line in lines),
        }
        for id, kind, size, date, truth, scale in trials
    ]


def false_alarms(file, panel, rng):
    series = screened(panel).series
    windows = [one.window(origin, 1) for one, origin in (draw(series, 1, rng) for _ in range(ALARM_WINDOWS))]
    return np.mean([any(a.kind in ("outlier", "typo", "unfinished") for a in w.anomalies) for w in windows])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", default="hybrid")
    parser.add_argument("--outliers", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, rows, alarms, counts = np.random.default_rng(args.seed), [], {}, []
    for file in REAL_FILES:
        panel = read_panel(args.folder / file.name, ReadOptions(**file.reading), file.horizon)
        rows += planted(file, panel, rng, {"method": args.method, "outliers": args.outliers})
        alarms[file.name[:20]] = false_alarms(file, panel, rng)
        counts.append(min(20 * len(panel.series), 1_000))
    table = pd.DataFrame(rows).groupby(["file", "kind", "size"]).mean().reset_index()
    clean = table.query("kind == 'clean'").set_index("file")
    for point in POINTS:
        table[point] /= table["file"].map(clean[point])
    faults, shown = table.query("kind != 'clean'"), [*POINTS, "named"]
    for by, chosen in ((["kind", "size"], faults), (["file"], faults.query("size >= 10"))):
        print(chosen.groupby(by)[shown].mean().round(3).to_string())
    print("All faults:", faults[shown].mean().round(3).to_dict())
    print("The clean files' own MASE:", clean[list(POINTS)].mean().round(3).to_dict())
    print("Faults of x10 or more:", faults.query("size >= 10")[shown].mean().round(3).to_dict())
    print("Unaltered windows with a line about an outlier:", pd.Series(alarms).round(3).to_dict())
    shares = list(alarms.values())
    print(
        f"By file: {np.mean(shares):.2%}. Weighted as evaluate's windows are: {np.average(shares, weights=counts):.2%}"
    )


if __name__ == "__main__":
    main()
