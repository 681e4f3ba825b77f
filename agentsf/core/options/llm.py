"""Which LLM to use, and its caps."""

import math
from typing import Literal

from agentsf.core.errors import InputError
from agentsf.core.options.base import Many, Options, group, option


@group
class LLMOptions(Options):
    """The options that name an LLM and cap its use."""

    llm: str | None = option(None, "A litellm model name, local[/NAME], or none. Also read from AGENTSF_LLM.")
    llm_url: str | None = option(None, "An OpenAI-style server. It is sent only AGENTSF_LLM_KEY.")
    reasoning: Literal["none", "low", "medium", "high"] | None = option(
        None, "How hard the LLM thinks before it answers (default: the least that it allows)."
    )
    max_cost: float | None = option(None, "Most dollars to spend (default 5).", least=0)
    max_calls: int | None = option(None, "Most LLM calls (default 1,000 if the price is unknown).", least=0)
    price: Many[float] = option((), "Dollars per million tokens.", least=0, metavar="IN,OUT")
    concurrency: int = option(8, "LLM calls in flight at once.", least=1)
    llm_timeout: float | None = option(
        None, "Seconds to wait for a reply (default 120, or 600 for Ollama or with reasoning).", least=0.01
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.price and (len(self.price) != 2 or not all(map(math.isfinite, self.price))):
            given = ",".join(f"{part:g}" for part in self.price)
            raise InputError(
                f"--price takes two numbers, the dollars per million tokens in and out, such as 0.4,1.6; not {given}."
            )
