"""The transformer parts that the trained tools share."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from agentsf.core.errors import InputError
from agentsf.core.options.neural_settings import NetworkSettings


class Noise:
    """A network's own randomness. It depends only on the seed and the step, so a resumed run is exact."""

    _OFFSETS = 1 << 20

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed
        self._masks: dict[tuple[object, ...], Tensor] = {}
        self.start_step(0)

    def start_step(self, step: int) -> None:
        self.rng = np.random.default_rng([self._seed, step])

    def dropout(self, values: Tensor, rate: float) -> Tensor:
        """Drawing a mask costs more on a CPU than the layer does, so cut it at random from one long draw."""
        size = values.numel()
        length = (1 << size.bit_length()) + self._OFFSETS
        key = (length, rate, values.dtype, values.device)
        if key not in self._masks:
            kept = np.random.default_rng([self._seed, length]).random(length, dtype=np.float32) >= rate
            self._masks[key] = torch.from_numpy(kept).to(values.device, values.dtype) / (1 - rate)
        offset = int(self.rng.integers(self._OFFSETS))
        return values * self._masks[key][offset : offset + size].view(values.shape)


class Network(nn.Module):
    """Maps (batch, channel, input row) values, and any further inputs, to (batch, channel, step)."""

    input_rows: int
    phase = "encoder"

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.noise = Noise(seed)

    def augment(self, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Vary a training batch."""
        return inputs, labels


class Dropout(nn.Module):
    """Dropout that draws on the network's own `Noise`."""

    def __init__(self, rate: float, noise: Noise) -> None:
        super().__init__()
        self.rate, self._noise = rate, noise

    @property
    def active(self) -> bool:
        return self.training and self.rate > 0

    def forward(self, values: Tensor) -> Tensor:
        return self._noise.dropout(values, self.rate) if self.active else values


class Sizes:
    """The sizes of a transformer layer, once the settings have been worked out."""

    def __init__(self, settings: NetworkSettings, noise: Noise) -> None:
        assert settings.width and settings.heads and settings.feed_forward and settings.dropout is not None
        if settings.width % settings.heads or settings.width % 2:
            raise InputError(
                f"--set width must be even and a multiple of heads ({settings.heads}), not {settings.width}."
            )
        self.width, self.heads, self.feed_forward = settings.width, settings.heads, settings.feed_forward
        self.dropout = Dropout(settings.dropout, noise)


class MultiheadAttention(nn.Module):
    """Multi-head attention."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.heads, self.dropout = sizes.heads, sizes.dropout
        self.query, self.key, self.value, self.out = (nn.Linear(sizes.width, sizes.width) for _ in range(4))

    def forward(self, asking: Tensor, tokens: Tensor) -> Tensor:  # each (batch, token, width)
        return self.attend(self.query(asking), self.key(tokens), self.value(tokens))

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        queries, keys, values = (
            part.unflatten(-1, (self.heads, -1)).transpose(-3, -2) for part in (queries, keys, values)
        )
        if self.dropout.active:  # the CPU's fused kernel has no dropout
            weights = ((queries * queries.shape[-1] ** -0.5) @ keys.mT).softmax(-1)
            mixed = self.dropout(weights) @ values
        else:
            mixed = functional.scaled_dot_product_attention(queries, keys, values)
        return self.out(mixed.transpose(-3, -2).flatten(-2))


def feed_forward(sizes: Sizes) -> nn.Module:
    return nn.Sequential(
        nn.Linear(sizes.width, sizes.feed_forward),
        nn.ReLU(),
        sizes.dropout,
        nn.Linear(sizes.feed_forward, sizes.width),
    )


class EncoderLayer(nn.Module):
    """A transformer layer: self-attention and a feed-forward block."""

    def __init__(self, sizes: Sizes, norm_first: bool) -> None:
        super().__init__()
        self.norm_first, self.dropout = norm_first, sizes.dropout
        self.attention, self.attention_norm = MultiheadAttention(sizes), nn.LayerNorm(sizes.width)
        self.feed_forward, self.feed_forward_norm = feed_forward(sizes), nn.LayerNorm(sizes.width)

    def forward(self, tokens: Tensor, last: int | None = None) -> Tensor:
        """With `last`, only that many tokens at the end are worked out and returned."""
        seen = self.attention_norm(tokens) if self.norm_first else tokens
        asking, tokens = (seen[:, -last:], tokens[:, -last:]) if last else (seen, tokens)
        tokens = tokens + self.dropout(self.attention(asking, seen))
        if self.norm_first:
            return tokens + self.dropout(self.feed_forward(self.feed_forward_norm(tokens)))
        tokens = self.attention_norm(tokens)
        return self.feed_forward_norm(tokens + self.dropout(self.feed_forward(tokens)))


class Encoder(nn.Module):
    """A stack of transformer layers."""

    def __init__(self, layers: int, sizes: Sizes, *, norm_first: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(EncoderLayer(sizes, norm_first) for _ in range(layers))

    def forward(self, tokens: Tensor, last: int | None = None) -> Tensor:
        for layer in self.layers:
            tokens = layer(tokens, last if layer is self.layers[-1] else None)
        return tokens
