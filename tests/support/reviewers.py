"""Scripted LLMs that review the hybrid's daily forecasts, and data that leaves them something to find."""

import json
import re

import numpy as np
import pandas as pd

PAYDAYS, RISE = (5, 15, 25), 0.6


def with_paydays(rows, *, start="2020-01-01", seed=0, noise=0.03):
    """A weekly cycle around 100, which is higher on a tenth of the days."""
    days = pd.date_range(start, periods=rows)
    usual = 100 + 10 * np.sin(2 * np.pi * np.arange(rows) / 7)
    return usual * (1 + RISE * days.day.isin(PAYDAYS)) * np.random.default_rng(seed).normal(1, noise, rows)


def is_review(prompt):
    return "You review a statistical forecast" in prompt


def days_of(prompt):
    return pd.date_range(*re.search(r"The forecast, from (\S+) to (\S+):", prompt).groups())


def series_of(prompt):
    return json.loads(re.search(r'Series: (".*?")\. About the data', prompt)[1])


def edit(first, percent, last=None, *, why="Payday", cause="annual event"):
    first, last = (f"{pd.Timestamp(day):%Y-%m-%d}" for day in (first, last or first))
    return {"why": why, "cause": cause, "first": first, "last": last, "percent": percent}


def reviewing(edits_for, *, lessons=()):
    """Replies with `edits_for(the forecast's days, the prompt)`. The refiner offers each of `lessons` once."""

    def reply(prompt):
        if is_review(prompt):
            return json.dumps({"edits": edits_for(days_of(prompt), prompt)})
        new = [lesson for lesson in lessons if lesson not in prompt]
        return json.dumps({"lessons": new[:1], "done": not new})

    return reply


def on_paydays(percent):
    return lambda days, _: [edit(day, percent) for day in days if day.day in PAYDAYS]


helpful = reviewing(on_paydays(100 * RISE))
harmful = reviewing(lambda days, _: [edit(days[0], 50, days[-1], why="A boom")])
silent = reviewing(lambda *_: [])
