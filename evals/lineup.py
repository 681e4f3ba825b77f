"""Who competes: each method, once for every variant, LLM and seed that matters to it."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agentsf.core.errors import InputError
from agentsf.core.method import Method
from agentsf.evals.entry import Entry
from agentsf.evals.idle import check_options_are_used
from agentsf.graphs.methods import method_name, uses_llm, uses_seed
from agentsf.graphs.resources import Resources

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Variant:
    """A method with some options changed."""

    method: str | Method
    name: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)


Competitor = str | Method | Variant


def line_up(methods: Competitor | Sequence[Competitor], resources: Resources) -> list[Entry]:
    """Naive always comes first. Every name, model and key is checked here, before any slow work."""
    if isinstance(methods, str):
        methods = [name.strip() for name in methods.split(",") if name.strip()]
    given = [methods] if isinstance(methods, Method | Variant) else methods
    variants = [one if isinstance(one, Variant) else Variant(one) for one in ("naive", *given)]
    distinct: list[tuple[str, Variant]] = []
    for variant in variants:
        name = method_name(variant.method)
        twins = [other for other_name, other in distinct if (other_name, other.name) == (name, variant.name)]
        if not twins:
            distinct.append((name, variant))
        elif isinstance(variant.method, Method):  # two objects of one class are two competitors
            distinct.append((name, replace(variant, name=f"{variant.name} #{len(distinct) + 1}".strip())))
    entries = [entry for name, variant in distinct for entry in entries_for(name, variant, resources)]

    models = defaultdict(set)
    for entry in entries:
        models[entry.name].add(entry.llm)
    for index, entry in enumerate(entries):
        marks = ", ".join(filter(None, [entry.variant, entry.llm if len(models[entry.name]) > 1 else ""]))
        entries[index] = replace(entry, label=f"{entry.name} ({marks})" if marks else entry.name)
    _announce(entries, resources)
    return entries


def sole_entry(method: str | Method, resources: Resources) -> Entry:
    entry, *others = entries_for(method_name(method), Variant(method), resources)
    if others:
        raise InputError("Give one --llm here. Compare several with evaluate.")
    _announce([entry], resources)
    return entry


def entries_for(name: str, variant: Variant, resources: Resources) -> list[Entry]:
    settings = resources.settings.changed(variant.options)
    seeds = settings.evaluation.seeds or (settings.compute.seed,)
    clients: list[Any] = []
    if uses_llm(variant.method, resources):
        models = [variant.options["llm"]] if "llm" in variant.options else resources.llm.names or ["local"]
        clients = [resources.llm.with_model(model) for model in dict.fromkeys(models)]
    if not settings.evaluation.dry_run:
        for client in clients:
            client.check()
        if clients and settings.agents.refiner_llm:
            resources.llm.with_model(settings.agents.refiner_llm).check()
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
        for seed in dict.fromkeys(seeds if uses_seed(variant.method) else seeds[:1])
    ]


def _announce(entries: Sequence[Entry], resources: Resources) -> None:
    check_options_are_used(entries, resources.settings)
    users = dict.fromkeys(entry.name for entry in entries if entry.llm)
    if users and not resources.llm.named:
        log.info(
            "No LLM is named, so %s will use %s, a small local stand-in. Choose a real one with --llm.",
            " and ".join(users),
            resources.llm.model,
        )
