"""The default method's error over plain Chronos-2's: on real sets of many trades and countries, and on look-alikes.

python -m benchmarks.wide [FOLDER] [--development] [--only A B] [--without RULE] [--results DIR]

FOLDER holds a Parquet file for each set, and SETS.tsv with each one's name, horizon, step and windows. --development
is the part to tune on: windows that end before the usual ones begin, and other seeds. Scores are kept under --results,
so a stopped run goes on from where it was.
"""

import argparse
import logging
import tempfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import agentsf
from benchmarks import look_alikes
from benchmarks.switches import SWITCHES

PLAIN, DEFAULT = ("chronos-2", {"outliers": "keep"}), ("hybrid", {})
CALENDAR_TRIALS = 300


def geometric_mean(ratios):
    return float(np.exp(np.log(ratios).mean()))


def real_sets(folder, development):
    """Each set's line of SETS.tsv, and its rows. One that is nearly all scored has no part for development."""
    for spec in pd.read_csv(folder / "SETS.tsv", sep="\t").itertuples():
        table = pd.read_parquet(folder / f"{spec.name}.parquet")
        if development:
            scored = (spec.windows - 1) * spec.step + spec.horizon
            table = table[table.groupby("unique_id")["ds"].rank(ascending=False) > scored]
        if len(table) >= 4 * spec.horizon * max(table["unique_id"].nunique(), 1):
            yield spec, table


def real_scores(spec, table, method, options):
    """A row for each series."""
    windows = {"step": spec.step, "max_windows": spec.windows}
    with tempfile.TemporaryDirectory() as out:
        agentsf.evaluate(table, spec.horizon, methods=method, point="median", out=out, **windows, **options)
        each = pd.read_csv(Path(out, "series_metrics.csv"), dtype={"unique_id": str})
    return each.loc[each["method"] == method, ["unique_id", "mase", "sql", "coverage"]].assign(set=spec.name)


def generated_scores(family, development, method, options):
    """A row for each case. Its error counts from 1% of the series' size, so that two near 0 compare as equal."""
    rows = []
    for number, case in enumerate(look_alikes.cases(family, seed=int(not development))):
        made = agentsf.forecast(case.data, case.horizon, method=method, point="median", **options)
        own = made[made["unique_id"] == case.name]
        point, low, high = own[["forecast", "forecast-lo-80", "forecast-hi-80"]].to_numpy().T
        least = 0.01 * case.table["y"][: -case.horizon].abs().mean()
        held = (low <= case.truth) & (case.truth <= high)
        rows.append((family.__name__, number, max(np.abs(point - case.truth).mean(), least), held.mean()))
    return pd.DataFrame(rows, columns=["set", "unique_id", "mae", "coverage"])


def false_calendars(development):
    """The share of generated series with no holidays that are given a calendar."""
    rng = np.random.default_rng(int(not development))
    tables = (look_alikes.without_a_calendar(rng) for _ in range(CALENDAR_TRIALS))
    runs = (agentsf.forecast(table, 1, tools="naive") for table in tables)
    return np.mean([any(found["kind"] == "calendar" for found in run.attrs["findings"]) for run in runs])


def kept(path, work):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        work().to_csv(path, index=False)
    return pd.read_csv(path, dtype={"unique_id": str}).set_index(["set", "unique_id"])


def report_real(default, plain):
    by_series = (default["mase"] / plain["mase"]).dropna()
    own, theirs = default.groupby("set").mean(), plain.groupby("set").mean()
    ratios, losses = own["mase"] / theirs["mase"], own["sql"] / theirs["sql"]
    columns = {"MASE": ratios, "quantile loss": losses, "coverage": own["coverage"]}
    print(pd.DataFrame(columns | {"worst series": by_series.groupby("set").max()}).round(3).to_string())
    print(
        f"Real sets: MASE {geometric_mean(ratios):.4f}, at worst {ratios.max():.3f} ({ratios.idxmax()}); "
        f"{(by_series > 1.2).sum()} of {len(by_series)} series ({(by_series > 1.2).mean():.1%}) above 1.2; "
        f"quantile loss {geometric_mean(losses):.4f}; coverage {own['coverage'].mean():.1%}."
    )


def report_generated(default, plain):
    ratios = default["mae"] / plain["mae"]
    each = ratios.groupby("set", sort=False)
    table = pd.DataFrame({"error": each.agg(geometric_mean), "above 1.3": each.agg(lambda own: (own > 1.3).sum())})
    table["coverage"], table["plain's"] = (scores["coverage"].groupby("set").mean() for scores in (default, plain))
    print(table.round(2).to_string())
    for name, families in (("Signals", look_alikes.SIGNALS), ("Faults", look_alikes.FAULTS)):
        if len(own := ratios[ratios.index.isin([family.__name__ for family in families], level="set")]):
            coverage = table["coverage"][own.index.unique("set")]
            print(
                f"{name}: error {geometric_mean(own):.3f}; {(own > 1.3).sum()} of {len(own)} cases "
                f"({(own > 1.3).mean():.1%}) above 1.3; lowest coverage {coverage.min():.0%} ({coverage.idxmin()})."
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--only", nargs="*", help="sets, families of look-alikes, real, generated or calendars")
    parser.add_argument("--without", choices=SWITCHES, help="an automatic rule to switch off")
    parser.add_argument("--results", type=Path)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    sets = real_sets(args.folder, args.development) if args.folder else ()
    families = [*look_alikes.SIGNALS, *look_alikes.FAULTS]
    parts = {
        "real": (report_real, {spec.name: partial(real_scores, spec, table) for spec, table in sets}),
        "generated": (report_generated, {f.__name__: partial(generated_scores, f, args.development) for f in families}),
    }
    switch = SWITCHES[args.without] if args.without else nullcontext
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(args.results or scratch, "development" if args.development else "usual")

        def scores(works, label, competitor):
            paths = {results / label / f"{name}.csv": work for name, work in works.items()}
            return pd.concat(kept(path, partial(work, *competitor)) for path, work in paths.items())

        for part, (report, works) in parts.items():
            if works := {name: work for name, work in works.items() if not args.only or {name, part} & {*args.only}}:
                plain = scores(works, "chronos-2", PLAIN)
                with switch():
                    report(scores(works, f"without {args.without}" if args.without else "default", DEFAULT), plain)
    if "calendars" in (args.only or ["calendars"]):
        print(f"A calendar was found in {false_calendars(args.development):.1%} of the series that have none.")


if __name__ == "__main__":
    main()
