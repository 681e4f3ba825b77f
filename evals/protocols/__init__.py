"""The three protocols. Each is a kind of `Plan`: where the origins lie, what is learned from, and how it is scored."""

from agentsf.core.method import History
from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel
from agentsf.data.files import Source
from agentsf.evals.datasets import DATASETS
from agentsf.evals.protocols.latest import LatestPlan
from agentsf.evals.protocols.long import LongPlan
from agentsf.evals.protocols.plan import Plan
from agentsf.evals.protocols.short import ShortPlan
from agentsf.evals.sources import named, open_source

PROTOCOLS: dict[str, type[Plan]] = {"short": ShortPlan, "long": LongPlan, "latest": LatestPlan}


def protocol_for(dataset: str | None, settings: Settings) -> type[Plan]:
    """`dataset` is the name of one of ours, or None for the user's own data."""
    options = settings.evaluation
    return PROTOCOLS[options.protocol or (DATASETS[dataset].protocol if dataset and not options.cutoff else "latest")]


def learning_history(source: Source, horizon: int, settings: Settings, *, joint: bool = False) -> tuple[Panel, History]:
    """For `train` and `optimize`: the rows before those that `evaluate` scores. A file's are all, or up to --cutoff."""
    dataset = named(source)
    protocol = protocol_for(dataset, settings)
    panel = open_source(source, settings, horizon, protocol)
    return panel, protocol.history(panel, horizon, settings, dataset=dataset, joint=joint)
