"""How the agents remember and learn."""

from dataclasses import dataclass
from typing import Literal

from agentsf.core.errors import InputError
from agentsf.core.options.base import Options, option


@dataclass(frozen=True, kw_only=True)
class AgentOptions(Options):
    refine: Literal["once", "rolling", "off"] = option(
        "once", "When the prompt is refined: before the first origin, at every origin, or never."
    )
    rounds: int = option(5, "Most prompts to try when refining, the starting one included.", least=1)
    memory: str | int = option(40, "Past segments to remember for each series.", metavar="N|all")
    top_k: int = option(3, "Memories shown in each prompt.", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.memory != "all" and not str(self.memory).isdecimal():
            raise InputError(f"--memory takes a whole number or 'all', not {self.memory!r}.")

    @property
    def memory_size(self) -> int | None:
        return None if self.memory == "all" else int(self.memory)
