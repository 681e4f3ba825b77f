"""Replies a minute from `local`, beside a plain one-prompt `generate` loop on the same model.

    python benchmarks/local_llm.py [--replies 32] [--plain 4] [--model NAME] [--temperature T]

The prompts are like the forecaster's: fixed rules, three memories and 96 values of the Mauna Loa series.
The plain loop writes as many tokens as `local` did for the same prompt. Loading is not timed.
"""

import argparse
import os
import resource
import tempfile
import time

import numpy as np

from agentsf.core.options.llm import LLMOptions
from agentsf.llm.client import LLMClient, Request
from agentsf.llm.models import STAND_IN
from agentsf.llm.replies import Numbers

HORIZON, CONTEXT = 32, 96
RULES = """You forecast a time series. You are given its latest values, scaled to a mean of 0 and a deviation
of 1, and some earlier stretches that resembled them, each with what came next. Write the next 32 values.
Rules:
- Start near the last value, unless the series has just been jumping about.
- Keep the size of the recent rises and falls, and the spacing of the turning points.
- Treat the earlier stretches as hints about direction and timing. Do not copy them.
- Stay within a range that the series could plausibly reach in so few steps.
- If a cycle is plain, carry it on at the same period and the same height.
- If there is a trend, let it go on, but no faster than it has been going.
- If the stretches disagree with one another, give most weight to the latest values.
Reply with a JSON array of exactly 32 numbers, each with two decimals, and nothing else."""


def forecast_requests(count: int, temperature: float) -> list[Request]:
    from statsmodels.datasets import co2

    values = co2.load_pandas().data["co2"].interpolate().to_numpy()
    random = np.random.default_rng(0)

    def scaled(origin: int, shown: slice) -> str:
        stretch = values[origin - CONTEXT : origin + HORIZON]
        z = (stretch - stretch[:CONTEXT].mean()) / stretch[:CONTEXT].std()
        return "[" + ", ".join(f"{value:.2f}" for value in z[shown]) + "]"

    requests = []
    for origin in np.linspace(600, len(values) - HORIZON, count).astype(int):
        earlier = random.integers(CONTEXT, origin - HORIZON, 3)
        hints = [f"Next came: {scaled(start, slice(CONTEXT, None))}" for start in earlier]
        user = "\n".join([*hints, f"Latest values: {scaled(origin, slice(CONTEXT))}"])
        requests.append(Request("forecast", RULES, user, Numbers(HORIZON), temperature))
    return requests


def plain_seconds(source: str, requests: list[Request], lengths: list[int]) -> float:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(source), AutoModelForCausalLM.from_pretrained(source)

    def generate(request: Request, length: int) -> None:
        messages = [{"role": "system", "content": request.system}, {"role": "user", "content": request.user}]
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        model.generate(**prompt, do_sample=False, min_new_tokens=length, max_new_tokens=length)

    generate(requests[0], 2)
    start = time.perf_counter()
    for request, length in zip(requests, lengths, strict=True):
        generate(request, length)
    return (time.perf_counter() - start) / len(requests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replies", type=int, default=32)
    parser.add_argument("--plain", type=int, default=4, help="how many of them the plain loop writes")
    parser.add_argument("--model", default=STAND_IN)
    parser.add_argument("--temperature", type=float, default=0.0)
    arguments = parser.parse_args()
    requests = forecast_requests(arguments.replies, arguments.temperature)

    client = LLMClient(LLMOptions(llm=f"local/{arguments.model}"))
    client.ask([Request("load", "", "Say a number.", Numbers(1))])
    before, start = client.usage, time.perf_counter()
    answers = client.ask(requests)
    ours, used = (time.perf_counter() - start) / len(requests), client.usage - before
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{used.calls} replies, {sum(bool(answer.fault) for answer in answers)} unreadable")
    print(f"tokens a reply: {used.tokens_in / used.calls:.0f} in, {used.tokens_out / used.calls:.0f} out")
    print(f"local: {60 / ours:.1f} replies a minute, peak {peak_gb:.2f} GB", flush=True)
    if arguments.plain:
        lengths = [client.count_tokens(answer.text) for answer in answers[: arguments.plain]]
        plain = plain_seconds(arguments.model, requests[: arguments.plain], lengths)
        print(f"plain generate: {60 / plain:.1f} replies a minute; local is {plain / ours:.1f} times as fast")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["AGENTSF_HOME"]:
        main()
