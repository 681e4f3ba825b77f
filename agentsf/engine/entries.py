"""Which methods a run holds: each once for every variant, LLM and seed that matters to it."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

from agentsf.combine.shares import MAIN
from agentsf.core.errors import InputError
from agentsf.core.findings import Finding
from agentsf.core.method import Method
from agentsf.core.method_table import METHODS
from agentsf.core.options.base import flag
from agentsf.core.options.hybrid import AUTO
from agentsf.core.options.settings import Settings
from agentsf.graphs.methods import build_method, method_name, spec_of, tools_by_name
from agentsf.graphs.resources import Resources
from agentsf.neural.pretrained.choice import method_for
from agentsf.runs.trace import Span, span

log = logging.getLogger(__name__)

# The results would pass for those of the saved prompt or model.
_REFUSED = ("prompt", "checkpoint")


@dataclass(frozen=True)
class Variant:
    """A method with some options changed."""

    method: str | Method
    name: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)


Competitor = str | Method | Variant


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
    """A method as it will be run: with its settings, one LLM and one seed."""

    method: str | Method
    name: str
    settings: Settings
    llm: str = ""
    stand_in: bool = False  # the LLM is a small local model
    variant: str = ""
    label: str = ""  # the name, with what tells it from other entries of that name

    @property
    def seed(self) -> int:
        return self.settings.compute.seed


def method_of(entry: Entry, shared: Resources) -> Method:
    return build_method(entry.method, shared.varied(entry.settings, entry.llm))


def method_without_llm(entry: Entry, shared: Resources) -> Method:
    """The same method as it runs when no LLM is named."""
    settings = entry.settings.changed({"tools": None}) if AUTO in entry.settings.hybrid.tools else entry.settings
    resources = shared.varied(settings)
    resources.llm = shared.llm.unnamed()
    return build_method(entry.method, resources)


def llm_findings(entry: Entry, shared: Resources) -> Sequence[Finding]:
    return shared.llm.with_model(entry.llm).findings() if entry.llm else ()


def method_span(entry: Entry, dataset: str, horizons: Sequence[int]) -> AbstractContextManager[Span]:
    return span(
        entry.label, "method", {"dataset": dataset, "method": entry.label, "seed": entry.seed, "horizons": horizons}
    )


def make_entries(methods: Competitor | Sequence[Competitor], resources: Resources) -> list[Entry]:
    """Naive always comes first. Every name, model and key is checked here, before any slow work."""
    if isinstance(methods, str):
        methods = [name.strip() for name in methods.split(",") if name.strip()]
    given = [methods] if isinstance(methods, Method | Variant) else methods
    variants = [method if isinstance(method, Variant) else Variant(method) for method in ("naive", *given)]
    distinct: list[tuple[str, Variant]] = []
    for variant in variants:
        name = method_name(variant.method)
        twins = [other for other_name, other in distinct if (other_name, other.name) == (name, variant.name)]
        if not twins:
            distinct.append((name, variant))
        elif isinstance(variant.method, Method):  # two objects of one class are two competitors
            distinct.append((name, replace(variant, name=f"{variant.name} #{len(distinct) + 1}".strip())))
    entries = [entry for name, variant in distinct for entry in _entries_for(name, variant, resources)]

    models = defaultdict(set)
    for entry in entries:
        models[entry.name].add(entry.llm)
    for index, entry in enumerate(entries):
        marks = ", ".join(filter(None, [entry.variant, entry.llm if len(models[entry.name]) > 1 else ""]))
        entries[index] = replace(entry, label=f"{entry.name} ({marks})" if marks else entry.name)
    _announce(entries, resources)
    return entries


def sole_entry(method: str | Method, resources: Resources, name: str = "") -> Entry:
    entry, *others = _entries_for(name or method_name(method), Variant(method), resources)
    if others:
        raise InputError("Give one --llm here. Compare several with evaluate.")
    _announce([entry], resources)
    return entry


def _entries_for(name: str, variant: Variant, resources: Resources) -> list[Entry]:
    spec, settings = spec_of(variant.method), resources.settings.changed(variant.options)
    seeds = settings.evaluation.seeds or (settings.compute.seed,)
    clients: list[Any] = []
    if spec.llm == "always" or (spec.llm == "if named" and resources.llm.named):
        models = [variant.options["llm"]] if "llm" in variant.options else resources.llm.names or ["local"]
        clients = [resources.llm.with_model(model) for model in dict.fromkeys(models)]
    teachers = [resources.llm.with_model(teacher)] if clients and (teacher := settings.agents.refiner_llm) else []
    for client in (*clients, *teachers):
        if not settings.evaluation.dry_run:
            client.check()
        client.give_notices()
    return [
        Entry(
            method=variant.method,
            name=name,
            label=name,
            variant=variant.name or settings.baselines.label_of(name),
            settings=settings.changed({"seed": seed}),
            llm=client.model if client else "",
            stand_in=bool(client and client.stand_in),
        )
        for client in clients or [None]
        for seed in dict.fromkeys(seeds if spec.has_seed else seeds[:1])
    ]


def _announce(entries: Sequence[Entry], resources: Resources) -> None:
    _check_base_model_is_used(entries, resources.settings)
    _check_options_are_used(entries, resources.settings)
    users = dict.fromkeys(entry.name for entry in entries if entry.llm)
    if users and not resources.llm.named:
        log.info(
            "No LLM is named, so %s will use %s, a small local stand-in. Choose a real one with --llm.",
            " and ".join(users),
            resources.llm.model,
        )


def _check_base_model_is_used(entries: Sequence[Entry], settings: Settings) -> None:
    """A row called chronos-2 is always Chronos-2, so another kind of model needs its own method, or the hybrid."""
    if not (model := settings.hybrid.base_model):
        return
    method, names = method_for(model), {entry.name for entry in entries}
    tools = set(tools_by_name(settings.hybrid.tools)) - {AUTO} or {MAIN}
    if method not in names and not ("hybrid" in names and tools & {MAIN, method}):
        raise InputError(
            f"--base-model {model} has no effect here. Use the method {method}, or the hybrid with its default tools."
        )


def _check_options_are_used(entries: Sequence[Entry], settings: Settings) -> None:
    """Say when an option that only some methods read would have no effect on any of these."""
    running = [(spec_of(entry.method), bool(entry.llm)) for entry in entries]
    if any(spec.reads("tools", with_llm=with_llm) for spec, with_llm in running):
        running += [(spec_of(tool), False) for tool in tools_by_name(settings.hybrid.tools).values() if tool != AUTO]
    for option in settings.chosen():
        readers = [
            name if spec.reads(option, with_llm=False) else f"{name} with --llm"
            for name, spec in METHODS.items()
            if spec.reads(option, with_llm=True)
        ]
        if readers and not any(spec.reads(option, with_llm=with_llm) for spec, with_llm in running):
            message = f"{flag(option)} has no effect here. It is for: {', '.join(readers)}."
            if option in _REFUSED:
                raise InputError(f"{message} Use one of those, or leave it out.")
            log.warning("%s", message)
