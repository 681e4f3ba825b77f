"""A scripted LLM that plays RAGPOT's three agents."""

import json
import re

import numpy as np


def is_description(prompt):
    return "You keep a memory bank" in prompt


def is_refinement(prompt):
    return "You coach a time series forecaster" in prompt


def is_forecast(prompt):
    return "Context, oldest first" in prompt and not is_refinement(prompt)


def array_after(label, prompt):
    found = re.search(re.escape(label) + r"[^\[]*(\[.*?\])", prompt)
    return np.array(json.loads(found[1]), dtype=float) if found else None


def playing(effects=(), *, bias=2.0, offers=None, done=False):
    """It repeats the first forecast, or else the last value, plus a bias that each lesson in `effects` shifts.

    The refiner offers the first of `offers` that its prompt does not hold yet.
    """
    effects = dict(effects)

    def reply(prompt):
        if is_description(prompt):
            return f"A stretch that ends at {array_after('Segment:', prompt)[-1]}."
        if is_refinement(prompt):
            new = [lesson for lesson in (effects if offers is None else offers) if lesson not in prompt]
            return json.dumps({"lessons": new[:1], "done": done})
        horizon = int(re.search(r"next (\d+) values", prompt)[1])
        base = array_after("First forecast:", prompt)
        if base is None:
            base = np.full(horizon, array_after("Context, oldest first:", prompt)[-1])
        return json.dumps((base + bias + sum(by for lesson, by in effects.items() if lesson in prompt)).tolist())

    return reply
