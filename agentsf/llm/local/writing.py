"""One reply as it is written, token by token, inside its shape's grammar."""

import re
from collections.abc import Iterable

import numpy as np
from llguidance import LLMatcher
from numpy.typing import NDArray

from agentsf.core.errors import InputError, SetupError
from agentsf.llm.calls import Call, Completion
from agentsf.llm.local.tokens import Tokens

Logits = NDArray[np.float32]

_CLOSERS = (b'"', b"]", b"}", b",")
_LONG_FRACTION = re.compile(rb"\.\d{8}")  # a JSON schema has no way to limit these
_SUFFIX_LENGTHS = (48, 24, 12, 8, 6, 4, 3, 2, 1)


class Writer:
    """Chooses each token of one reply, and guesses those that follow."""

    def __init__(self, call: Call, tokens: Tokens) -> None:
        self.ids = tokens.prompt(call)  # the prompt, then the reply so far
        self.prompt_length = len(self.ids)
        self.done = False
        self._call = call
        self._tokens = tokens
        self._context = tokens.traits.context or float("inf")
        self._vocabulary = tokens.vocabulary
        self._matcher = LLMatcher(self._vocabulary, call.shape.grammar, log_level=0)
        self._random = np.random.default_rng(call.seed)
        self._searchable = "".join(map(chr, self.ids))  # a character for each token, for a fast search
        self._written = bytearray()
        if self.prompt_length >= self._context:
            raise self._too_long()

    @property
    def planned_length(self) -> int:
        return int(min(self.prompt_length + self._call.max_tokens, self._context))

    def write(self, logits: Logits) -> int:
        """Choose the next token from the model's scores for it."""
        token = self._closer() if self._must_close() else None
        if token is None:
            token = self._choose(logits[: self._vocabulary.vocab_size])
        if token == self._vocabulary.eos_token:
            self.done = True
        else:
            self._matcher.consume_token(token)
            self.ids.append(token)
            self._searchable += chr(token)
            self._written += self._vocabulary.decode_bytes([token])
            self.done = self._matcher.is_stopped() or self._out_of_room()
        if self._matcher.is_error():
            why = self._matcher.get_error().splitlines()[0]
            raise SetupError(f"{self._tokens.source} cannot be held to the reply's form: {why}.")
        return token

    def write_while_as_guessed(self, logits: Iterable[Logits], guess: list[int]) -> int:
        """`logits` are the scores before each guessed token and after the last. Returns the right guesses."""
        right = 0
        for scores, guessed in zip(logits, [*guess, None], strict=True):
            if self.write(scores) != guessed or self.done:
                break
            right += 1
        return right

    def guess(self, count: int) -> list[int]:
        """Up to `count` likely next tokens: those that followed the latest tokens when they last occurred.

        A guess never changes the reply. It only lets one pass of the model check several tokens.
        """
        count = int(min(count, self._context - len(self.ids)))
        text = self._searchable
        for length in _SUFFIX_LENGTHS:
            if (found := text.rfind(text[-length:], 0, -1)) >= 0:
                followed = self.ids[found + length : found + length + count]
                guess = (followed * count)[:count]
                if allowed := self._matcher.validate_tokens(guess):
                    return guess[:allowed]
        return []

    def completion(self) -> Completion:
        return Completion(
            text=self._written.decode(errors="replace"),
            version=self._tokens.version,
            tokens_in=self.prompt_length,
            tokens_out=len(self.ids) - self.prompt_length,
            cut_off=not self._matcher.is_accepting(),
        )

    def _choose(self, logits: Logits) -> int:
        temperature = self._call.temperature
        if not temperature and self._matcher.validate_tokens([best := int(logits.argmax())]):
            return best  # much quicker than listing every allowed token
        mask = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)
        allowed = np.flatnonzero(mask[: len(logits)] != 0)
        scores = logits[allowed].astype(np.float64)
        if not temperature:
            return int(allowed[scores.argmax()])
        order = np.argsort(-scores)
        mass = np.exp((scores[order] - scores.max()) / temperature).cumsum()
        nucleus = mass[np.searchsorted(mass, self._call.top_p * mass[-1])]
        return int(allowed[order[np.searchsorted(mass, self._random.random() * nucleus)]])

    def _must_close(self) -> bool:
        return len(self.ids) >= self.planned_length or bool(_LONG_FRACTION.fullmatch(self._written[-9:]))

    def _closer(self) -> int | None:
        """The token that brings the reply nearest its end, if the grammar allows one here."""
        closers = (self._vocabulary.tokenize_bytes(text)[-1] for text in _CLOSERS)
        return next((token for token in closers if self._matcher.validate_tokens([token])), None)

    def _out_of_room(self) -> bool:
        if len(self.ids) < self.planned_length:
            return False
        if self._call.shape.continues or self._matcher.is_accepting():
            return True
        if len(self.ids) >= self._context:
            raise self._too_long()
        return False

    def _too_long(self) -> InputError:
        return InputError(
            f"A prompt of {self.prompt_length:,} tokens and its reply are too long for {self._tokens.source}, "
            f"which takes {self._context:,} in all. Use a shorter horizon or a model with a longer context."
        )
