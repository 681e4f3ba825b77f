"""The hybrid's MASE as a share of Chronos-2's on eight real files: with no calendar, with one, and with a reviewer.

python -m benchmarks.reviewer FOLDER RESULTS [--development] [--files A B] [--runs default region]
python -m benchmarks.reviewer FOLDER RESULTS --runs reviewer --llm NAME [--refiner-llm NAME] [--llm-url URL]

Each score is kept under RESULTS, so a stopped run goes on from where it was. --development scores windows that all
end before the usual ones begin. The LLM is asked in time order, one call at a time.
"""

import argparse
import json
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import agentsf


@dataclass(frozen=True)
class Case:
    file: str
    target: str | None
    region: str
    horizon: int
    windows: int
    step: int
    description: str


CASES = {
    "madrid": Case(
        "public-transport-madrid.csv",
        "metro,road",
        "ES-MD",
        14,
        24,
        14,
        "Daily passengers on Madrid's public transport",
    ),
    "bicimad": Case("bicimad_users.csv", None, "ES-MD", 14, 26, 14, "Daily users of Madrid's public bike scheme"),
    "visits": Case(
        "visitas_por_dia_web_cienciadedatos.csv",
        None,
        "ES",
        14,
        15,
        14,
        "Daily visitors to a Spanish-language data science tutorial site",
    ),
    "fuel": Case(
        "consumos-combustibles-mensual.csv",
        "Gasolinas,Gasoleos,GLPs",
        "ES",
        12,
        12,
        12,
        "Monthly fuel consumption in Spain, tonnes",
    ),
    "cafes": Case(
        "expenditures_australia.csv",
        None,
        "AU-VIC",
        12,
        20,
        12,
        "Monthly turnover of cafes and restaurants in Victoria, Australia",
    ),
    "retail": Case("example_retail_sales.csv", None, "US", 12, 12, 12, "Monthly US retail sales"),
    "bikes": Case(
        "bike_sharing_dataset_clean.csv", "users", "US-DC", 48, 24, 360, "Hourly bike rentals in Washington DC"
    ),
    "buildings": Case("bdg2_hourly_sample.csv", "all", "US", 48, 10, 216, "Hourly electricity use of a US building"),
}
LLM_RUNS = {"reviewer": {}, "no memories": {"top_k": 0}, "no lessons": {"refine": "off"}}
RUNS = ["chronos-2", "no calendar", "default", "region", *LLM_RUNS]


def score(case, run, args):
    table, windows = pd.read_csv(args.folder / case.file, dtype=str), case.windows
    if args.development:
        table, windows = table[: -(case.windows - 1) * case.step - case.horizon], min(case.windows, 12)
    options = {"no calendar": {"holidays": "none"}, "region": {"holidays": case.region}}.get(run, {})
    if run in LLM_RUNS:
        llm = {"llm": args.llm, "refiner_llm": args.refiner_llm, "llm_url": args.llm_url, "llm_timeout": 3000}
        options = {"refine": "once"} | LLM_RUNS[run] | llm | {"describe": case.description, "concurrency": 1}
    method = "chronos-2" if run == "chronos-2" else "hybrid"
    windows = {"max_windows": windows, "step": case.step, "target": case.target}
    scores = agentsf.evaluate(table, case.horizon, methods=method, point="median", **windows, **options)
    return {"mase": scores["mase"].iloc[-1], "messages": list(scores.attrs["messages"])}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--files", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument("--runs", nargs="*", choices=RUNS, default=RUNS[:4])
    for name in ("--llm", "--refiner-llm", "--llm-url"):
        parser.add_argument(name)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    args.results.mkdir(parents=True, exist_ok=True)
    for name in args.files:
        for run in args.runs:
            if not (path := args.results / f"{name}.{run}.json").exists():
                path.write_text(json.dumps(score(CASES[name], run, args), indent=1))
    found = {tuple(path.stem.split(".")): json.loads(path.read_text())["mase"] for path in args.results.glob("*.json")}
    table = pd.Series(found).unstack().reindex(index=list(CASES), columns=RUNS).dropna(axis=1, how="all")
    if "chronos-2" in table:
        table.iloc[:, 1:] = table.iloc[:, 1:].div(table["chronos-2"], axis=0)
    table.loc["geometric mean"] = np.exp(np.log(table).mean(skipna=False))
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
