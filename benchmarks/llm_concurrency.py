"""RAGPOT's time against a loopback LLM that answers in 200 ms, beside the least that its calls allow.

    python -m benchmarks.llm_concurrency

The graph asks in batches, each waiting on the one before. At concurrency 16, a batch of n calls needs at least
ceil(n / 16) replies' time. The clock runs from the start of the method's fit to the end of its forecasts, with
the libraries already imported.
"""

import math
import os
import tempfile
import time
from unittest.mock import patch

import agentsf
from agentsf.graphs.ragpot import Ragpot
from agentsf.llm.client import LLMClient
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import playing

DELAY_S, CONCURRENCY = 0.2, 16
LESSONS = {f"Lower the forecast, step {step}.": -0.3 for step in range(5)}


def timed(step, seconds: list[float]):
    def run(*arguments):
        start = time.perf_counter()
        result = step(*arguments)
        seconds.append(time.perf_counter() - start)
        return result

    return run


def measure(refine: str, windows: int, delay: float) -> str:
    batches, in_graph, in_client = [], [], []
    ask = timed(LLMClient.ask, in_client)

    def counted(client, requests):
        before = client.usage
        answers = ask(client, requests)
        batches.append((client.usage - before).calls)
        return answers

    with (
        tempfile.TemporaryDirectory() as os.environ["AGENTSF_HOME"],
        scripted_llm(playing(LESSONS), delay=delay) as server,
        patch.object(LLMClient, "ask", counted),
        patch.multiple(Ragpot, fit=timed(Ragpot.fit, in_graph), predict=timed(Ragpot.predict, in_graph)),
    ):
        options = {"refine": refine, "policy": "append", "max_windows": windows, "step": 8, "concurrency": CONCURRENCY}
        agentsf.evaluate("co2", 32, methods="ragpot", **options, **server.options)
    least = sum(math.ceil(calls / CONCURRENCY) for calls in batches) * DELAY_S
    return (
        f"--refine {refine}: {sum(batches)} calls need at least {least:.1f} s; the graph took "
        f"{sum(in_graph) / least:.2f} times that, of which {sum(in_client) / least:.2f} in the client"
    )


if __name__ == "__main__":
    measure("once", 2, delay=0)
    print(measure("once", 100, DELAY_S))
    print(measure("rolling", 100, DELAY_S))
