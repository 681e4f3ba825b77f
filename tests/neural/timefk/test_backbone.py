import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from agentsf.core.errors import InputError, SetupError
from agentsf.neural.timefk import cache
from agentsf.neural.timefk.backbone import Backbone
from agentsf.neural.timefk.cache import EmbeddingCache
from agentsf.neural.timefk.text import Prompt

GPT2 = "openai-community/gpt2"
_rng = np.random.default_rng(0)
MIXED = [
    *(
        Prompt(f"Readings from day {day}: {' '.join(map(str, _rng.integers(-20, 130, count)))}")
        for day, count in [(3, 40), (1, 5), (3, 12), (2, 30), (3, 1)]
    ),
    *map(Prompt, ["Readings from", "Other 1 2 3 4", "Other 1 9 3 4", "Other 1 2 3 4", "Other"]),
]


def backbone(name, depth=4, bf16=False):
    return Backbone(name, depth, torch.device("cpu"), bf16=bf16)


@torch.no_grad()
def one_at_a_time(name, depth):
    """Cuts the whole model down after loading it, which is another route than the code's."""
    model, tokenizer = AutoModel.from_pretrained(name).eval(), AutoTokenizer.from_pretrained(name)
    blocks = "h" if hasattr(model, "h") else "layers"
    setattr(model, blocks, getattr(model, blocks)[:depth])
    return torch.stack([model(**tokenizer(p.text, return_tensors="pt")).last_hidden_state[0, -1] for p in MIXED])


def test_the_fast_path_matches_real_gpt2():
    plain, fast = one_at_a_time(GPT2, 4), backbone(GPT2).last_states(MIXED)
    torch.testing.assert_close(fast, plain, atol=1e-3, rtol=0)
    assert (fast[6] - fast[7]).abs().max() > 0.01
    rough, common = backbone(GPT2, bf16=True).last_states(MIXED), plain.mean(0)
    assert torch.cosine_similarity(rough - common, plain - common).min() > 0.99


def test_another_architecture_matches_its_own_plain_run(small_qwen):
    torch.testing.assert_close(backbone(small_qwen, 2).last_states(MIXED), one_at_a_time(small_qwen, 2))


def test_with_no_blocks_the_token_embeddings_are_averaged(small_gpt2):
    model = backbone(small_gpt2, 0)
    table = AutoModel.from_pretrained(small_gpt2).wte.weight.detach()
    expected = torch.stack([table[tokens].mean(0) for tokens in model.tokens(MIXED)])
    torch.testing.assert_close(model.last_states(MIXED), expected)


def test_a_long_prompt_loses_its_oldest_values_and_keeps_both_ends(small_gpt2):
    values = " ".join(map(str, range(300)))
    (tokens,) = backbone(small_gpt2).tokens([Prompt(f"Values: {values}. The end", values)])
    kept = " ".join(map(str, range(105, 300)))
    assert AutoTokenizer.from_pretrained(small_gpt2).decode(tokens) == f"Values: {kept}. The end"
    with pytest.raises(InputError, match="Shorten --describe"):
        backbone(small_gpt2).all_states(Prompt(values))


def test_a_backbone_that_cannot_serve_is_named(small_gpt2, tmp_path):
    with pytest.raises(InputError, match="has 4 blocks"):
        backbone(small_gpt2, 5).last_states(MIXED)
    with pytest.raises(SetupError, match="Cannot load the model"):
        backbone(str(tmp_path)).last_states(MIXED)


class Counting(Backbone):
    def __init__(self, name, killed_after=None):
        super().__init__(name, 2, torch.device("cpu"), bf16=False)
        self.embedded, self.killed_after = 0, killed_after

    def last_states(self, prompts):
        if self.embedded == self.killed_after:
            raise KeyboardInterrupt
        self.embedded += len(prompts)
        return super().last_states(prompts)


def test_a_killed_run_resumes_to_the_same_vectors(small_gpt2, monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "CHUNK", 3)
    whole = EmbeddingCache(Counting(small_gpt2)).last_states(MIXED)
    monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / "elsewhere"))
    with pytest.raises(KeyboardInterrupt):
        EmbeddingCache(Counting(small_gpt2, killed_after=6)).last_states(MIXED)
    resumed = EmbeddingCache(Counting(small_gpt2))
    assert torch.equal(resumed.last_states(MIXED), whole)
    assert resumed.backbone.embedded == 3


@pytest.mark.parametrize("damage", [lambda b: b[:20], lambda b: b[:-60] + bytes(60), lambda b: b""])
def test_only_a_damaged_chunk_is_computed_again(small_gpt2, monkeypatch, damage):
    monkeypatch.setattr(cache, "CHUNK", 3)
    first = EmbeddingCache(Counting(small_gpt2))
    whole, chunk = first.last_states(MIXED), next(first.folder.iterdir())
    chunk.write_bytes(damage(chunk.read_bytes()))
    second = EmbeddingCache(Counting(small_gpt2))
    assert torch.equal(second.last_states(MIXED), whole)
    assert second.backbone.embedded == 3
