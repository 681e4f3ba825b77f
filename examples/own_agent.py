"""Teaches an agent of your own from labelled cases: here, which team of a shop takes a customer's message.

    python examples/own_agent.py gpt-6-luna
    agentsf view

The cases are generated from model-written phrases. The shop has habits that no LLM could guess, and the search finds
them in the mistakes.
"""

import itertools
import sys
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

import agentsf


class Route(BaseModel):
    team: Literal["billing", "delivery", "product", "manager"]


class Router(agentsf.PromptAdapter):
    templates = Path(__file__).with_name("router")  # system.jinja and user.jinja, which get `case` and `lessons`
    reply = Route

    def loss(self, case, reply):
        return float(reply is None or reply.team != case["team"])

    def feedback(self, case, reply):
        return f"It belongs to {case['team']}."


TOPICS = {
    "billing": ["I was charged twice for the {}.", "I want to send the {} back.", "How do I return the {}?"],
    "delivery": ["The {} has not arrived.", "The {} came with a crack in it.", "One part of the {} is missing."],
    "product": ["Does the {} come in green?", "My voucher for the {} is refused.", "Can I use a coupon on the {}?"],
    "manager": ["I would like forty of the {} for my school.", "I am a journalist, writing about the {}."],
}
ITEMS = ["lamp", "kettle", "mirror", "desk", "clock", "teapot", "stool", "radio"]
CASES = [
    {"message": phrase.format(item), "team": team}
    for (team, phrases), item in itertools.product(TOPICS.items(), ITEMS)
    for phrase in phrases
]


def learn(**options):
    return agentsf.optimize(CASES, method=Router(), **options)


if __name__ == "__main__":
    prompt = learn(llm=sys.argv[1], out="router.toml")
    print(*prompt.texts, prompt.held_out, sep="\n")
