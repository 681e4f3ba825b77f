"""Score agentsf on a fev task: python fev_task.py TABLE.parquet --horizon 7 [options of agentsf forecast]

fev's dependencies clash with agentsf's, so this runs in an environment of its own and calls the agentsf command.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import fev
import pandas as pd


def predict(task, window, options=(), agentsf="agentsf"):
    """One window's forecasts, in fev's format. agentsf is given only what fev allows at that origin."""
    past, future, _ = fev.convert_input_data(window, adapter="pandas")
    keys, known = [task.id_column, task.timestamp_column], task.known_dynamic_columns
    columns = {"predictions": "forecast"} | {str(q): f"forecast-q-{100 * q:g}" for q in task.quantile_levels}
    predictions = {}
    with tempfile.TemporaryDirectory() as folder:
        past_file, future_file, out = (Path(folder, f"{name}.parquet") for name in ("past", "future", "out"))
        past.to_parquet(past_file)
        future[keys + known].to_parquet(future_file)
        for target in task.target_columns:
            command = [agentsf, "forecast", past_file, "--horizon", str(task.horizon), "--out", out, "--quiet"]
            command += ["--id", keys[0], "--time", keys[1], "--target", target, "--point", "median"]
            command += ["--future", future_file] if known else []
            command += ["--quantile", ",".join(map(str, task.quantile_levels))] if task.quantile_levels else []
            subprocess.run([*command, *options], check=True, stdout=subprocess.DEVNULL)
            series = dict(list(pd.read_parquet(out).groupby("unique_id")))
            predictions[target] = [
                {name: series[key][column].tolist() for name, column in columns.items()}
                for key in past[task.id_column].unique()
            ]
    return predictions


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("table", help="a Parquet file with the columns id, timestamp and target")
    parser.add_argument("--horizon", type=int, required=True)
    parser.add_argument("--windows", type=int, default=2)
    parser.add_argument("--seasonality", type=int, default=1, help="the lag that scales fev's errors")
    parser.add_argument("--known", nargs="+", default=[], help="columns known in advance")
    parser.add_argument("--agentsf", default="agentsf", help="the agentsf command, if it is not on the PATH")
    args, options = parser.parse_known_args()

    task = fev.Task(
        dataset_path=args.table,
        horizon=args.horizon,
        num_windows=args.windows,
        seasonality=args.seasonality,
        known_dynamic_columns=args.known,
        eval_metric="MASE",
        extra_metrics=["SQL"],
        quantile_levels=[0.1, 0.5, 0.9],
    )
    predictions = [predict(task, window, options, args.agentsf) for window in task.iter_windows()]
    print(json.dumps(task.evaluation_summary(predictions, model_name="agentsf"), indent=2, default=str))


if __name__ == "__main__":
    main()
