"""Chronos-2 and the default forecast, beside the stock package: in float32, or in bfloat16 on a GPU.

python -m benchmarks.chronos_speed tool       the tool alone, in each precision
python -m benchmarks.chronos_speed small      whole process: the example shop, the median of five turns each
python -m benchmarks.chronos_speed evaluate   whole process: 200 long windows, against a plain script
python -m benchmarks.chronos_speed many       whole process: 414 hourly series
python -m benchmarks.chronos_speed long       whole process: one long hourly series, and again when it has grown
python -m benchmarks.chronos_speed scale      whole process: one monthly series, then a tenfold step in series

To time the AVX2 path on a newer CPU, set ONEDNN_MAX_CPU_ISA=AVX2, MKL_ENABLE_INSTRUCTIONS=AVX2 and
ATEN_CPU_CAPABILITY=avx2.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

AGENTSF = [str(Path(sys.executable).with_name("agentsf"))]
# The plain scripts use the stock package's own batch size, and read as many rows as we do.
_STOCK = """
import sys, numpy as np, pandas as pd, torch
from chronos import Chronos2Pipeline
on_gpu = {"device_map": "cuda", "dtype": torch.bfloat16} if torch.cuda.is_available() else {}
model = Chronos2Pipeline.from_pretrained("amazon/chronos-2", **on_gpu)
"""
STOCK_FORECAST = f"""{_STOCK}
rows = pd.read_csv(sys.argv[1], parse_dates=["ds"])
columns = dict(id_column="unique_id", timestamp_column="ds", target="y")
print(model.predict_df(rows, prediction_length=int(sys.argv[2]), context_length=2048, **columns).to_csv())
"""
STOCK_EVALUATE = f"""{_STOCK}
y = pd.read_csv(sys.argv[1])["y"].to_numpy()
origins = range(len(y) - 32 * int(sys.argv[2]), len(y), 32)
answers = model.predict([y[origin - 2048 : origin].copy() for origin in origins], prediction_length=32)
print(np.mean([(one[0, 10].float().numpy() - y[origin : origin + 32]) ** 2 for one, origin in zip(answers, origins)]))
"""


def generated(folder, series, rows, frequency, season):
    """A file of noisy seasonal series that drift."""
    rng, path = np.random.default_rng(series), folder / f"{series}x{rows}.csv"
    cycle = np.sin(2 * np.pi * np.arange(rows) / season + rng.uniform(0, 6, (series, 1)))
    values = 100 + 15 * cycle + rng.normal(0, 0.5, (series, rows)).cumsum(axis=1) + rng.normal(0, 4, (series, rows))
    dates = pd.date_range("2015-01-01", periods=rows, freq=frequency)
    ids = np.repeat([f"item{number}" for number in range(series)], rows)
    pd.DataFrame({"unique_id": ids, "ds": np.tile(dates, series), "y": values.ravel().round(2)}).to_csv(
        path, index=False
    )
    return path


def timed(label, *command):
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed: {command}")
    seconds = time.perf_counter() - start
    print(f"{label:42} {seconds:6.1f} s {usage.ru_maxrss / 1024:6.0f} MB", flush=True)
    return seconds


def forecast_time(label, path, *options, horizon=14):
    os.environ["AGENTSF_HOME"] = tempfile.mkdtemp(dir=path.parent)  # or one run would reuse another's answers
    return timed(label, *AGENTSF, "forecast", path, "--horizon", horizon, *options)


def tool(folder, count=48):
    from agentsf.core.devices import pick_device
    from agentsf.core.linear import fastest_precision
    from agentsf.core.quantiles import MEDIAN
    from agentsf.evals.datasets import load_dataset
    from agentsf.neural.chronos import Chronos2
    from benchmarks.stock_chronos import Stock

    [series] = load_dataset("ETTm1").series
    origins = np.linspace(20_000, 69_000, count).astype(int)
    windows = [series.window(origin, 32) for origin in origins]
    truth = series.values[origins[:, None] + np.arange(32)]

    def run(method):
        method.predict(windows[:1])
        start = time.perf_counter()
        medians = [forecast.quantiles[MEDIAN] for forecast in method.predict(windows)]
        return time.perf_counter() - start, np.mean((medians - truth) ** 2)

    stock_seconds, stock_error = min(run(Stock(batch_size)) for batch_size in (8, 256))
    print(f"stock, at its better batch size: {1000 * stock_seconds / count:.0f} ms a window")
    for switch in "10":
        os.environ["AGENTSF_BF16"] = switch
        label = fastest_precision(pick_device(), many_rows=True)
        seconds, error = run(Chronos2())
        speed = f"{1000 * seconds / count:.0f} ms a window, {stock_seconds / seconds:.1f} times as fast"
        print(f"{label}: {speed}, MSE {error / stock_error - 1:+.3%}")


def small(folder, count=5):
    path, columns = folder / "shop.csv", ["ds", "unique_id", "y"]
    pd.read_csv(Path(__file__).parents[1] / "examples" / "shop.csv", names=columns, header=0).to_csv(path, index=False)
    side_by_side(path, 14, count)


def side_by_side(path, horizon, turns):
    """In turns, and by their medians, since a short run's time varies."""
    stock = (sys.executable, "-c", STOCK_FORECAST, path, horizon)
    times = [(timed("stock script", *stock), forecast_time("agentsf", path, horizon=horizon)) for _ in range(turns)]
    theirs, ours = np.median(times, axis=0)
    print(f"The default takes {ours:.1f} s against {theirs:.1f} s, and is {theirs / ours:.2f} times as fast.")


def evaluate(folder, count=200):
    path = generated(folder, 1, 2048 + 32 * count + 1000, "h", 24)
    options = ["--dataset", path, "--horizons", 32, "--methods", "chronos-2", "--max-windows", count]
    ours = timed("agentsf evaluate --methods chronos-2", *AGENTSF, "evaluate", *options)
    theirs = timed("stock script", sys.executable, "-c", STOCK_EVALUATE, path, count)
    print(f"{theirs / ours:.1f} times as fast")


def many(folder, count=414):
    path = generated(folder, count, 960, "h", 24)
    forecast_time("agentsf forecast --method chronos-2", path, "--method", "chronos-2", horizon=48)
    ours = forecast_time("agentsf forecast", path, horizon=48)
    theirs = timed("stock script", sys.executable, "-c", STOCK_FORECAST, path, 48)
    print(f"The default is {theirs / ours:.1f} times as fast as stock.")


def long(folder, count=17_520):
    lines = generated(folder, 1, count + 24, "h", 24).read_text().splitlines(keepends=True)
    path = folder / "growing.csv"
    path.write_text("".join(lines[:-24]))
    side_by_side(path, 24, 5)
    for added in (3, 24):
        path.write_text("".join(lines[: 1 + count + added]))
        timed(f"again, {added} rows longer", *AGENTSF, "forecast", path, "--horizon", 24)


def scale(folder, count=10_000):
    monthly = generated(folder, 1, 120, "MS", 12)
    forecast_time("one monthly series, chronos-2", monthly, "--method", "chronos-2")
    forecast_time("one monthly series, default", monthly)
    few, many = (
        forecast_time(f"{n:,} daily series, chronos-2", generated(folder, n, 730, "D", 7), "--method", "chronos-2")
        for n in (count // 10, count)
    )
    print(f"Ten times the series take {many / few:.1f} times as long.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tool, small, evaluate, many, long, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--count", type=int, help="windows, series or turns, in place of the part's own number")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AGENTSF_HOME"] = scratch
        parts[args.part](Path(scratch), **({"count": args.count} if args.count else {}))
