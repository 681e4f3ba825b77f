"""Every group of options, gathered from one set of keywords."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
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

OPTIMIZE_GROUPS = (
    ReadOptions,
    PredictionOptions,
    LLMOptions,
    AgentOptions,
    HybridOptions,
    NeuralOptions,
    ComputeOptions,
)
METHOD_GROUPS = (*OPTIMIZE_GROUPS, BaselineOptions, ClusterOptions)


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
    def of(cls, options: Mapping[str, Any], allowed: Iterable[type] | None = None) -> "Settings":
        """Keywords that are None keep their default. `allowed` names the groups that a command takes."""
        groups = [spec.type for spec in fields(cls)] if allowed is None else allowed
        names = [spec.name for group in groups for spec in fields(group)]  # type: ignore[arg-type]
        for name in options.keys() - names:
            hint = "".join(f" Did you mean {close!r}?" for close in get_close_matches(name, names, n=1))
            raise InputError(f"Unknown option {name!r}.{hint}")
        return cls().changed({name: value for name, value in options.items() if value is not None})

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
