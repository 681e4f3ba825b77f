"""The ICTSP network, and the two token layouts that it is compared with."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from agentsf.core.errors import InputError
from agentsf.core.options.neural_settings import IctspSettings
from agentsf.neural.ictsp.retrieval import Scorer, merge, tiers
from agentsf.neural.layers import Encoder, Network, Sizes

MOST_CHANNELS = 1024
_SLOTS = 2048
_FEW_TOKENS = 128  # no more than this many go to the encoder without retrieval


class _Layout(Network):
    """What the token layouts share."""

    def __init__(self, settings: IctspSettings, horizon: int, seed: int) -> None:
        super().__init__(seed)
        assert settings.lookback and settings.layers
        self.settings, self.lookback, self.horizon = settings, settings.lookback, horizon
        self.input_rows = settings.lookback
        sizes = Sizes(settings, self.noise)
        self.width = sizes.width
        self.norm = nn.LayerNorm(self.width)
        self.encoder = Encoder(settings.layers, sizes, norm_first=False)

    def augment(self, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        channels, rng = inputs.shape[1], self.noise.rng
        if self.settings.channel_drop:
            draws = rng.random(channels)
            kept = torch.as_tensor((draws >= rng.random()) | (draws == draws.max()), device=inputs.device)
            inputs, labels = inputs * kept[:, None], labels * kept[:, None]
        if self.settings.channel_shuffle:
            order = torch.as_tensor(rng.permutation(channels), device=inputs.device)
            inputs, labels = inputs[:, order], labels[:, order]
        return inputs, labels

    def _initialise(self, seed: int) -> None:
        generator = torch.Generator().manual_seed(seed)
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=0.02, generator=generator)
                nn.init.zeros_(module.bias)
        for table in self.parameters(recurse=False):
            nn.init.normal_(table, std=0.01, generator=generator)


class Ictsp(_Layout):
    """The ICTSP network. With `layout=series` it has no examples, which leaves one token for each channel."""

    def __init__(self, settings: IctspSettings, horizon: int, seed: int = 0) -> None:
        super().__init__(settings, horizon, seed)
        assert settings.input_rows and settings.example_step
        self.step, self.task_rows = settings.example_step, self.lookback + horizon
        self.examples = 0
        if settings.layout == "ictsp":
            self.input_rows = settings.input_rows
            self.examples = (self.input_rows - self.task_rows) // self.step + 1
        self.half_width = self.width // 2
        self.embed_lookback = nn.Linear(self.lookback, self.half_width)
        self.embed_future = nn.Linear(horizon, self.half_width)
        self.placeholder = nn.Parameter(torch.empty(horizon))
        self.channel = nn.Parameter(torch.empty(MOST_CHANNELS, self.width))
        self.position = nn.Parameter(torch.empty(self.examples + 1, self.width))  # back from the target
        self.slot = nn.Parameter(torch.empty(_SLOTS, self.width))  # back from the last token
        self.scorer = Scorer(self.half_width)
        self.head = nn.Linear(self.width, horizon)
        self._initialise(seed)

    def forward(self, values: Tensor) -> Tensor:
        last = values[..., -1:]
        centred = values - last
        if self.settings.channels_alone:
            centred = centred.flatten(0, 1)[:, None]
        tokens = self.targets(centred)
        if self.phase == "encoder":
            channels = tokens.shape[1]
            if self.examples:
                tokens = torch.cat([self.context(centred, tokens), tokens], 1)
            slots = torch.arange(tokens.shape[1] - 1, -1, -1, device=values.device).clamp_max(_SLOTS - 1)
            tokens = self.encoder(self.norm(tokens + functional.embedding(slots, self.slot)), last=channels)
        return self.head(tokens).reshape(*values.shape[:2], -1) + last

    def targets(self, centred: Tensor) -> Tensor:
        batch, channels, _ = centred.shape
        if channels > MOST_CHANNELS:
            raise InputError(f"ictsp takes at most {MOST_CHANNELS:,} columns, not {channels:,}.")
        lookbacks = self.embed_lookback(centred[..., -self.lookback :])
        futures = self.embed_future(self.placeholder).expand(batch, channels, -1)
        return torch.cat([lookbacks, futures], -1) + (self.channel[:channels] + self.position[0])

    def context(self, values: Tensor, targets: Tensor) -> Tensor:
        """Ranks every example without a gradient, so that only those that survive are cut and embedded."""
        source = self.source(values)
        batch, channels, rows = source.shape
        examples = (rows - self.task_rows) // self.step + 1
        positions = self.position[1 : examples + 1].flip(0)
        labels = (positions[:, None] + self.channel[:channels]).flatten(0, 1)
        if not self.settings.retrieval or len(labels) <= _FEW_TOKENS:
            every = torch.arange(len(labels), device=values.device).expand(batch, -1)
            return self._embed(self.tasks(source, every)) + labels
        plan = tiers(len(labels))
        wanted = targets[..., : self.half_width]
        chosen = self.ranking(source, labels, wanted)[:, : plan[-1].ranks.stop]
        tokens = self._embed(self.tasks(source, chosen)) + functional.embedding(chosen, labels)
        return merge(tokens, self.scorer(tokens[..., : self.half_width], wanted), plan)

    def source(self, values: Tensor) -> Tensor:
        """The rows that the examples cover: the oldest starts on the first and the newest ends on the last."""
        spare = values.shape[-1] - self.task_rows
        shift = int(self.noise.rng.integers(min(self.step, spare) + 1)) if self.training else 0
        return values[..., (spare - shift) % self.step : values.shape[-1] - shift].contiguous()

    def tasks(self, source: Tensor, chosen: Tensor) -> Tensor:
        """(batch, token, task row), each centred. Tokens are numbered oldest first, channels within each."""
        batch, channels, rows = source.shape
        sample = torch.arange(batch, device=source.device)[:, None]
        starts = (sample * channels + chosen % channels) * rows + chosen // channels * self.step
        tasks = source.flatten().unfold(0, self.task_rows, 1).index_select(0, starts.flatten())
        return tasks.sub_(tasks[:, self.lookback - 1, None].clone()).unflatten(0, (batch, -1))

    @torch.no_grad()
    def ranking(self, source: Tensor, labels: Tensor, targets: Tensor) -> Tensor:
        """Centring, embedding and the scorer's projection are all linear, so they fold into one filter."""
        project = self.scorer.context
        filters = project.weight @ self.embed_lookback.weight
        filters[:, -1] -= filters.sum(-1)
        lookbacks = source[..., : -self.horizon].flatten(0, 1)[:, None]
        projected = functional.conv1d(lookbacks, filters[:, None], stride=self.step)
        projected = projected.unflatten(0, source.shape[:2]).permute(0, 3, 1, 2).flatten(1, 2)
        projected = projected + project(labels[:, : self.half_width] + self.embed_lookback.bias)
        return self.scorer.compare(projected, targets).argsort(dim=1, descending=True, stable=True)

    def _embed(self, tasks: Tensor) -> Tensor:
        lookbacks, futures = tasks.split([self.lookback, self.horizon], -1)
        if self.settings.shuffle_futures and not self.training:
            futures = futures[:, torch.randperm(tasks.shape[1], generator=torch.Generator().manual_seed(0))]
        return torch.cat([self.embed_lookback(lookbacks), self.embed_future(futures)], -1)


class TemporalWise(_Layout):
    """One token for each time step, so the weights are tied to one set of channels."""

    def __init__(self, settings: IctspSettings, horizon: int, channels: int, seed: int = 0) -> None:
        super().__init__(settings, horizon, seed)
        self.embed = nn.Linear(channels, self.width)
        self.position = nn.Parameter(torch.empty(self.lookback + horizon, self.width))
        self.head = nn.Linear(self.width, channels)
        self._initialise(seed)

    def forward(self, values: Tensor) -> Tensor:
        if values.shape[1] != self.embed.in_features:
            raise InputError(
                f"This temporal-wise model was trained on {self.embed.in_features} columns and cannot "
                f"forecast {values.shape[1]}. Train one on this data."
            )
        last = values[..., -1:]
        tokens = self.embed(functional.pad(values - last, (0, self.horizon)).mT) + self.position
        return self.head(self.encoder(self.norm(tokens), last=self.horizon)).mT + last
