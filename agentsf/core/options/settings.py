"""Every group of options, gathered from one set of keywords."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

from agentsf.core.errors import InputError
from agentsf.core.options.agents import AgentOptions, LessonOptions, TemplateOptions
from agentsf.core.options.baselines import BaselineOptions
from agentsf.core.options.cluster import ClusterOptions
from agentsf.core.options.compute import ComputeOptions
from agentsf.core.options.evaluation import EvaluationOptions, MetricOptions, RivalOptions, SplitOptions
from agentsf.core.options.hybrid import HybridOptions
from agentsf.core.options.llm import LLMOptions
from agentsf.core.options.neural import NeuralOptions, TrainingOptions
from agentsf.core.options.output import GroupOptions, OutputOptions
from agentsf.core.options.prediction import PredictionOptions, WindowOptions
from agentsf.core.options.reading import ArrowTable, ForecastReadOptions, ReadOptions, TableOptions
from agentsf.core.wording import did_you_mean


# Each command takes the options of its bases, as flags and as typed keywords alike.
class TrainOptions(SplitOptions, ReadOptions, WindowOptions, TemplateOptions, TrainingOptions, ComputeOptions):
    """The options of `train`."""


class OptimizeOptions(MetricOptions, LLMOptions, LessonOptions, HybridOptions, NeuralOptions, TrainOptions):
    """The options of `optimize`."""


class _MethodOptions(
    ReadOptions,
    PredictionOptions,
    LLMOptions,
    AgentOptions,
    HybridOptions,
    NeuralOptions,
    BaselineOptions,
    ClusterOptions,
    ComputeOptions,
):
    """The options that `forecast` and `evaluate` share."""


class ForecastOptions(OutputOptions, ForecastReadOptions, _MethodOptions):
    """The options of `forecast`."""


class EvaluateOptions(EvaluationOptions, GroupOptions, _MethodOptions):
    """The options of `evaluate` and `ablate`."""


class ScoreOptions(RivalOptions, TableOptions):
    """The options of `score`."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All of a run's options, by group."""

    evaluation: EvaluationOptions = field(default_factory=EvaluationOptions)
    reading: ForecastReadOptions = field(default_factory=ForecastReadOptions)
    prediction: PredictionOptions = field(default_factory=PredictionOptions)
    output: OutputOptions = field(default_factory=OutputOptions)
    llm: LLMOptions = field(default_factory=LLMOptions)
    agents: AgentOptions = field(default_factory=AgentOptions)
    hybrid: HybridOptions = field(default_factory=HybridOptions)
    neural: NeuralOptions = field(default_factory=NeuralOptions)
    baselines: BaselineOptions = field(default_factory=BaselineOptions)
    cluster: ClusterOptions = field(default_factory=ClusterOptions)
    compute: ComputeOptions = field(default_factory=ComputeOptions)

    @classmethod
    def of(cls, options: Mapping[str, Any], command: str = "evaluate") -> "Settings":
        """Keywords that are None keep their default."""
        for name in options.keys() - TAKEN_BY[command]:
            raise InputError(f"{command} has no option {name!r}.{did_you_mean(name, TAKEN_BY[command])}")
        return cls().changed(options)

    def changed(self, options: Mapping[str, Any]) -> "Settings":
        groups = {spec.name: getattr(self, spec.name) for spec in fields(self)}
        for name, group in groups.items():
            own = {spec.name: options[spec.name] for spec in fields(group) if spec.name in options}
            groups[name] = replace(group, **own)
        return Settings(**groups)

    def chosen(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        groups = [getattr(self, spec.name) for spec in fields(self)]
        values = [(spec, getattr(group, spec.name)) for group in groups for spec in fields(group)]
        return {spec.name: value for spec, value in values if isinstance(value, ArrowTable) or value != spec.default}


def _names(command: type) -> list[str]:
    """In the order of `Settings`."""
    taken = {spec.name for base in command.__mro__ if is_dataclass(base) for spec in fields(base)}
    return [spec.name for group in vars(Settings()).values() for spec in fields(group) if spec.name in taken]


TAKEN_BY = {
    "forecast": _names(ForecastOptions),
    "evaluate": _names(EvaluateOptions),
    "ablate": _names(EvaluateOptions),
    "optimize": _names(OptimizeOptions),
    "train": _names(TrainOptions),
    "score": _names(ScoreOptions),
    "ask": _names(LLMOptions),
    "mcp": _names(LLMOptions),
}
