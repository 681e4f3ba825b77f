import re
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Literal

import pytest
import torch
from pydantic import BaseModel, Field
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast

from agentsf.core.errors import InputError, SetupError
from agentsf.llm.client import Request
from agentsf.llm.local import batching
from agentsf.llm.models import STAND_IN
from agentsf.llm.replies import Digits, Numbers, Structured, Text
from tests.llm.helpers import client_of, requests
from tests.support.llm_server import real_llm

TINY = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 1024,
    "initializer_range": 0.2,
}


class Edit(BaseModel):
    kind: Literal["add", "drop"]
    place: int = Field(ge=1, le=9)
    weight: float
    text: Annotated[str, Field(max_length=30)] | None = None


class Edits(BaseModel):
    edits: list[Edit] = Field(min_length=1, max_length=2)
    done: bool


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """Saves a model of a real architecture, with random weights and a token for each byte."""
    from tokenizers import ByteLevelBPETokenizer

    monkeypatch.setenv("AGENTSF_BF16", "0")

    def save(architecture="llama", **settings):
        bytes_only = ByteLevelBPETokenizer()
        bytes_only.train_from_iterator([], special_tokens=["<end>"], show_progress=False)
        PreTrainedTokenizerFast(tokenizer_object=bytes_only._tokenizer, eos_token="<end>").save_pretrained(folder)
        torch.manual_seed(0)
        config = AutoConfig.for_model(architecture, vocab_size=257, bos_token_id=0, eos_token_id=0, **settings)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        return folder

    folder = tmp_path / "model"
    return save


@pytest.fixture
def passes(monkeypatch):
    """The (sequence, first position) of each piece in each forward pass."""
    seen, run = [], batching._Pass.run

    def watched(this_pass, model):
        seen.append([(piece.past, piece.start) for piece in this_pass.pieces])
        return run(this_pass, model)

    monkeypatch.setattr(batching._Pass, "run", watched)
    return seen


@torch.inference_mode()
def shortfalls(source, prompt_ids, reply, allowed):
    """How far each token of a reply scores below the best allowed one, by one stock float32 pass."""
    tokenizer = AutoTokenizer.from_pretrained(source)
    model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    ids = tokenizer.encode(reply, add_special_tokens=False)
    logits = model(torch.tensor([prompt_ids + ids])).logits[0, len(prompt_ids) - 1 : -1]
    choices = [tokenizer.encode(text, add_special_tokens=False)[0] for text in allowed]
    return [float(row[choices].max() - row[token]) for row, token in zip(logits, ids, strict=True) if token in choices]


@pytest.mark.parametrize(
    ("architecture", "settings", "batched"),
    [
        ("llama", TINY, True),
        ("gpt2", {"n_embd": 32, "n_layer": 2, "n_head": 4, "initializer_range": 0.2}, True),
        ("mistral", {**TINY, "sliding_window": 100}, True),
        ("gemma2", TINY, False),
        ("mamba", {"hidden_size": 32, "num_hidden_layers": 1}, False),
    ],
)
def test_replies_are_the_stock_models_own_choices(tiny, passes, architecture, settings, batched):
    folder = tiny(architecture, **settings)
    prompts = ["Shared rules. " * 12 + f"{index} 0.25, 0.50, " * (1 + 9 * index) for index in range(4)]
    answers = client_of(llm=f"local/{folder}").ask([Request("n", "", text, Numbers(6)) for text in prompts])
    tokenizer = AutoTokenizer.from_pretrained(folder)
    for prompt, answer in zip(prompts, answers, strict=True):
        assert max(shortfalls(folder, tokenizer.encode(f"{prompt}\n\nAnswer:\n"), answer.text, "0123456789")) < 1e-3
    assert (len(passes) > 2) == batched


def test_the_real_model_gives_the_stock_models_choices_to_within_rounding():
    user = "Continue: " + ", ".join(f"{0.1 * (step % 7):.2f}" for step in range(30))
    (answer,) = client_of().ask([Request("n", "You forecast.", user, Numbers(8))])
    messages = [{"role": "system", "content": "You forecast."}, {"role": "user", "content": user}]
    prompt = AutoTokenizer.from_pretrained(STAND_IN).apply_chat_template(messages, add_generation_prompt=True)
    assert max(shortfalls(STAND_IN, prompt["input_ids"], answer.text, "0123456789")) < 0.5


def test_even_random_weights_always_give_readable_replies(tiny):
    client = client_of(llm=f"local/{tiny(**{**TINY, 'max_position_embeddings': 2048})}")
    shapes = [Numbers(1), Numbers(5, decimals=0, integer_digits=6), Text(8), Structured(Edits)]
    asked = [Request("any", "", "Go.", shape, 1.5, sample) for shape in shapes for sample in range(8)]
    assert [answer.fault for answer in client.ask(asked)] == [""] * 32
    assert client.usage.calls == 32


