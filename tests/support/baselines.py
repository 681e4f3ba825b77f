"""The prompt baselines on a scripted server."""

import json
import re

from agentsf.core.options.settings import Settings
from agentsf.graphs.baselines import build
from agentsf.graphs.resources import Resources
from tests.support.llm_server import scripted_llm
from tests.support.series import history_of


def baseline(name, server, **options):
    return build(name, Resources(Settings.of(server.options | options)))


def run(name, reply, series, *, horizon=4, origin=None, options=None, **history):
    """One window's forecast, and the prompts that fitting and forecasting sent."""
    with scripted_llm(reply) as server:
        method = baseline(name, server, **options or {})
        method.fit(history_of(series, horizon=horizon, origin=origin, **history))
        (forecast,) = method.predict([series.window(origin or len(series), horizon)])
    return forecast, server.prompts


def flat_reply(level):
    """Answers any prompt in the form that it asks for, with every value at `level`."""

    def reply(prompt):
        if "Reply with one JSON object" in prompt:
            return json.dumps({"lessons": ["Aim lower."], "instructions": ["Aim lower."], "done": False})
        if count := re.search(r"next (\d+) whole numbers", prompt):
            return f"{round(1000 * level)}," * int(count[1])
        count = re.search(r"exactly (\d+) numbers", prompt)
        return json.dumps([level] * int(count[1])) if count else "It rises and falls."

    return reply


def arrays_in(text):
    return [json.loads(array) for array in re.findall(r"\[[-\d.,]+\]", text)]
