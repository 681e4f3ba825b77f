"""The default method's error over plain Chronos-2's: on real sets of many trades and countries, and on look-alikes.

python -m benchmarks.wide [FOLDER] [--development] [--only A B] [--without RULE] [--results DIR]
    [--llm NAME --llm-url URL]

FOLDER holds a Parquet file for each set, and SETS.tsv with each one's name, horizon, step and windows. --development
is the part to tune on: windows that end before the usual ones begin, and other seeds. Scores are kept under --results,
so a stopped run goes on from where it was. The part "year" is one window of 364 days, in the daily sets that have three
years. With --llm, the daily and hourly sets are reviewed, and scored against the default with no LLM.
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
CALENDAR_TRIALS, YEAR = 300, 364


def geometric_mean(ratios):
    return float(np.exp(np.log(ratios).mean()))


def real_sets(folder, development, *, year=False):
    """Each set's line of SETS.tsv, and its rows. One that is nearly all scored has no part for development."""
    specs = pd.read_csv(folder / "SETS.tsv", sep="\t")
    if year:
        specs = specs[specs["frequency"] == "D"].assign(horizon=YEAR, step=YEAR, windows=1)
    for spec in specs.itertuples():
        table = pd.read_parquet(folder / f"{spec.name}.parquet")
        if development:
            scored = (spec.windows - 1) * spec.step + spec.horizon
            table = table[table.groupby("unique_id")["ds"].rank(ascending=False) > scored]
        if len(table) >= (3 if year else 4) * spec.horizon * max(table["unique_id"].nunique(), 1):
            yield spec, table


def real_scores(spec, table, method, options):
    """A row for each series."""
    windows = {"step": spec.step, "max_windows": spec.windows} | ({"describe": spec.about} if "llm" in options else {})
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


def report_real(default, plain, title="Real sets"):
    by_series = (default["mase"] / plain["mase"]).dropna()
    own, theirs = default.groupby("set").mean(), plain.groupby("set").mean()
    ratios, losses = own["mase"] / theirs["mase"], own["sql"] / theirs["sql"]
    columns = {"MASE": ratios, "quantile loss": losses, "coverage": own["coverage"]}
    print(pd.DataFrame(columns | {"worst series": by_series.groupby("set").max()}).round(3).to_string())
    print(
        f"{title}: MASE {geometric_mean(ratios):.4f}, at worst {ratios.max():.3f} ({ratios.idxmax()}); "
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
    parser.add_argument("--only", nargs="*", help="sets, families of look-alikes, real, year, generated or calendars")
    parser.add_argument("--without", choices=SWITCHES, help="an automatic rule to switch off")
    parser.add_argument("--results", type=Path)
    parser.add_argument("--llm")
    parser.add_argument("--llm-url")
    args = parser.parse_args()
    logging.disable(logging.WARNING)

    def sets(**which):
        found = real_sets(args.folder, args.development, **which) if args.folder else ()
        wanted = ((spec, table) for spec, table in found if not args.llm or spec.frequency in ("D", "h"))
        return {spec.name + "-year" * bool(which): partial(real_scores, spec, table) for spec, table in wanted}

    families = [*look_alikes.SIGNALS, *look_alikes.FAULTS]
    parts = {"real": (report_real, sets())}
    if not args.llm:
        generated = {family.__name__: partial(generated_scores, family, args.development) for family in families}
        parts |= {"year": (partial(report_real, title="A year ahead"), sets(year=True))}
        parts |= {"generated": (report_generated, generated)}
    # One call at a time, in time order, for an answerer that remembers.
    reviewed = ("hybrid", {"llm": args.llm, "llm_url": args.llm_url, "llm_timeout": 3000, "concurrency": 1})
    switch = SWITCHES[args.without] if args.without else nullcontext
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(args.results or scratch, "development" if args.development else "usual")

        def scores(works, label, competitor):
            paths = {results / label / f"{name}.csv": work for name, work in works.items()}
            return pd.concat(kept(path, partial(work, *competitor)) for path, work in paths.items())

        for part, (report, works) in parts.items():
            if works := {name: work for name, work in works.items() if not args.only or {name, part} & {*args.only}}:
                if args.llm:
                    report(scores(works, "reviewed", reviewed), scores(works, "default", DEFAULT))
                    return
                plain = scores(works, "chronos-2", PLAIN)
                with switch():
                    report(scores(works, f"without {args.without}" if args.without else "default", DEFAULT), plain)
    if "calendars" in (args.only or ["calendars"]):
        print(f"A calendar was found in {false_calendars(args.development):.1%} of the series that have none.")


if __name__ == "__main__":
    main()
