"""Runs a causal model for many replies at once: new prompts are read in the same pass as others are written."""

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import torch
from torch import Tensor

from agentsf.core.arrays import round_up
from agentsf.llm.local import attention
from agentsf.llm.local.attention import BLOCK, Past, Piece
from agentsf.llm.local.writing import Writer

log = logging.getLogger(__name__)

_PASS_TOKENS = 512
_PIECE_SIZES = (4, 8, 16, 32, 64, 96, BLOCK)
_LEAST_GUESS, _MOST_GUESS = 3, 63
_MOST_ROWS = 32
_CPU_BYTES = 400e6  # for the keys and values of the replies being written
_KEPT_PROMPTS = 2


class Generation(Protocol):
    """A reply that a runner is to write."""

    @property
    def writer(self) -> Writer: ...

    @property
    def ended(self) -> bool:
        """Whether it has finished, failed or been given up."""

    def write(self, logits: Any, guess: list[int]) -> int:
        """Pass on the model's scores. Returns how many guessed tokens were right."""

    def fail(self, error: Exception) -> None: ...


@dataclass(eq=False)
class _Row:
    """A generation in the batch, with its keys and values and its guessed tokens."""

    generation: Generation
    past: Past
    guess_length: int = _LEAST_GUESS
    guess: list[int] = field(default_factory=list)

    @property
    def reading(self) -> bool:
        return self.past.length < self.generation.writer.prompt_length


@dataclass
class _Pass:
    """The tokens of one forward pass."""

    ids: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    scored: list[int] = field(default_factory=list)

    def add(self, past: Past, ids: list[int], scored: int) -> None:
        """Add a sequence's next tokens, and ask for the scores that follow the last `scored` of them."""
        places: list[int] = []
        while ids:
            start = past.length
            part, ids = ids[: BLOCK - start % BLOCK], ids[BLOCK - start % BLOCK :]
            size = next(size for size in _PIECE_SIZES if size >= len(part))
            places += range(len(self.ids), len(self.ids) + len(part))
            self.pieces.append(Piece(past, start, size, offset=len(self.ids)))
            self.ids += _padded(part, size)
            self.positions += _padded(list(range(start, start + len(part))), size)
            past.length += len(part)
        self.scored += places[len(places) - scored :]

    def run(self, model: Any) -> Tensor:
        size = _rounded(len(self.ids))
        logits = model(
            input_ids=torch.tensor([_padded(self.ids, size)], device=model.device),
            position_ids=torch.tensor([_padded(self.positions, size)], device=model.device),
            logits_to_keep=torch.tensor(
                _padded(self.scored, _rounded(len(self.scored))), dtype=torch.long, device=model.device
            ),
            use_cache=False,
            pieces=self.pieces,
        ).logits
        return logits[0, : len(self.scored)].cpu()


