"""A local model's tokenizer: prompts to tokens, and what the model can take."""

from functools import cached_property, lru_cache, partial

import llguidance.hf
from jinja2 import TemplateError
from transformers import AutoConfig

from agentsf.core.errors import SetupError
from agentsf.core.pretrained import load_pretrained, load_tokenizer
from agentsf.llm.calls import Call, Messages, Traits
from agentsf.llm.models import LOCAL_REMEDY, LocalModel


class Tokens:
    """A local model's tokenizer and vocabulary."""

    def __init__(self, model: LocalModel) -> None:
        self.source = model.source
        # A model's own code is never run, and transformers must not stop to ask about it.
        load_config = partial(AutoConfig.from_pretrained, trust_remote_code=False)
        config = load_pretrained(load_config, model.source, remedy=LOCAL_REMEDY)
        self._tokenizer = load_tokenizer(model.source, remedy=LOCAL_REMEDY)
        self.version = model.version
        self.traits = Traits(
            chat=bool(self._tokenizer.chat_template),
            splits_digits=len(self.encode("1234567890")) >= 10,
            context=getattr(config.get_text_config(), "max_position_embeddings", None),
        )

    def encode(self, text: str, special: bool = False) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=special, verbose=False)

    def prompt(self, call: Call) -> list[int]:
        contents = [message["content"] for message in call.messages]
        if call.shape.continues and (len(contents) == 1 or not self.traits.chat):
            return self.encode("\n\n".join(contents), special=True) or [self._tokenizer.eos_token_id]
        if not self.traits.chat:
            return self.encode("\n\n".join([*contents, "Answer:\n"]), special=True)
        try:
            return self._chat(call.messages)
        except TemplateError:  # some templates have no system role
            return self._chat([{"role": "user", "content": "\n\n".join(contents)}])

    def _chat(self, messages: Messages) -> list[int]:
        return self.encode(
            self._tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        )

    @cached_property
    def vocabulary(self) -> llguidance.LLTokenizer:
        try:
            return llguidance.hf.from_tokenizer(self._tokenizer)
        except ValueError as error:
            raise SetupError(f"Cannot constrain {self.source}: {error}. Use a model with a tokenizer.json.") from None


@lru_cache(maxsize=4)
def tokens_of(model: LocalModel) -> Tokens:
    return Tokens(model)
