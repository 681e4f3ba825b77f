"""How the agents remember and learn."""

from pathlib import Path
from typing import Literal

from agentsf.core.errors import InputError
from agentsf.core.options.base import Options, group, option


@group
class TemplateOptions(Options):
    """The option that replaces the prompts' templates."""

    templates: str | Path | None = option(None, "A folder of your own prompt templates.", metavar="DIR")


@group
class LessonOptions(TemplateOptions):
    """The options of the memories and of a search for lessons."""

    policy: Literal["append", "race"] | None = option(
        None, "How lessons are searched: race (the default of ragpot and optimize), or append, as in the paper."
    )
    rounds: int | None = option(None, "Most prompts to try when refining: 5, or 2 for the hybrid.", least=1)
    memory: str | int = option(40, "Past segments to remember for each series.", metavar="N|all")
    top_k: int = option(3, "Memories shown in each prompt.", least=0)
    prompt: str | Path | None = option(None, "A prompt file from optimize to start from.", metavar="FILE")
    refiner_llm: str | None = option(None, "Another LLM for the refiner, so that a strong model teaches a cheap one.")


@group
class AgentOptions(LessonOptions):
    """The options of the agents that forecast."""

    refine: Literal["once", "rolling", "off"] | None = option(
        None, "Search for lessons before the first origin (ragpot's default), at every origin, or never (the hybrid's)."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.memory != "all" and not str(self.memory).isdecimal():
            raise InputError(f"--memory takes a whole number or 'all', not {self.memory!r}.")
        if self.memory != "all":
            object.__setattr__(self, "memory", int(self.memory))
        if self.policy == "race" and self.refine == "rolling":
            raise InputError("--policy race needs many windows, and --refine rolling has one. Use --refine once.")

    @property
    def memory_size(self) -> int | None:
        return None if self.memory == "all" else int(self.memory)
