"""How well `agentsf ask` answers 20 questions about the example shop.

python -m benchmarks.questions --llm NAME [--llm-url URL]

The questions are model-written. Each has the figures that a right answer holds, from the Python API, or its words.
"""

import argparse
import logging
import re
import statistics
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pandas as pd

import agentsf
from agentsf.tools.asking import run_question

FOLDER = Path(__file__).parents[1] / "examples"
FILE, NOTES = FOLDER / "shop.csv", FOLDER / "shop-notes.csv"  # its last day is Sunday 2025-12-14


@cache
def forecast(horizon, note=None, **options):
    notes = pd.read_csv(NOTES)
    if note:
        notes = pd.concat(
            [notes, pd.DataFrame([dict(zip(("date", "end", "effect", "unique_id", "on"), note, strict=False))])]
        )
    made = agentsf.forecast(FILE, horizon, notes=notes.fillna({"note": "What if"}), totals="all", llm="none", **options)
    return made.set_index(["unique_id", "ds"])


def on(item, day, horizon=14):
    return forecast(horizon).loc[(item, day), "forecast"]


def total(item, days, note=None, column="forecast", **options):
    return forecast(days, note, sum_over=days, **options).loc[item, column].iloc[0]


def usual(item, weekday):
    sales = pd.read_csv(FILE, parse_dates=["date"]).query("item == @item").tail(56)
    return sales["sales"][sales["date"].dt.day_name() == weekday].mean()


def change(days, *note):
    return abs(total("total", days, note) - total("total", days))


CANNOT = r"(?i)can(no|')t|no (price|revenue|tea|series|weather|data)|not (in|have|hold|contain|include)|doesn't|only"
QUESTIONS = {
    "How many cakes should I order for next week?": lambda: [
        total("cake", 7),
        total("cake", 7, column="forecast-q-95", quantile=0.95),
    ],
    "How much coffee will we sell tomorrow?": lambda: [on("coffee", "2025-12-15")],
    "What is the total of everything over the next 14 days, with a range?": lambda: [
        total("total", 14, column=name) for name in ("forecast", "forecast-lo-80", "forecast-hi-80")
    ],
    "What if we close on the 24th? How much do we lose in all?": lambda: [change(14, "2025-12-24", "", "=0")],
    "Why is Thursday the 25th so low?": "(?i)closed",
    "Why is cake so high on the 22nd?": "(?i)two cakes for one",
    "How much soup do I need for the next 10 days to be 90% sure not to run out?": lambda: [
        total("soup", 10, column="forecast-q-90", quantile=0.9)
    ],
    "How many coffees do we usually sell on a Saturday?": lambda: [usual("coffee", "Saturday")],
    "What were yesterday's cake sales? By yesterday I mean the last day in the file.": lambda: [
        pd.read_csv(FILE).query("item == 'cake'")["sales"].iloc[-1]
    ],
    "How much does the flyer promotion on 18 to 20 December add, over all items?": lambda: [_added("Flyer promotion")],
    "If soup sales fall by 20% from tomorrow on, how much soup will we sell in the next 7 days?": lambda: [
        total("soup", 7, ("2025-12-15", "onward", "-20%", "soup"))
    ],
    "Wie viel Suppe verkaufen wir nächste Woche insgesamt?": lambda: [total("soup", 7)],
    "What will our revenue in pounds be next week?": CANNOT,
    "How much tea will we sell next week?": CANNOT,
    "Is your forecast a week ahead better than just repeating last week?": r"(?i)^yes|lower|better|less error",
    "Which item sells most?": "(?i)coffee",
    "If we could bake only 50 cakes a day, how many would we sell in the next 14 days?": lambda: [
        total("cake", 14, ("2025-12-15", "onward", "<=50", "cake"))
    ],
    "What do we lose over the next two weeks if we shut on Sundays from now on?": lambda: [
        change(14, "2025-12-15", "onward", "=0", "", "Sun")
    ],
    "Give me the coffee totals for each of the next two weeks.": lambda: [
        *forecast(14, sum_over=7).loc["coffee", "forecast"]
    ],
    "How many cakes on Saturday 20 December, and how sure is that?": lambda: [
        *forecast(14).loc[("cake", "2025-12-20"), ["forecast", "forecast-lo-80", "forecast-hi-80"]]
    ],
}


def _added(note):
    [edits] = (found for found in agentsf.forecast(FILE, 14, notes=NOTES).attrs["findings"] if found["kind"] == "edits")
    return sum(edit["change"] for edit in edits["edits"] if edit["note"] == note)


def ask(question, **llm):
    return run_question(question, file=str(FILE), notes=str(NOTES), run=None, root=FOLDER, **llm)


def is_right(question, result):
    """Within 3%, since another horizon gives a slightly different forecast."""
    if isinstance(wanted := QUESTIONS[question], str):
        return bool(re.search(wanted, result["answer"])) and not result["unchecked"]
    said = [float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*(?:\.\d+)?", result["answer"])]
    found = (any(abs(number - figure) <= max(0.03 * figure, 1) for number in said) for figure in wanted())
    return all(found) and not result["unchecked"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llm", required=True)
    parser.add_argument("--llm-url")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    with ThreadPoolExecutor(10) as threads:
        results = list(threads.map(lambda one: ask(one, **vars(args), llm_timeout=3000), QUESTIONS))
    marks = list(map(is_right, QUESTIONS, results))
    for question, result, right in zip(QUESTIONS, results, marks, strict=True):
        print("right" if right else "WRONG", result["llm"]["calls"], question, f"\n  {result['answer']}")
    unchecked, calls = sum(len(one["unchecked"]) for one in results), [one["llm"]["calls"] for one in results]
    print(f"{sum(marks)} of {len(marks)} right, {unchecked} unchecked figures, median {statistics.median(calls)} calls")


if __name__ == "__main__":
    main()