def test_the_real_model_writes_text_and_objects():
    client = client_of()
    asked = [Request("any", "Be brief.", "It rose.", shape) for shape in (Text(12), Structured(Edits))]
    text, edits = client.ask(asked)
    assert 1 <= len(text.value.split()) <= 12 and edits.value.edits
    assert (client.usage.calls, client.usage.cost_usd) == (2, 0)
    assert client.usage.model_version.startswith(f"{STAND_IN}@")


def test_requests_from_many_threads_share_passes_and_their_prefix(tiny, passes):
    client = client_of(llm=f"local/{tiny(**TINY)}")
    asked = [Request("n", "Rules. " * 30, str(index), Numbers(20)) for index in range(10)]
    with ThreadPoolExecutor(10) as pool:
        assert not any(answers[0].fault for answers in pool.map(lambda one: client.ask([one]), asked))
    assert max(len({past for past, _ in pieces}) for pieces in passes) >= 3
    assert sum(start == 0 for pieces in passes for _, start in pieces) <= 3  # the load's check, and two lanes


def test_a_draw_depends_on_its_sample_and_seed_and_not_on_its_batch(tiny, monkeypatch, tmp_path):
    name = f"local/{tiny(**TINY)}"
    asked = [Request("n", "", "1,2,", Digits(5, 40), 1.0, sample, top_p=0.9) for sample in range(4)]
    together = [answer.text for answer in client_of(llm=name).ask(asked)]
    monkeypatch.setenv("AGENTSF_HOME", str(tmp_path / "other"))
    assert [client_of(llm=name).ask([request])[0].text for request in asked] == together
    assert len({*together, client_of(llm=name, seed=1).ask(asked[:1])[0].text}) == 5
    assert all(re.fullmatch(r"[-\d,]{1,40}", text) for text in together)


def test_a_narrow_top_p_is_greedy(tiny):
    client = client_of(llm=f"local/{tiny(**TINY)}")
    narrow, greedy = client.ask([Request("n", "", "x", Numbers(6), heat, top_p=1e-6) for heat in (1.0, 0.0)])
    assert narrow.text == greedy.text


def test_gpt2_carries_on_a_pattern_of_spaced_digits():
    client = client_of(llm="local/openai-community/gpt2")
    assert (client.traits.chat, client.traits.splits_digits, client.traits.context) == (False, False, 1024)
    assert (client_of().traits.chat, client_of().traits.splits_digits) == (True, True)
    assert client.count_tokens(" 1 2 , - 7 ,") == 6
    whole, cut = client.ask([Request("n", "", " 1 2 , - 7 ," * 8, Digits(4, limit, spaced=True)) for limit in (30, 4)])
    assert (whole.text, whole.cut_off, cut.text, cut.cut_off) == (" 1 2 , - 7 ," * 2, False, " 1 2 , -", True)


@pytest.mark.parametrize("length", [1000, 2000])
def test_a_prompt_that_is_too_long_is_named_and_the_model_still_works(tiny, length):
    client = client_of(llm=f"local/{tiny('gpt2', n_embd=32, n_layer=1, n_head=4)}")
    with pytest.raises(InputError, match=r"too long for .*model, which takes 1,024"):
        client.ask([Request("n", "", "x" * length, Numbers(8))])
    assert not client.ask([Request("n", "", "x" * 1000, Numbers(1))])[0].fault


@pytest.mark.parametrize("files", ["*.safetensors", "tokenizer*"])
def test_a_folder_with_files_missing_is_named(tiny, files):
    folder = tiny(**TINY)
    whole = client_of(llm=f"local/{folder}").identity
    for file in folder.glob(files):
        file.unlink()
    client = client_of(llm=f"local/{folder}")
    assert client.identity != whole
    with pytest.raises(SetupError, match=f"Cannot load the model {folder}"):
        client.ask([Request("n", "", "x", Numbers(1))])


def test_the_real_model_answers_through_an_openai_style_server():
    with real_llm(lambda _: Numbers(3)) as server:
        (answer,) = client_of(server).ask([Request("n", "Continue.", "0.1, 0.2, 0.3", Numbers(3))])
    assert answer.value.shape == (3,) and len(server.prompts) == 1


def test_a_reply_from_another_revision_of_a_hub_model_is_asked_for_again(monkeypatch):
    first, again, updated = client_of(), client_of(), client_of()
    first.ask(requests(1))
    again.ask(requests(1))
    monkeypatch.setattr("agentsf.llm.models.hub_revision", lambda _: "another")
    updated.ask(requests(1))
    assert "@" in first.usage.model_version
    assert (first.usage.calls, again.usage.calls, updated.usage.calls) == (1, 0, 1)
