"""What a run's methods share: its options, its LLM client and its templates."""

from functools import cached_property
from typing import TYPE_CHECKING

from agentsf.core.options.settings import Settings
from agentsf.llm.usage import Usage

if TYPE_CHECKING:
    from agentsf.agents.parts import Parts
    from agentsf.llm.client import LLMClient
    from agentsf.prompts.templates import Templates


class Resources:
    """What a method is built from: the run's settings and parts, and its LLM client and templates once asked for."""

    def __init__(self, settings: Settings | None = None, parts: "Parts | None" = None, worker: str = "") -> None:
        self.settings = settings or Settings()
        self.parts, self.worker = parts, worker
        self.agents = self.settings.agents
        self.hybrid = self.settings.hybrid
        self.neural = self.settings.neural
        self.compute = self.settings.compute

    @cached_property
    def llm(self) -> "LLMClient":
        from agentsf.llm.client import LLMClient

        return LLMClient(self.settings.llm, self.compute)

    @property
    def teacher(self) -> "LLMClient":
        """The refiner's LLM."""
        return self.llm.with_model(self.agents.refiner_llm) if self.agents.refiner_llm else self.llm

    @cached_property
    def templates(self) -> "Templates":
        from agentsf.prompts.templates import Templates

        return Templates(self.agents.templates)

    @property
    def usage(self) -> Usage:
        return self.llm.usage if "llm" in vars(self) else Usage()

    def varied(self, settings: Settings, model: str = "") -> "Resources":
        """Other settings, and another model if one is given, under the same caps and totals."""
        other = Resources(settings, self.parts, self.worker)
        if model:
            other.llm = self.llm.with_model(model, settings.compute.seed)
        return other
