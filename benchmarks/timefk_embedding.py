"""CPU time of TimeFK's prompt embedding, beside transformers running the same blocks on batches of prompts.

    python -m benchmarks.timefk_embedding [--dataset ETTh1] [--lookback 96] [--rounds 2]

The ways take turns on one thread, and each one's best round counts.
"""

import argparse
import time
from functools import partial
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer, logging

from agentsf.core.devices import bf16_is_native
from agentsf.core.method import History
from agentsf.evals.datasets import load_dataset
from agentsf.neural.examples import TrainingData
from agentsf.neural.timefk.backbone import Backbone
from agentsf.neural.timefk.cache import CHUNK
from agentsf.neural.timefk.text import Prompt, statistical_prompts
from agentsf.prompts.templates import Templates

GPT2, DEPTH, BATCH, CPU = "openai-community/gpt2", 4, 8, torch.device("cpu")


def real_prompts(dataset: str, lookback: int, count: int) -> list[Prompt]:
    (series,) = load_dataset(dataset).series
    data = TrainingData(History(series=[series.window(len(series), 1)], horizon=1, all_channels=True))
    examples = data.examples("timefk", lookback)[0].at_most(2 * count // data.channels)
    (values,), _ = examples.batch(slice(None))
    return statistical_prompts(Templates().render, "trend", values.numpy(), examples.places)[:count]


@torch.no_grad()
def batched(model: Any, tokenizer: Any, prompts: list[Prompt]) -> torch.Tensor:
    """Prompts of like length go together. Padding is on the right, so a causal model needs no mask."""
    tokens = tokenizer([prompt.text for prompt in prompts]).input_ids
    order, states = torch.tensor([len(ids) for ids in tokens]).argsort(), []
    for batch in order.split(BATCH):
        rows = [torch.tensor(tokens[index]) for index in batch]
        padded = pad_sequence(rows, batch_first=True)
        hidden = model(padded, attention_mask=torch.ones_like(padded), use_cache=False).last_hidden_state
        states += [hidden[index, len(row) - 1].clone() for index, row in enumerate(rows)]
    return torch.stack(states)[order.argsort()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dataset", default="ETTh1")
    for name, default in {"lookback": 96, "rounds": 2, "prompts": CHUNK}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    asked = parser.parse_args()
    torch.set_num_threads(1)
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    prompts, tokenizer = real_prompts(asked.dataset, asked.lookback, asked.prompts), AutoTokenizer.from_pretrained(GPT2)

    ways = {}
    for dtype in ["float32", "bfloat16"] if bf16_is_native(CPU) else ["float32"]:
        # The same activation as GPT-2's own, in one fused kernel.
        model = AutoModel.from_pretrained(GPT2, n_layer=DEPTH, dtype=dtype, activation_function="gelu_pytorch_tanh")
        ways[f"transformers, {dtype}"] = partial(batched, model.eval(), tokenizer)
        ways[f"agentsf, {dtype}"] = Backbone(GPT2, DEPTH, CPU, bf16=dtype == "bfloat16").last_states
    best, vectors = dict.fromkeys(ways, float("inf")), {}
    for embed in ways.values():
        embed([Prompt("Loads the model.")])
    for _ in range(asked.rounds):
        for name, embed in ways.items():
            start = time.process_time()
            vectors[name] = embed(prompts).float()
            best[name] = min(best[name], (time.process_time() - start) / len(prompts))
    for name, seconds in best.items():
        agreement = torch.cosine_similarity(vectors[name], vectors["transformers, float32"]).min()
        print(f"{name:24}{1000 * seconds:6.1f} CPU ms a prompt   least cosine {agreement:.4f}")


if __name__ == "__main__":
    main()
