"""How the neural tools are trained."""

from dataclasses import dataclass

from agentsf.core.options.base import Options, option


@dataclass(frozen=True, kw_only=True)
class NeuralOptions(Options):
    max_steps: int | None = option(None, "Most training steps.", least=1)
