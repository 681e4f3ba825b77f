"""A generated series with a listing, and an LLM that knows which of its acts draw a crowd."""

import json
import re
from zlib import crc32

import numpy as np
import pandas as pd

LOUD = "Is this a loud act?"
TEAMS = [f"Team{letter}" for letter in "ABCDEFGHIJKLMNOP"]


def town(days=560, seed=0, *, home=0.5, after=0.0, loud=0.0, freq="D"):
    """Sales, which end 14 rows before the listing does, and the truth of those rows. `home` matches add that share."""
    rng, dates = np.random.default_rng(seed), pd.date_range("2022-01-03", periods=days + 14, freq=freq)
    added, rows = np.zeros(len(dates) + 1), []
    for day, date in enumerate(dates):
        if day % 14 == 3 or rng.random() < 0.08:
            rows.append((date, f"Rovers v {rng.choice(TEAMS)}"))
            added[day : day + 2] += [home, after]
        if rng.random() < 0.15:
            rows.append((date, f"{rng.choice(TEAMS)} v Rovers"))
        if rng.random() < 0.25:
            rows.append((date, act := f"act{seed}x{day}"))
            added[day] += loud * is_loud(act)
    usual = 200 * np.array([0.9, 0.9, 1, 1, 1.2, 1.3, 0.7])[dates.dayofweek] * (1 + added[:-1])
    sales = pd.DataFrame({"ds": dates, "y": usual * rng.normal(1, 0.04, len(dates))})
    return sales[:days], pd.DataFrame(rows, columns=["date", "note"]), usual[days:]


def is_loud(text):
    return text.startswith("act") and crc32(text.encode()) % 2 == 0


def is_reading(prompt):
    return "You read the entries of a listing" in prompt


def texts_in(prompt):
    return [json.loads(text) for text in re.findall(r'^\d+\. (".*")$', prompt.split("Entries:\n")[1], re.M)]


def knowing(prompt):
    """It can answer one question, which its refiner offers beside an idle one."""
    if is_reading(prompt):
        questions = re.findall(r"^\d+\. (.*)$", prompt.split("Questions:\n")[1].split("\n\n")[0], re.M)
        digits = (
            [9 * is_loud(text) if asked == LOUD else crc32((asked + text).encode()) % 10 for asked in questions]
            for text in texts_in(prompt)
        )
        return "\n".join(f"{number}: {' '.join(map(str, own))}" for number, own in enumerate(digits, start=1))
    if "Current questions:" in prompt:
        idle = f"Does this start late, try {prompt.count(chr(10) + '- Does this')}?"
        return json.dumps({"lessons": [LOUD, idle]})
    return '{"edits": []}'
