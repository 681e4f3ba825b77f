"""ICTSP as a method: its lengths and sizes for the data at hand, and its two training phases."""

from dataclasses import replace

from agentsf.core.errors import InputError
from agentsf.core.options.neural_settings import IctspSettings
from agentsf.neural.examples import TrainingData
from agentsf.neural.ictsp.model import Ictsp, TemporalWise
from agentsf.neural.layers import Network
from agentsf.neural.tool import TrainedTool, with_defaults
from agentsf.neural.training import Phase, TrainingSetup, Weights

_FULL_INPUT, _FULL_LOOKBACK = 1440, 512
_LEAST_LOOKBACK, _LEAST_SPAN = 4, 3
_SMALL_INPUT = 336
_LARGE = {"layers": 3, "width": 128, "heads": 8, "feed_forward": 512, "dropout": 0.5}
_SMALL = {"layers": 2, "width": 64, "heads": 4, "feed_forward": 128, "dropout": 0.1}
_MOST_WARMUP = 5000


class IctspTool(TrainedTool[IctspSettings]):
    """ICTSP as a method."""

    name = "ictsp"
    long_steps = 6000

    def _settle(self, asked: IctspSettings, data: TrainingData) -> IctspSettings:
        input_rows = asked.input_rows or _input_rows(data, asked)
        settings = with_lengths(asked, input_rows, data.horizon)
        sizes = _SMALL if input_rows <= _SMALL_INPUT else _LARGE
        return with_defaults(settings, channel_shuffle=data.fraction < 1, **sizes)

    def _setup(self, settings: IctspSettings, data: TrainingData) -> TrainingSetup:
        assert settings.input_rows
        network = self._network(settings, data.horizon, data.channels)
        training, validation = data.examples(self.name, network.input_rows)
        validation = validation.at_most(settings.validation_windows)
        steps = self._step_limit(data, training, validation, settings.batch_size)
        five_passes = 5 * len(training) // settings.batch_size
        # A warm-up step costs a fifteenth of an encoder step, so the default limit has room for all of them.
        whole_warmup = self.options.max_steps is None and steps == self.long_steps
        settings = with_defaults(
            settings,
            warmup_steps=_MOST_WARMUP if whole_warmup else min(_MOST_WARMUP, steps // 5),
            validate_every=max(min(200, steps // 10, five_passes), 10),
        )
        warmup = 0 if settings.layout == "temporal" else min(settings.warmup_steps or 0, steps)
        phases = [Phase("linear", warmup, decays=True), Phase("encoder", steps - warmup, decays=True)]
        return TrainingSetup("Training ictsp", network, training, validation, [p for p in phases if p.steps], settings)

    def _rebuild(self, settings: IctspSettings, horizon: int, weights: Weights) -> Network:
        return self._network(settings, horizon, channels=len(weights["head.bias"]))

    def _network(self, settings: IctspSettings, horizon: int, channels: int) -> Network:
        if settings.layout == "temporal":
            return TemporalWise(settings, horizon, channels, self.compute.seed)
        return Ictsp(settings, horizon, self.compute.seed)

    def _phase(self) -> str:
        phase = self.settings.phase
        if phase != "best" and phase not in self.checkpoint.weights:
            raise InputError(f"This ictsp model has no {phase} phase. Leave out --set phase.")
        return super()._phase() if phase == "best" else phase


def _input_rows(data: TrainingData, asked: IctspSettings) -> int:
    """Half of the rows, so that the other half gives training windows."""
    history, horizon = data.history, data.horizon
    least = horizon + (asked.lookback or _LEAST_LOOKBACK) + _LEAST_SPAN
    rows = data.typical_rows(2 * least + horizon)
    half = min((rows - horizon) // 2, max(_FULL_INPUT, least))
    if half >= least:
        shares_context = history.training_rows is not None and not history.all_channels
        return history.context if shares_context and least <= history.context <= half else half
    if sum(max(length - least - horizon + 1, 0) for length in data.lengths) >= asked.batch_size:
        return least  # many short series give the windows between them
    raise data.too_few("ictsp", min(2 * least + horizon, least + horizon - 1 + asked.batch_size))


def with_lengths(asked: IctspSettings, input_rows: int, horizon: int) -> IctspSettings:
    room = input_rows - horizon - _LEAST_SPAN
    lookback = asked.lookback or min(_FULL_LOOKBACK if input_rows >= _FULL_INPUT else input_rows // 3, room)
    if not asked.lookback:
        lookback = max(lookback, _LEAST_LOOKBACK)
    if lookback > room:
        raise InputError(
            f"--set input_rows must be at least {lookback + horizon + _LEAST_SPAN:,} to hold examples of "
            f"{lookback:,} lookback and {horizon:,} future rows, not {input_rows:,}."
        )
    step = asked.example_step or min(max((input_rows - lookback - horizon) // 24, 1), 8)
    return replace(asked, input_rows=input_rows, lookback=lookback, example_step=step)