class Batcher:
    """Writes many replies at once, on a model whose attention has been switched to `attention.NAME`."""

    def __init__(self, model: Any, most_tokens: float) -> None:
        self._model = model
        self._most_tokens = most_tokens
        self._rows: list[_Row] = []
        self._read: deque[_Row] = deque(maxlen=_KEPT_PROMPTS)

    @property
    def generations(self) -> list[Generation]:
        return [row.generation for row in self._rows if not row.generation.ended]

    @property
    def has_room(self) -> bool:
        """One prompt is read at a time, so the next can reuse the start that they share."""
        rows = [row for row in self._rows if not row.generation.ended]
        held = sum(row.generation.writer.planned_length for row in rows)
        return len(rows) < _MOST_ROWS and held < self._most_tokens and not any(row.reading for row in rows)

    def add(self, generation: Generation) -> None:
        past, prompt = Past(generation.writer.planned_length), generation.writer.ids[:-1]
        shared = {row: _shared_start(prompt, row.generation.writer.ids[: row.past.length]) for row in self._read}
        if shared:
            best = max(shared, key=shared.__getitem__)
            past.copy_from(best.past, shared[best])
        self._rows.append(_Row(generation, past))

    def step(self) -> None:
        rows = self._rows = [row for row in self._rows if not row.generation.ended]
        this_pass = _Pass()
        scored = [self._feed(row, this_pass) for row in rows]
        if not rows:
            return
        for row, logits in zip(rows, this_pass.run(self._model).split(scored), strict=True):
            if not len(logits):
                continue
            if len(row.generation.writer.ids) == row.generation.writer.prompt_length:
                self._read.append(row)
            right = row.generation.write((scores.float().numpy() for scores in logits), row.guess)
            row.past.length -= len(row.guess) - right
            longer = right >= row.guess_length
            row.guess_length = min(2 * row.guess_length + 1, _MOST_GUESS) if longer else _guess_after(right)

    def _feed(self, row: _Row, this_pass: _Pass) -> int:
        """Returns how many rows of scores it asked for. The row that is reading comes last, and fills the pass."""
        writer = row.generation.writer
        unread = writer.ids[row.past.length :]
        if row.reading:
            room = max(1, (_PASS_TOKENS - len(this_pass.ids)) // BLOCK) * BLOCK - row.past.length % BLOCK
            scored = int(len(unread) <= room)
            this_pass.add(row.past, unread[:room], scored)
            return scored
        row.guess = writer.guess(row.guess_length)
        this_pass.add(row.past, unread + row.guess, 1 + len(row.guess))
        return 1 + len(row.guess)


class OneAtATime:
    """Writes replies on any other causal model: by its own `generate`, with each token chosen by the writer."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._generation: Generation | None = None

    @property
    def generations(self) -> list[Generation]:
        return [self._generation] if self._generation and not self._generation.ended else []

    @property
    def has_room(self) -> bool:
        return not self.generations

    def add(self, generation: Generation) -> None:
        self._generation = generation

    def step(self) -> None:
        if not (generation := self._generation) or generation.ended:
            return

        def choose(_: Tensor, scores: Tensor) -> Tensor:
            generation.write([scores[0].float().cpu().numpy()], [])
            chosen = torch.full_like(scores, -torch.inf)
            chosen[0, generation.writer.ids[-1]] = 0
            return chosen

        ids = torch.tensor([generation.writer.ids], device=self._model.device)
        self._model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=max(generation.writer.planned_length - ids.shape[1], 16),
            do_sample=False,
            logits_processor=[choose],
            stopping_criteria=[lambda ids, *_, **__: torch.full((1,), generation.ended, device=ids.device)],
        )


@torch.inference_mode()
def runners_for(model: Any, sample: list[int], lanes: int, *, tolerance: float) -> Sequence[Batcher | OneAtATime]:
    """Batch a model only if, on `sample` fed in two passes, packed attention gives the model's own scores."""
    own_attention = model.config._attn_implementation
    if model._supports_attention_backend and not getattr(model.config, "attention_chunk_size", None):
        expected = model(torch.tensor([sample], device=model.device)).logits[0, -3:].float().cpu()
        model.set_attn_implementation(attention.NAME)
        past, first, second = Past(len(sample)), _Pass(), _Pass()
        first.add(past, sample[:-3], 0)
        second.add(past, sample[-3:], 3)
        try:
            first.run(model)
            error = (second.run(model) - expected).std() / expected.std()
            if error < tolerance:
                room = torch.cuda.mem_get_info()[0] / 2 if model.device.type == "cuda" else _CPU_BYTES
                return [Batcher(model, room / lanes / past.bytes_per_token) for _ in range(lanes)]
        except (NotImplementedError, TypeError, RuntimeError):
            log.debug("Packed attention failed.", exc_info=True)
        model.set_attn_implementation(own_attention)
    log.info("%s cannot be batched, so it writes one reply at a time.", type(model).__name__)
    return [OneAtATime(model)]


def _shared_start(first: list[int], other: list[int]) -> int:
    differences = (place for place, (a, b) in enumerate(zip(first, other, strict=False)) if a != b)
    return next(differences, min(len(first), len(other)))


def _guess_after(right: int) -> int:
    """The shortest guess that fills a piece and is longer than what was just guessed right."""
    return min(next(size - 1 for size in _PIECE_SIZES if size - 1 > max(right, _LEAST_GUESS - 1)), _MOST_GUESS)


def _rounded(count: int) -> int:
    """Never 1: a lone row goes to a kernel that rounds differently."""
    return round_up(count, 4 if count <= 16 else 32)


def _padded(items: list[int], size: int) -> list[int]:
    return items + items[-1:] * (size - len(items))
