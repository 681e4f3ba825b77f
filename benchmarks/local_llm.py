"""Seconds a reply from `local`, beside the fast ways of transformers and llama.cpp to run the same model.

    python -m benchmarks.local_llm [--replies 8] [--numbers 32] [--rounds 2] [--temperature T]

The prompts are like the forecaster's: fixed rules, three memories and 96 values of the Mauna Loa series. Each peer
writes as many tokens as `local` did, and pays for no grammar. transformers runs in bfloat16 where the CPU has it, and
llama.cpp, if it is installed, on 8-bit weights. Prompt lookup is steered to the very same tokens, since its speed
depends on them. The ways take turns on one thread, and each one's best round counts.
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import httpx
import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, ContinuousBatchingConfig, GenerationConfig, logging

from agentsf.core.devices import bf16_is_native
from agentsf.core.options.llm import LLMOptions
from agentsf.llm.client import LLMClient, Request
from agentsf.llm.models import STAND_IN
from agentsf.llm.replies import Numbers
from tests.support import llama_cpp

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


def forecast_requests(count: int, numbers: int, temperature: float) -> list[Request]:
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
        requests.append(Request("forecast", RULES, user, Numbers(numbers), temperature))
    return requests


def peers(requests: list[Request], replies: list[str], servers: ExitStack) -> dict[str, Callable[[], object]]:
    dtype = torch.bfloat16 if bf16_is_native(torch.device("cpu")) else torch.float32
    tokenizer = AutoTokenizer.from_pretrained(STAND_IN, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(STAND_IN, dtype=dtype)
    chats = [[{"role": "system", "content": r.system}, {"role": "user", "content": r.user}] for r in requests]
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True).input_ids
    written = tokenizer(replies, add_special_tokens=False).input_ids
    length = round(np.mean([len(reply) for reply in written]))

    def padded() -> None:
        batch = tokenizer.pad({"input_ids": prompts}, return_tensors="pt")
        model.generate(**batch, do_sample=False, min_new_tokens=length, max_new_tokens=length)

    def continuous() -> None:
        config = GenerationConfig(do_sample=False, max_new_tokens=length, eos_token_id=-1)
        batching = ContinuousBatchingConfig(num_blocks=32 * len(prompts), max_batch_tokens=512)
        outputs = model.generate_batch(prompts, config, batching)
        if [len(output.generated_tokens) for output in outputs.values()] != [length] * len(prompts):
            raise RuntimeError("generate_batch did not write every reply.")

    def lookup(prompt: list[int], reply: list[int]) -> None:
        def steer(ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            scores[0, reply[min(ids.shape[1] - len(prompt), len(reply) - 1)]] += 1000
            return scores

        options = {"max_new_tokens": len(reply), "prompt_lookup_num_tokens": 10, "logits_processor": [steer]}
        model.generate(torch.tensor([prompt]), do_sample=False, **options)

    def by_llama_cpp(address: str) -> None:
        def complete(prompt: list[int]) -> int:
            body = {"prompt": prompt, "n_predict": length, "ignore_eos": True, "temperature": requests[0].temperature}
            return httpx.post(f"{address}/completion", json=body, timeout=None, trust_env=False).json()[
                "tokens_predicted"
            ]

        with ThreadPoolExecutor(len(prompts)) as pool:
            if set(pool.map(complete, prompts)) != {length}:
                raise RuntimeError("llama.cpp did not write every reply.")

    ways = {
        "generate, one padded batch": padded,
        "generate_batch": continuous,
        "generate, prompt lookup": lambda: list(map(lookup, prompts, written)),
    }
    if llama_cpp.IS_INSTALLED:
        llama_cpp.write_gguf(weights := f"{servers.enter_context(tempfile.TemporaryDirectory())}/model.gguf")
        # Its cache would answer a second round from the first.
        flags = ["--parallel", str(len(prompts)), "--ctx-size", str(2048 * len(prompts)), "--no-cache-prompt"]
        for name, more in {"llama.cpp": [], "llama.cpp, n-gram lookup": ["--spec-type", "ngram-simple"]}.items():
            ways[name] = partial(by_llama_cpp, servers.enter_context(llama_cpp.serving(weights, flags + more)))
    return ways


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replies", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--numbers", type=int, default=HORIZON, help="in each reply; with 1, reading is the work")
    parser.add_argument("--temperature", type=float, default=0.0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    logging.set_verbosity_error()
    requests = forecast_requests(arguments.replies, arguments.numbers, arguments.temperature)

    def ask(requests: list[Request]) -> list[str]:
        with tempfile.TemporaryDirectory() as os.environ["AGENTSF_HOME"]:  # with no cached reply
            return [answer.text for answer in LLMClient(LLMOptions(llm="local")).ask(requests)]

    replies = ask(requests)
    print(f"local's peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    with ExitStack() as servers:
        ways = {"local": lambda: ask(requests), **peers(requests, replies, servers)}
        best = dict.fromkeys(ways, float("inf"))
        for _ in range(arguments.rounds):
            for name, way in ways.items():
                start = time.perf_counter()
                way()
                best[name] = min(best[name], (time.perf_counter() - start) / len(requests))
    for name, seconds in best.items():
        print(f"{name:28}{seconds:6.2f} s a reply {seconds / best['local']:5.1f} times local's")


if __name__ == "__main__":
    main()
