"""Attention over many sequences laid end to end in one pass, each with its own keys and values."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers import AttentionInterface

from agentsf.core.arrays import round_up

NAME = "agentsf_packed"

# A query is multiplied with all keys to the end of its own block. That leaves oneDNN few shapes to compile, and
# a token's sums are rounded alike however its sequence was split into pieces.
BLOCK = 128


class Past:
    """The keys and values of one sequence's first `length` tokens."""

    def __init__(self, room: int) -> None:
        self.length = 0
        self._room = round_up(room, BLOCK)
        # Keys and values, each (head, feature, position): the layout that multiplies fastest on a CPU.
        self._layers: dict[int, list[Tensor]] = {}

    def copy_from(self, other: "Past", length: int) -> None:
        self.length = length
        self._layers = {
            layer: [pad(part[..., :length], (0, self._room - length)) for part in parts]
            for layer, parts in other._layers.items()
        }

    def write(self, layer: int, start: int, keys: Tensor, values: Tensor) -> list[Tensor]:
        """Store new keys and values from position `start`. Returns them all, with zeros to spare."""
        end = start + keys.shape[-1]
        parts = self._layers.get(layer) or [part.new_zeros(*part.shape[:2], 0) for part in (keys, values)]
        if parts[0].shape[-1] < end:
            room = max(round_up(end, BLOCK), self._room)
            parts = self._layers[layer] = [pad(part, (0, room - part.shape[-1])) for part in parts]
        parts[0][..., start:end], parts[1][..., start:end] = keys, values
        return parts

    @property
    def bytes_per_token(self) -> int:
        return sum(part[..., 0].nbytes for parts in self._layers.values() for part in parts)


@dataclass
class Piece:
    """`size` tokens of one sequence, from its position `start`, which lie at `offset` in the pass.

    Only padding runs past the end of the block that it starts in.
    """

    past: Past
    start: int
    size: int
    offset: int
    _masks: dict[int | None, Tensor] = field(default_factory=dict)

    @property
    def span(self) -> int:
        return round_up(self.start + 1, BLOCK)

    def mask(self, window: int | None, like: Tensor) -> Tensor:
        """(query, key): 0 where a query may look, and hugely negative elsewhere. The layers share it."""
        if window not in self._masks:
            keys = torch.arange(self.span, device=like.device)
            distance = torch.arange(self.start, self.start + self.size, device=like.device)[:, None] - keys
            hidden = (distance < 0) | (distance >= (window or torch.inf))
            self._masks[window] = like.new_zeros(hidden.shape).masked_fill_(hidden, torch.finfo(like.dtype).min / 2)
        return self._masks[window]


def packed_attention(
    module: Any,
    query: Tensor,  # (1, head, token, feature), as are `key` and `value`
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    pieces: list[Piece],
    scaling: float | None = None,
    sliding_window: int | None = None,
    **extras: Any,
) -> tuple[Tensor, None]:
    if any(extras.get(name) is not None for name in ("softcap", "s_aux", "position_bias")):
        raise NotImplementedError("this model changes its attention scores")
    queries = query[0] * (scaling or query.shape[-1] ** -0.5)
    new_keys, new_values = key[0].mT, value[0].mT
    output = value.new_zeros(query.shape[2], query.shape[1], value.shape[-1])
    for piece in pieces:
        here = slice(piece.offset, piece.offset + piece.size)
        keys, values = piece.past.write(id(module), piece.start, new_keys[..., here], new_values[..., here])
        mask = piece.mask(sliding_window, query)
        first_hidden = 0 if sliding_window else piece.start
        seen = keys[..., : piece.span], values[..., : piece.span]
        output[here] = _attend(queries[:, here], *seen, mask, first_hidden).transpose(0, 1)
    return output[None], None


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, first_hidden: int) -> Tensor:
    """Plain products, which on a CPU are about twice as fast in bfloat16 as torch's fused attention."""
    heads, size, features = queries.shape
    scores = torch.bmm(queries.reshape(len(keys), -1, features), keys)  # heads that share keys go together
    scores.view(heads, size, -1)[..., first_hidden:].add_(mask[:, first_hidden:])
    return torch.bmm(torch.softmax(scores, -1, out=scores), values.mT).view(heads, size, -1)


AttentionInterface.register(NAME, packed_attention)
