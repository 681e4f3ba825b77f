"""Every group of options, gathered from one set of keywords."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from agentsf.core.errors import InputError
from agentsf.core.options.agents import AgentOptions
from agentsf.core.options.baselines import BaselineOptions
from agentsf.core.options.cluster import ClusterOptions
from agentsf.core.options.compute import ComputeOptions
from agentsf.core.options.evaluation import EvaluationOptions
from agentsf.core.options.hybrid import HybridOptions
from agentsf.core.options.llm import LLMOptions
from agentsf.core.options.neural import NeuralOptions
from agentsf.core.options.prediction import PredictionOptions
from agentsf.core.options.reading import ReadOptions
from agentsf.core.wording import did_you_mean


def _names(*groups: type, without: Iterable[str] = ()) -> list[str]:
    return [spec.name for group in groups for spec in fields(group) if spec.name not in without]


_LEARNING = (ReadOptions, PredictionOptions, LLMOptions, AgentOptions, HybridOptions, NeuralOptions, ComputeOptions)
_FORECASTING = (*_LEARNING, BaselineOptions, ClusterOptions)
# Each command's options, for its flags and its keywords alike.
TAKEN_BY = {
    "forecast": _names(*_FORECASTING),
    "evaluate": _names(EvaluationOptions, *_FORECASTING),
    "ablate": _names(EvaluationOptions, *_FORECASTING),
    "optimize": ["protocol", "cutoff", *_names(*_LEARNING, without=["refine", "level", "point", "floor", "ceiling"])],
    "train": [
        *("protocol", "cutoff", "context", "outliers", "templates"),
        *_names(NeuralOptions, ReadOptions, ComputeOptions, without=["checkpoint"]),
    ],
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    evaluation: EvaluationOptions = field(default_factory=EvaluationOptions)
    reading: ReadOptions = field(default_factory=ReadOptions)
    prediction: PredictionOptions = field(default_factory=PredictionOptions)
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
        return {spec.name: value for spec, value in values if hasattr(value, "columns") or value != spec.default}
