"""The frozen language model: its first blocks and its final norm, loaded only when a prompt is new."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from agentsf.core.errors import InputError, SetupError
from agentsf.core.pretrained import file_stamps, load_pretrained, load_tokenizer, quiet_transformers
from agentsf.core.wording import listing
from agentsf.neural.timefk import gpt2
from agentsf.neural.timefk.text import Prompt

_REMEDY = "Or name a folder that holds it, with --set backbone=FOLDER."
_TOKENS_IN_A_BATCH = {"cpu": 2600, "cuda": 32_000}


class Backbone:
    """The frozen language model that turns prompts into vectors."""

    def __init__(self, name: str, depth: int, device: torch.device, *, bf16: bool) -> None:
        self.name, self.depth, self.device = str(Path(name).expanduser()), depth, device
        self.dtype = torch.bfloat16 if bf16 else torch.float32
        if not Path(self.name).is_dir():
            self.name = name

    @property
    def identity(self) -> list[Any]:
        """All that the vectors depend on besides the text."""
        return [self.name, file_stamps(self.name), self.depth, str(self.dtype)]

    @torch.no_grad()
    def last_states(self, prompts: Sequence[Prompt]) -> Tensor:
        """(prompt, width). With no blocks it is the mean of the token embeddings."""
        tokens = self.tokens(prompts)
        sort_key = tokens.__getitem__ if self._fast else lambda index: [len(tokens[index])]
        order = sorted(range(len(tokens)), key=sort_key)
        size = max(_TOKENS_IN_A_BATCH[self.device.type] // max(map(len, tokens)), 1)
        batches = ([tokens[i] for i in order[start : start + size]] for start in range(0, len(order), size))
        states = torch.cat([self._last_of_batch(batch).float().cpu() for batch in batches])
        return states[torch.tensor(order).argsort()]

    @torch.no_grad()
    def all_states(self, prompt: Prompt) -> Tensor:
        """(token, width)."""
        return self._states(self.tokens([prompt]))[0].float().cpu()

    def tokens(self, prompts: Sequence[Prompt]) -> list[list[int]]:
        limit = getattr(self._model.config, "max_position_embeddings", None)
        found = self._tokenizer([prompt.text for prompt in prompts], verbose=False).input_ids
        for index, prompt in enumerate(prompts):
            while limit and (excess := len(found[index]) - limit) > 0:
                if not prompt.values:
                    raise InputError(
                        f"A prompt has {len(found[index]):,} tokens and {self.name} reads at most {limit:,}. "
                        "Shorten --describe or the template."
                    )
                prompt = prompt.without_oldest(max(excess // 4, 1))
                found[index] = self._tokenizer(prompt.text, verbose=False).input_ids
        return found

    def _last_of_batch(self, batch: list[list[int]]) -> Tensor:
        if self._fast:
            return self._fast.last_states(batch)
        rows = zip(self._states(batch), map(len, batch), strict=True)
        return torch.stack([row[count - 1] if self.depth else row[:count].mean(0) for row, count in rows])

    def _states(self, batch: list[list[int]]) -> Tensor:
        """Padding goes on the right, where a causal model's real tokens cannot see it."""
        longest = max(map(len, batch))
        padded = torch.tensor([tokens + [0] * (longest - len(tokens)) for tokens in batch], device=self.device)
        if not self.depth:
            return self._model.get_input_embeddings()(padded)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            return self._model(padded, attention_mask=torch.ones_like(padded), use_cache=False).last_hidden_state

    @cached_property
    def _fast(self) -> gpt2.FastGpt2 | None:
        usable = self.depth and gpt2.supports(self._model.config)
        return gpt2.FastGpt2(self._model, self.dtype) if usable else None

    @cached_property
    def _tokenizer(self) -> Any:
        return load_tokenizer(self.name, remedy=_REMEDY)

    @cached_property
    def _model(self) -> Any:
        from transformers import AutoConfig, AutoModel

        config = load_pretrained(AutoConfig.from_pretrained, self.name, remedy=_REMEDY)
        if not any(kind.endswith(("ForCausalLM", "LMHeadModel")) for kind in config.architectures or []):
            raise InputError(f"--set backbone needs a causal language model, and {self.name} is not one.")
        if self.depth > config.num_hidden_layers:
            raise InputError(
                f"--set backbone_depth is {self.depth}, but {self.name} has {config.num_hidden_layers} blocks."
            )
        config.num_hidden_layers = max(self.depth, 1)
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: config.num_hidden_layers]
        load = partial(AutoModel.from_pretrained, config=config, dtype=torch.float32, output_loading_info=True)
        with quiet_transformers():
            model, report = load_pretrained(load, self.name, remedy=_REMEDY)
        if report["missing_keys"]:
            raise SetupError(f"The model {self.name} lacks the weights {listing(report['missing_keys'])}.")
        return model.to(self.device).eval().requires_grad_(False)
