"""The locator: names the region whose holidays the data is likely to follow, from its description."""

from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel

from agentsf.agents.prompting import Prompter
from agentsf.core.errors import InputError, LLMStopped
from agentsf.core.method import History, UsageEstimate
from agentsf.events.calendar.holidays import region_named
from agentsf.llm.client import Request
from agentsf.llm.replies import Structured, short_text

_NAMES_SHOWN, _NAME_LENGTH = 12, 80


class Place(BaseModel):
    region: Annotated[str, short_text(12)]


class Locator:
    """It is shown no value and no date, so its answer holds for every origin."""

    def __init__(self, prompter: Prompter, history: History, about: str) -> None:
        names = sorted(series.id[:_NAME_LENGTH] for series in history.series)[:_NAMES_SHOWN]
        self._prompter = prompter
        self._request: Request[Place] = prompter.request(
            "locator", "Naming the region", Structured(Place), about=about, names=names
        )

    def region(self) -> str | None:
        """A part that the `holidays` package lacks stands for its country. A cap leaves the region to the numbers."""
        with suppress(LLMStopped):
            [answer] = self._prompter.llm.ask([self._request])
            for code in (answer.value.region, answer.value.region.partition("-")[0]) if answer.value else ():
                with suppress(InputError):
                    return region_named(code)
        return None

    def estimate_usage(self) -> UsageEstimate:
        return self._prompter.estimate_usage(self._request)
