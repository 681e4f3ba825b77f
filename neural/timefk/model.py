"""The TimeFK network. Text becomes attention keys; the values come only from the series."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from agentsf.core.options.neural_settings import TimefkSettings
from agentsf.neural.layers import Encoder, MultiheadAttention, Network, Sizes, feed_forward

_FUSION_WIDTH = 32
_LEAST_SPREAD = 1e-3


def patch_shape(lookback: int) -> tuple[int, int]:
    """A patch's length and stride."""
    length = 16 if lookback >= 32 else max(2, lookback // 4)
    return length, length // 2


class FuzzyMapping(nn.Module):
    """Maps features to fuzzy memberships."""

    def __init__(self, width: int, fuzzy: bool) -> None:
        super().__init__()
        self.fuzzy, self.out = fuzzy, nn.Linear(width, width)
        self.centre = nn.Parameter(torch.empty(width))
        self.raw_spread = nn.Parameter(torch.full((width,), math.log(math.expm1(1 - _LEAST_SPREAD))))

    @property
    def spread(self) -> Tensor:
        return functional.softplus(self.raw_spread) + _LEAST_SPREAD

    def membership(self, values: Tensor) -> Tensor:
        return torch.exp(-0.5 * ((values - self.centre) / self.spread).square())

    def forward(self, values: Tensor) -> Tensor:
        return self.out(self.membership(values) if self.fuzzy else values)


class TextBranch(nn.Module):
    """What the branches that read text share."""

    def __init__(self, text_width: int, settings: TimefkSettings, sizes: Sizes) -> None:
        super().__init__()
        self.project = nn.Linear(text_width, sizes.width)
        self.encoder = Encoder(settings.text_layers, sizes, norm_first=True)
        self.norm = nn.LayerNorm(sizes.width)
        self.mapping = FuzzyMapping(sizes.width, settings.fuzzy)

    def encode(self, states: Tensor, last: int | None = None) -> Tensor:
        return self.mapping(self.norm(self.encoder(self.project(states), last)))


class StatisticalBranch(TextBranch):
    """The branch that reads each window's statistics.

    All prompts end alike, so each feature is standardised, or the common part would drown the rest.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, text_width: int, settings: TimefkSettings, sizes: Sizes) -> None:
        super().__init__(text_width, settings, sizes)
        self.register_buffer("centre", torch.zeros(text_width))
        self.register_buffer("spread", torch.ones(text_width))

    def measure(self, vectors: Tensor) -> None:
        spread, self.centre = torch.std_mean(vectors.flatten(0, 1).float(), 0, correction=0)
        self.spread = torch.where(spread > 0, spread, 1.0)

    def forward(self, vectors: Tensor) -> Tensor:  # (batch, variable, text width)
        return self.encode((vectors - self.centre) / self.spread)


class BackgroundBranch(TextBranch):
    """The branch that reads the data's description."""

    states: Tensor

    def __init__(self, states: Tensor, settings: TimefkSettings, sizes: Sizes) -> None:
        super().__init__(states.shape[1], settings, sizes)
        self.register_buffer("states", states.to(torch.float32, copy=True))
        self.state_norm = nn.LayerNorm(states.shape[1])

    def forward(self) -> Tensor:
        return self.encode(self.state_norm(self.states)[None], last=1)


class DecoderLayer(nn.Module):
    """Attention over patches, then over variables with the text as keys."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.dropout = sizes.dropout
        self.over_patches, self.over_variables = MultiheadAttention(sizes), MultiheadAttention(sizes)
        self.feed_forward = feed_forward(sizes)
        self.norms = nn.ModuleList(nn.LayerNorm(sizes.width) for _ in range(3))
        self.null_key = nn.Parameter(torch.empty(1, sizes.width))

    def forward(self, patches: Tensor, fused: Tensor) -> Tensor:
        """(batch, variable, patch, width) patches, and a (batch, variable, width) key for each variable."""
        batch, variables, count, _ = patches.shape
        tokens = patches.flatten(0, 1)
        tokens = self.norms[0](tokens + self.dropout(self.over_patches(tokens, tokens)))
        tokens = tokens.unflatten(0, (batch, variables)).transpose(1, 2).flatten(0, 1)
        cross = self.over_variables
        keys, values = self.with_null(cross.key(fused), cross.value(tokens))
        mixed = cross.attend(cross.query(tokens), keys.repeat_interleave(count, 0), values)
        tokens = self.norms[1](tokens + self.dropout(mixed))
        tokens = self.norms[2](tokens + self.dropout(self.feed_forward(tokens)))
        return tokens.unflatten(0, (batch, count)).transpose(1, 2)

    def with_null(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """A softmax over one key is always 1, so with one variable the text would have no effect."""
        null = self.null_key.to(keys.dtype).expand(len(keys), -1, -1)
        return torch.cat([keys, null], 1), functional.pad(values, (0, 0, 0, 1))


class Timefk(Network):
    """The TimeFK network."""

    def __init__(
        self,
        settings: TimefkSettings,
        horizon: int,
        *,
        text_width: int | None,  # of the statistical vectors; None leaves that branch out
        background: Tensor | None,  # (token, text width)
        seed: int = 0,
    ) -> None:
        super().__init__(seed)
        assert settings.lookback and settings.layers
        self.input_rows, self.patching = settings.lookback, settings.patching
        self.patch, self.stride = patch_shape(self.input_rows) if self.patching else (self.input_rows, 1)
        count = (self.input_rows - self.patch) // self.stride + 2 if self.patching else 1
        sizes = Sizes(settings, self.noise)
        self.embed = nn.Linear(self.patch, sizes.width)
        self.position = nn.Parameter(torch.empty(count, sizes.width))
        self.encoder = Encoder(settings.layers, sizes, norm_first=True)
        self.project = nn.Linear(sizes.width, sizes.width)
        self.decoder = nn.ModuleList(DecoderLayer(sizes) for _ in range(settings.decoder_layers))
        self.head = nn.Linear(count * sizes.width, horizon)
        # The parts that ablations change come last, so that the rest start from the same weights.
        slots = count + (text_width is not None) + (background is not None)
        # The GELU lets the background, which is the same for every variable, move each key differently.
        self.fusion = nn.Sequential(nn.Linear(slots, _FUSION_WIDTH), nn.GELU(), nn.Linear(_FUSION_WIDTH, 1))
        self.statistical = StatisticalBranch(text_width, settings, sizes) if text_width else None
        self.background = BackgroundBranch(background, settings, sizes) if background is not None else None
        self._initialise(seed)

    def forward(self, values: Tensor, vectors: Tensor | None = None) -> Tensor:
        variance, mean = torch.var_mean(values, -1, keepdim=True, correction=0)
        deviation = (variance + 1e-5).sqrt()
        normed = (values - mean) / deviation
        if self.patching:
            normed = functional.pad(normed, (0, self.stride), mode="replicate")
        tokens = self.embed(normed.unfold(-1, self.patch, self.stride)) + self.position
        patches = self.project(self.encoder(tokens.flatten(0, 1))).view(tokens.shape)
        slots = [patches]
        if self.statistical:
            slots.append(self.statistical(vectors)[:, :, None])
        if self.background:
            slots.append(self.background().expand(*values.shape[:2], 1, -1))
        fused = self.fusion(torch.cat(slots, 2).mT.contiguous())[..., 0]
        for layer in self.decoder:
            patches = layer(patches, fused)
        return self.head(patches.flatten(2)) * deviation + mean

    def _initialise(self, seed: int) -> None:
        generator = torch.Generator().manual_seed(seed)
        nn.init.normal_(self.position, std=0.02, generator=generator)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                bound = module.in_features**-0.5
                for parameter in (module.weight, module.bias):
                    nn.init.uniform_(parameter, -bound, bound, generator=generator)
            elif isinstance(module, FuzzyMapping):
                nn.init.normal_(module.centre, std=0.1, generator=generator)
            elif isinstance(module, DecoderLayer):
                nn.init.normal_(module.null_key, std=0.1, generator=generator)
