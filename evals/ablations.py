"""The papers' ablations. Each is a list of variants for the evaluation run, declared in `ablations.toml`."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentsf.core.errors import InputError, unknown_name
from agentsf.core.method_table import trained_settings
from agentsf.core.options.base import flag
from agentsf.core.options.neural import changes_for
from agentsf.core.options.settings import Settings
from agentsf.data.files import Source
from agentsf.engine.entries import Variant
from agentsf.evals.datasets import DATASETS
from agentsf.evals.protocols import PROTOCOLS
from agentsf.evals.sources import named, split_sources
from agentsf.graphs.resources import Resources

_NOT_OPTIONS = ("name", "method", "reference")


@dataclass(frozen=True, kw_only=True)
class Study:
    """An ablation: variants of one method, and the protocol that scores them."""

    name: str
    about: str
    method: str
    protocol: str
    variants: Sequence[Mapping[str, Any]]
    horizons: Sequence[int] = ()
    compares_llms: bool = False
    pointless_with: Mapping[str, Any] = field(default_factory=dict)

    @property
    def reference(self) -> tuple[str, str]:
        """The method and variant that the others are measured against."""
        return self._reference.get("method", self.method), self._reference.get("name", "")

    @property
    def trains(self) -> bool:
        return self.method in trained_settings()

    def competitors(self, options: Mapping[str, Any]) -> list[Variant]:
        """The variants, on top of the user's own options."""
        settings = Settings.of({name: value for name, value in options.items() if name != "parts"}, "ablate")
        self._check(settings)
        variants = []
        for declared in self.variants:
            method = declared.get("method", self.method)
            changes = {name: value for name, value in declared.items() if name not in _NOT_OPTIONS}
            if "set" in changes:
                changes["set"] = (*settings.neural.set, *(f"{method}.{change}" for change in changes["set"]))
            variants.append(Variant(method, declared.get("name", ""), changes))
        return variants

    def with_defaults(self, dataset: Source | Sequence[Source], options: Mapping[str, Any]) -> dict[str, Any]:
        """The papers' datasets take the study's protocol. Other data keeps its own."""
        names = [named(source) for source in split_sources(dataset)]
        given = {name: value for name, value in options.items() if value is not None}
        if not all(name and PROTOCOLS[DATASETS[name].protocol].follows_a_paper for name in names):
            return given
        return {"protocol": self.protocol, "horizons": tuple(self.horizons)} | given

    def _check(self, settings: Settings) -> None:
        if self.compares_llms and len(set(Resources(settings).llm.names)) < 2:
            raise InputError(
                f"The {self.name} study compares models, so name two or more: "
                f"agentsf ablate {self.name} --dataset ETTh1 --llm gpt-6-luna,deepseek/deepseek-flash"
            )
        if settings.neural.checkpoint and self.trains:
            raise InputError(f"The {self.name} study trains a model for each variant. Leave out --checkpoint.")
        for name, value in self.pointless_with.items():
            if str(settings.chosen().get(name)) == str(value):
                raise InputError(f"With {flag(name)} {value}, this study's variants would all be alike. Leave it out.")
        # The user's value is the base that a variant departs from, so it is lost only if the reference sets it too.
        for name in sorted(self._flags(settings.chosen()) & self._flags(self._reference)):
            raise InputError(f"The {self.name} study sets {name} itself. Leave it out, or use agentsf evaluate.")

    @property
    def _reference(self) -> Mapping[str, Any]:
        return next((variant for variant in self.variants if variant.get("reference")), self.variants[0])

    def _flags(self, options: Mapping[str, Any]) -> set[str]:
        flags = {flag(name) for name in options if name not in (*_NOT_OPTIONS, "set")}
        return flags | {f"--set {name}" for name in changes_for(self.method, options.get("set", ()))}


def studies() -> dict[str, Study]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return {name: Study(name=name, **fields) for name, fields in tomllib.loads(text).items()}


def find_study(name: str) -> Study:
    known = studies()
    if name.lower() not in known:
        raise InputError(f"{unknown_name('study', name, known)} For example: agentsf ablate memory --dataset ETTh1")
    return known[name.lower()]
