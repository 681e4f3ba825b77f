"""What a listing of events does to the error: at Chicago's stations, at a New York music venue, and in generated data.

python -m benchmarks.listings FOLDER [--development] [--only CASE ...] [--arms ARM ...] [--results DIR]
    [--llm NAME --refiner-llm NAME --llm-url URL]

Errors are MAE as a share of Chronos-2's, in a geometric mean over the series. --development ends each series before
the usual windows begin. `optimize` learns from the rows before the first window. The arms "starting question" and
"learned questions" have no kinds by words and no review, and "everything" has both.
"""

import argparse
import logging
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import tomlkit

import agentsf
from agentsf.agents.listing.reader import first_question
from agentsf.backtest.compare import compare
from benchmarks import performers


class Case(NamedTuple):
    files: tuple[str, ...]
    horizon: int
    windows: int
    about: str


TERMINAL_5 = ("terminal5-pickups.csv", "terminal5-shows.csv")
TAXIS = "daily taxi pickups around Terminal 5, a music venue in New York"
CASES = {
    "chicago": Case(("chicago-stations.csv", "chicago-games.csv"), 14, 26, "daily entries at Chicago L stations"),
    "terminal-5": Case(TERMINAL_5, 14, 39, TAXIS),
    "terminal-5-next-day": Case(TERMINAL_5, 1, 182, TAXIS),
    "performers": Case((), 14, 20, performers.ABOUT),
}
PLAIN_ARMS, LLM_ARMS = ("no listing", "no LLM", "shuffled"), ("starting question", "learned questions", "everything")


class NoReview:
    def forecast(self, briefings):
        return [agentsf.Forecast(briefing.task.default) for briefing in briefings]


def tables(case, folder, development):
    if not case.files:
        return performers.tables(seed=int(not development))
    data, listing = (pd.read_csv(folder / name) for name in case.files)
    scored = max(other.horizon * other.windows for other in CASES.values() if other.files == case.files)
    return without_last(data, scored * development), listing


def without_last(data, rows):
    return data[data["date"].rank(method="dense", ascending=False) > rows]


def errors(data, case, method="hybrid", **options):
    """(window, series) mean absolute errors."""
    with tempfile.TemporaryDirectory() as out:
        windows = {"step": case.horizon, "max_windows": case.windows}
        agentsf.evaluate(data, case.horizon, methods=method, point="median", out=out, **windows, **options)
        rows = pd.read_csv(Path(out, "predictions.csv"))
    return (rows[method] - rows["y"]).abs().groupby([rows["cutoff"], rows["unique_id"]]).mean().unstack()


def arm_errors(arm, data, listing, case, prompt, llm):
    if arm == "no listing":
        return errors(data, case)
    if arm == "shuffled":
        days = pd.date_range(listing["date"].min(), listing["date"].max())
        listing = listing.assign(date=np.random.default_rng(0).choice(days, len(listing)))
    options = {"notes": listing, "notes_planned": True}
    if arm in PLAIN_ARMS:
        return errors(data, case, **options)
    options |= {**llm, "describe": case.about}
    question = first_question(case.about, sorted(set(data.get("station", ()))))
    start = {"search_words": arm == "everything", "kinds": [{"text": question}]}
    prompt.write_text(tomlkit.dumps({"format": 3, "method": "hybrid", "horizon": case.horizon, "listing": start}))
    if arm != "starting question":
        past = without_last(data, case.horizon * case.windows)
        agentsf.optimize(past, case.horizon, method="hybrid", prompt=prompt, out=prompt, **options)
    parts = {} if arm == "everything" else {"parts": agentsf.Parts(forecaster=NoReview())}
    return errors(data, case, prompt=prompt, **options | parts | {"refiner_llm": None})


def kept(path, work):
    if not path.exists():
        work().to_csv(path)
    return pd.read_csv(path, index_col=0)


def report(name, plain, found):
    table = pd.DataFrame({arm: own.mean() / plain.mean() for arm, own in found.items()})
    table.loc["all"] = np.exp(np.log(table).mean())
    table.loc["MAE"] = [own.mean(axis=None) for own in found.values()]
    print(f"{name}: Chronos-2's MAE is {plain.mean(axis=None):.1f}.\n{table.round(3).to_string()}", flush=True)
    if {*LLM_ARMS[:2]} <= found.keys():
        before, after = ((found[arm] / found[LLM_ARMS[0]].mean()).mean(axis=1) for arm in LLM_ARMS[:2])
        change = compare(before, after, overlap=1)
        print(
            "Learning changed the error by {:+.1%} (95% interval {:+.1%} to {:+.1%}).".format(
                change.change, *change.bounds
            )
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--only", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument("--arms", nargs="*", choices=PLAIN_ARMS + LLM_ARMS)
    parser.add_argument("--results", type=Path, help="keeps the errors and the prompts, so that a run can go on")
    for flag in ("--llm", "--refiner-llm", "--llm-url"):
        parser.add_argument(flag)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    llm = {
        "llm": args.llm,
        "refiner_llm": args.refiner_llm,
        "llm_url": args.llm_url,
        "llm_timeout": 3000,
        "concurrency": 1,  # in time order, for an answerer that remembers
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.only:
            case, folder = CASES[name], Path(args.results or scratch, name + "-development" * args.development)
            folder.mkdir(parents=True, exist_ok=True)
            data, listing = tables(case, args.folder, args.development)
            found = {
                arm: kept(
                    folder / f"{arm}.csv", partial(arm_errors, arm, data, listing, case, folder / f"{arm}.toml", llm)
                )
                for arm in args.arms or PLAIN_ARMS + LLM_ARMS * bool(args.llm)
            }
            report(name, kept(folder / "chronos-2.csv", partial(errors, data, case, "chronos-2")), found)


if __name__ == "__main__":
    main()
