"""Times TimeFK's prompt embedding against transformers running the same blocks on one float32 prompt at a time.

python -m benchmarks.timefk_embedding [--dataset ETTh1] [--lookback 96] [--threads 1]
"""

import argparse
import os
import resource
import tempfile
import time

import torch
from transformers import AutoModel, AutoTokenizer, logging

from agentsf.core.devices import bf16_is_native
from agentsf.core.method import History
from agentsf.evals.datasets import load_dataset
from agentsf.neural.examples import TrainingData
from agentsf.neural.timefk.backbone import Backbone
from agentsf.neural.timefk.cache import CHUNK, EmbeddingCache
from agentsf.neural.timefk.text import Prompt, statistical_prompts
from agentsf.prompts.templates import Templates

GPT2, DEPTH, CPU = "openai-community/gpt2", 4, torch.device("cpu")


def real_prompts(dataset: str, lookback: int, count: int) -> list[Prompt]:
    (series,) = load_dataset(dataset).series
    data = TrainingData(History(series=[series.window(len(series), 1)], horizon=1, all_channels=True))
    examples = data.examples("timefk", lookback)[0].at_most(2 * count // data.channels)
    (values,), _ = examples.batch(slice(None))
    return statistical_prompts(Templates().render, "trend", values.numpy(), examples.places)[:count]


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="ETTh1")
    for name, default in {"lookback": 96, "threads": 1, "prompts": CHUNK}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    asked = parser.parse_args()
    torch.set_num_threads(asked.threads)
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    prompts = real_prompts(asked.dataset, asked.lookback, asked.prompts)
    model, tokenizer = AutoModel.from_pretrained(GPT2, n_layer=DEPTH).eval(), AutoTokenizer.from_pretrained(GPT2)

    def plain(batch: list[Prompt]) -> torch.Tensor:
        tokens = (tokenizer(prompt.text, return_tensors="pt") for prompt in batch)
        return torch.stack([model(**one, use_cache=False).last_hidden_state[0, -1] for one in tokens])

    with tempfile.TemporaryDirectory() as os.environ["AGENTSF_HOME"]:
        ways = {"plain, float32": plain}
        for name, bf16 in {"agentsf, float32": False, "agentsf, bf16": True}.items():
            if not bf16 or bf16_is_native(CPU):
                ways[name] = EmbeddingCache(Backbone(GPT2, DEPTH, CPU, bf16=bf16)).last_states
        results = []
        for name, embed in ways.items():
            embed([Prompt("Loads the model.")])
            start = time.perf_counter()
            vectors = embed(prompts).float()
            results.append((name, (time.perf_counter() - start) / len(prompts), vectors))
    _, slowest, exact = results[0]
    for name, each, vectors in results:
        agreement = torch.cosine_similarity(vectors, exact).min()
        print(f"{name:18}{1000 * each:6.1f} ms a prompt {slowest / each:5.1f}x   least cosine {agreement:.4f}")
    print(f"peak memory, all together: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")


if __name__ == "__main__":
    main()
