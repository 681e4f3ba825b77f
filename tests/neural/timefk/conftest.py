import pytest
import torch
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel, Qwen3Config, Qwen3ForCausalLM


def saved_with_tokenizer(build, folder):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        build().save_pretrained(folder)
    AutoTokenizer.from_pretrained("openai-community/gpt2").save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def small_gpt2(tmp_path_factory):
    config = GPT2Config(n_embd=16, n_layer=4, n_head=2, n_positions=200)
    return saved_with_tokenizer(lambda: GPT2LMHeadModel(config), tmp_path_factory.mktemp("gpt2"))


@pytest.fixture(scope="session")
def small_qwen(tmp_path_factory):
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 8}
    config = Qwen3Config(vocab_size=50257, hidden_size=24, intermediate_size=32, num_hidden_layers=5, **heads)
    return saved_with_tokenizer(lambda: Qwen3ForCausalLM(config), tmp_path_factory.mktemp("qwen"))
