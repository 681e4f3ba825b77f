"""What the hybrid is made of."""

from dataclasses import dataclass

from agentsf.core.options.base import Options, option


@dataclass(frozen=True, kw_only=True)
class HybridOptions(Options):
    tools: tuple[str, ...] = option((), "The methods that the hybrid blends.", metavar="A,B")
