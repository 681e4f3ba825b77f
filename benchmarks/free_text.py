"""How well an LLM reads notes: the forecast from each note's words, against that from its right reading.

python -m benchmarks.free_text development|kept_aside --llm NAME [--llm-url URL]

The notes and their readings, in free_text_cases/, are model-written.
"""

import argparse
import logging
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import agentsf

CASES = Path(__file__).with_name("free_text_cases")


def cases_in(part):
    return tomllib.loads((CASES / f"{part}.toml").read_text("utf-8"))["case"]


@cache
def data_set(name):
    """The table and its horizon."""
    rng = np.random.default_rng(0)
    if name == "shop":
        return pd.read_csv(CASES.parents[1] / "examples" / "shop.csv").query("date >= '2025-09-01'"), 14
    if name == "calls":
        times = pd.date_range(end="2025-03-09 23:00", periods=5 * 168, freq="h")
        shape = np.where((times.hour >= 8) & (times.hour < 18), 1, 1 / 8.5)
        shape = shape * np.where(times.normalize().isin(pd.to_datetime(["2025-02-25", "2025-03-04"])), [[1.6], [1]], 1)
        columns = {"billing": rng.poisson(40 * shape[0]), "technical support": rng.poisson(90 * shape[1])}
        return pd.DataFrame({"time": times, **columns}).melt("time", var_name="line", value_name="calls"), 168
    times = pd.date_range(end="2025-06-01", periods=48, freq="MS")
    levels = {"North": 120_000, "South": 80_000, "Online": 45_000}
    swing = 1 + 0.08 * np.sin(2 * np.pi * times.month / 12)
    columns = {region: (level * swing * rng.normal(1, 0.02, 48)).round() for region, level in levels.items()}
    return pd.DataFrame({"month": times, **columns}).melt("month", var_name="region", value_name="revenue"), 12


def forecast(name, **options):
    return agentsf.forecast(*data_set(name), **options)


def same(first, second):
    """Within half a percent of each series' level."""
    first, second = (
        one.assign(id=one["unique_id"].str.casefold()).sort_values(["id", "ds"]) for one in (first, second)
    )
    if first["id"].tolist() != second["id"].tolist():
        return False
    level = second.groupby("id")["forecast"].transform("mean").to_numpy()
    return bool((abs(first["forecast"].to_numpy() - second["forecast"].to_numpy()) <= 0.005 * level).all())


def outcome(case, llm, **options):
    """right; refused, if it changed nothing and said so; or wrong."""
    plain = forecast(case["data"], **options)
    rows = pd.DataFrame(case["right"]).fillna("").assign(note="Event", known="2100-01-01")
    right = forecast(case["data"], notes=rows, **options) if case["right"] else plain
    read = forecast(case["data"], note=case["notes"], **llm, **options)
    said = any(line["kind"] == "note-unused" for line in read.attrs["attention"])
    withdrawn = "cancellation" in case["tags"] and any("Withdrawn" in line for line in read.attrs["messages"])
    if same(read, right) and (case["right"] or said or withdrawn):
        return "right", read
    return "refused" if said and same(read, plain) else "wrong", read


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["development", "kept_aside"])
    parser.add_argument("--llm", required=True)
    parser.add_argument("--llm-url")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    llm = {"llm": args.llm, "llm_url": args.llm_url, "llm_timeout": 3000}
    cases, score = cases_in(args.part), partial(outcome, llm=llm, tools="theta")
    with ThreadPoolExecutor(16) as threads:
        results = [score(cases[0]), *threads.map(score, cases[1:])]  # the first pays for the test of the model
    for case, (mark, read) in zip(cases, results, strict=True):
        if mark != "right":
            print(mark, case["notes"], *(line for line in read.attrs["messages"] if "LLM" in line), sep="\n  ")
    print(dict(Counter(mark for mark, _ in results)))


if __name__ == "__main__":
    main()
