"""Learns a prompt with a refiner of your own: a rule that reads the bias, in place of an LLM.

python examples/own_parts.py
"""

from pathlib import Path

import numpy as np

import agentsf
from agentsf.agents.evidence import bias_by_step
from agentsf.agents.refiner import Advice


class BiasRefiner:
    def advise(self, evidence):
        biases = [np.nanmean(bias_by_step(shown.attempts)) for shown in evidence]
        return [
            Advice(add=[f"Forecast about {abs(bias):.1f} {'lower' if bias > 0 else 'higher'} than you first think."])
            for bias in biases
        ]


def learn(**llm):
    shop = Path(__file__).with_name("shop.csv")
    parts = agentsf.Parts(refiner=BiasRefiner())
    return agentsf.optimize(shop, horizon=7, context=14, top_k=0, max_calls=60, parts=parts, **llm)


if __name__ == "__main__":
    print(learn())
