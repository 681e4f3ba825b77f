"""A capable model's recorded reviews of a generated canteen, whose town has days off that its region lacks."""

import json
from pathlib import Path

import holidays
import numpy as np
import pandas as pd

import agentsf
from tests.support.llm_server import scripted_llm
from tests.support.reviewers import days_of, series_of

# Written by a large general-purpose model, by series and origin.
RECORDED = Path(__file__).with_name("model_written_reviews.json")


def canteen():
    days = pd.date_range("2022-09-01", "2024-01-14")
    local = days.strftime("%m-%d").isin(["05-15", "11-09"])  # San Isidro and the Almudena
    off = days.isin(pd.to_datetime(list(holidays.ES(subdiv="MD", years=range(2022, 2025))))) | local
    bridge = (np.roll(off, 1) & (days.weekday == 4)) | (np.roll(off, -1) & (days.weekday == 0))
    away = (days.month == 8) | ((days.month == 12) & (days.day > 22)) | ((days.month == 1) & (days.day < 7))
    meals = np.where(off | (days.weekday > 4), 80, 400 * np.where(bridge | away, 0.6, 1))
    return pd.DataFrame({"date": days, "meals": np.random.default_rng(0).poisson(meals)})


def scores(**llm):
    about = {"describe": "Daily meals at an office canteen in the city of Madrid", "refine": "off"} if llm else {}
    return agentsf.evaluate(canteen(), 14, methods="hybrid", max_windows=6, step=14, **about, **llm)


def key(prompt):
    return f"{series_of(prompt)} {days_of(prompt)[0]:%Y-%m-%d}"


def test_a_capable_models_edits_lower_the_error():
    recorded = json.loads(RECORDED.read_text("utf-8"))
    with scripted_llm(lambda prompt: json.dumps(recorded[key(prompt)])) as server:
        reviewed = scores(**server.options)
    assert reviewed["mae"].iloc[-1] < 0.9 * scores()["mae"].iloc[-1]
    [record] = (finding for finding in reviewed.attrs["findings"] if finding["kind"] == "review")
    assert record["trusted"]
