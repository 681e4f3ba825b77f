"""TimeFK as a method: its sizes for the data at hand, and the prompts that go with each window."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from agentsf.core.devices import model_used
from agentsf.core.findings import Finding
from agentsf.core.method import History
from agentsf.core.options.compute import ComputeOptions
from agentsf.core.options.neural import NeuralOptions
from agentsf.core.options.neural_settings import TimefkSettings
from agentsf.core.series import Series
from agentsf.neural.examples import Examples, TrainingData, off_season
from agentsf.neural.layers import Network
from agentsf.neural.timefk.backbone import Backbone
from agentsf.neural.timefk.cache import EmbeddingCache
from agentsf.neural.timefk.model import Timefk
from agentsf.neural.timefk.text import Prompt, Render, background_prompt, statistical_prompts
from agentsf.neural.tool import TrainedTool, with_defaults
from agentsf.neural.training import Phase, TrainingSetup, Weights

log = logging.getLogger(__name__)

_SIZES = {"layers": 2, "width": 64, "heads": 4, "feed_forward": 128, "dropout": 0.1}
_LEAST_LOOKBACK = 8
_QUICK_PROMPTS = 8000  # a few minutes of embedding on one core
_LONG_STRIDE = 5


class TimefkTool(TrainedTool[TimefkSettings]):
    """TimeFK as a method."""

    name = "timefk"
    long_steps = 4000

    def __init__(
        self, render: Render, options: NeuralOptions | None = None, compute: ComputeOptions | None = None
    ) -> None:
        super().__init__(options, compute)
        self._render = render
        self._caches: dict[tuple[str, int, bool], EmbeddingCache] = {}

    def fit(self, history: History) -> None:
        if self.is_pretrained and self.options.describe:
            log.warning("--describe is not used: a timefk checkpoint keeps the text that it was trained with.")
        super().fit(history)

    def findings(self) -> list[Finding]:
        backbones = [model_used(name, self.device, bf16=bf16) for name, _, bf16 in self._caches]
        return [*super().findings(), *backbones]

    def _settle(self, asked: TimefkSettings, data: TrainingData) -> TimefkSettings:
        least = 2 * _LEAST_LOOKBACK + data.horizon
        half = (data.typical_rows(least) - data.horizon) // 2
        if half < _LEAST_LOOKBACK and not asked.lookback:
            raise data.too_few(self.name, least)
        settings = with_defaults(asked, lookback=min(max(data.history.context, _LEAST_LOOKBACK), half), **_SIZES)
        return settings if settings.text else replace(settings, statistical="off", background="off")

    def _other_influences(self, settings: TimefkSettings, data: TrainingData) -> Any:
        """The texts, with one sample standing for the statistical template."""
        prompts = [self._background(settings, data)] if settings.background != "off" else []
        if settings.statistical != "off":
            longest = max(data.parts, key=lambda part: part.training_rows)
            place = (longest.series, longest.training_rows)
            sample = np.array([[[1, 2, 6]]], np.float32)
            prompts += statistical_prompts(self._render, settings.statistical, sample, [place])
        return [self._cache(settings).backbone.identity, [prompt.text for prompt in prompts]] if prompts else None

    def _setup(self, settings: TimefkSettings, data: TrainingData) -> TrainingSetup:
        assert settings.lookback
        training, validation = data.examples(self.name, settings.lookback)
        stride = settings.stride or _stride(data, len(training) + len(validation))
        training = training.every(stride)
        validation = validation.every(stride).at_most(settings.validation_windows)
        steps = self._step_limit(data, training, validation, settings.batch_size)
        one_pass = len(training) // settings.batch_size
        every = min(max(one_pass, 200), max(steps // 10, 10))
        settings = with_defaults(settings, stride=stride, validate_every=every)
        background = None
        if settings.background != "off":
            background = self._cache(settings).all_states(self._background(settings, data))
        training, validation = self._with_text(settings, training), self._with_text(settings, validation)
        text_width = training.side_inputs[0].shape[-1] if training.side_inputs else None
        network = Timefk(settings, data.horizon, text_width=text_width, background=background, seed=self.compute.seed)
        if network.statistical:
            network.statistical.measure(training.side_inputs[0])
        return TrainingSetup("Training timefk", network, training, validation, [Phase("encoder", steps)], settings)

    def _rebuild(self, settings: TimefkSettings, horizon: int, weights: Weights) -> Network:
        text_width = len(weights["statistical.centre"]) if "statistical.centre" in weights else None
        return Timefk(settings, horizon, text_width=text_width, background=weights.get("background.states"))

    def _side_inputs(
        self, settings: TimefkSettings, values: Tensor, places: Sequence[tuple[Series, int]]
    ) -> tuple[Tensor, ...]:
        if settings.statistical == "off":
            return ()
        prompts = statistical_prompts(self._render, settings.statistical, values.numpy(), places)
        return (self._cache(settings).last_states(prompts).unflatten(0, values.shape[:2]),)

    def _with_text(self, settings: TimefkSettings, examples: Examples) -> Examples:
        if not len(examples):
            return examples
        (values,), _ = examples.batch(slice(None))
        return replace(examples, side_inputs=self._side_inputs(settings, values, examples.places))

    def _background(self, settings: TimefkSettings, data: TrainingData) -> Prompt:
        return background_prompt(self._render, settings.background, data, self.options.describe)

    def _cache(self, settings: TimefkSettings) -> EmbeddingCache:
        key = name, depth, bf16 = settings.backbone, settings.backbone_depth, self._uses_bf16(settings)
        if key not in self._caches:
            self._caches[key] = EmbeddingCache(Backbone(name, depth, self.device, bf16=bf16))
        return self._caches[key]


def _stride(data: TrainingData, windows: int) -> int:
    """Embedding is the main cost. The no-text control takes the same windows, to be a fair one."""
    stride = off_season(-(-windows * data.channels // _QUICK_PROMPTS))
    return min(stride, _LONG_STRIDE) if data.history.all_channels else stride
