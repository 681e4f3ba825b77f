"""One competitor, and how it becomes a method."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from agentsf.core.method import Method
from agentsf.core.options.settings import Settings
from agentsf.graphs.methods import build_method
from agentsf.graphs.resources import Resources
from agentsf.runs.trace import Span, span


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
    """One competitor in the table, run with one seed."""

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


def method_span(entry: Entry, dataset: str, horizons: Sequence[int]) -> AbstractContextManager[Span]:
    return span(
        entry.label, "method", {"dataset": dataset, "method": entry.label, "seed": entry.seed, "horizons": horizons}
    )
