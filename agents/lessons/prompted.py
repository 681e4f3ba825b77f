"""An adapter for any agent that is one prompt: its templates, the form of its reply, and a loss."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self

import orjson
from pydantic import BaseModel

from agentsf.agents.lessons.adapter import Adapter, Lessons, Order, Outcome
from agentsf.agents.prompting import Prompter
from agentsf.core.errors import InputError
from agentsf.llm.client import LLMClient, Request
from agentsf.llm.replies import Structured, Text
from agentsf.prompts.templates import Templates

_MOST_WORDS = 300  # of a reply in plain text
_MOST_SHOWN = 2000  # characters of each part of a trace


class PromptAdapter(Adapter):
    """Subclass it, set `templates` and write `loss`. Give an instance to `agentsf.optimize` as its `method`."""

    templates: str | Path  # a folder with system.jinja and user.jinja, which get `case` and `lessons`
    reply: type[BaseModel] | None = None  # the JSON object to ask for. With none, the reply is plain text.
    _prompter: Prompter

    @abstractmethod
    def loss(self, case: Any, reply: Any) -> float:
        """0 or more, and less is better. `reply` is an instance of the model or a text, or None if unreadable."""

    def feedback(self, case: Any, reply: Any) -> str:
        """What the refiner is told of the right answer."""
        return repr(case)

    def using(self, llm: LLMClient) -> Self:
        if not hasattr(self, "templates"):
            raise InputError(f"{type(self).__name__} needs `templates`, the folder of its system.jinja and user.jinja.")
        bound = copy(self)
        bound._prompter = Prompter(llm, Templates.of_own_agent(Path(self.templates)))
        return bound

    def request(self, case: Any, lessons: Lessons = ()) -> Request[Any]:
        shape: Any = Structured(self.reply) if self.reply else Text(_MOST_WORDS)
        return self._prompter.request(".", type(self).__name__, shape, case=case, lessons=lessons)

    def run(self, orders: Sequence[Order]) -> list[dict[str, Any]]:
        answers = self._prompter.llm.ask([self.request(case, lessons) for case, _, lessons in orders])
        values = (answer.value for answer in answers)
        plain = (
            value.model_dump(mode="json", by_alias=True) if isinstance(value, BaseModel) else value for value in values
        )
        return [{"value": value, "fault": answer.fault} for value, answer in zip(plain, answers, strict=True)]

    def judge(self, case: Any, reply: dict[str, Any]) -> Outcome:
        plain = reply["value"]
        value = self.reply.model_validate(plain) if self.reply and plain is not None else plain
        if not 0 <= (loss := float(self.loss(case, value))) < math.inf:
            raise InputError(f"{type(self).__name__}.loss gave {loss}. It must give a number of 0 or more.")
        said = f"(unreadable: {reply['fault']})" if plain is None else orjson.dumps(plain).decode()
        parts = {"It was sent": self.request(case).user, "It replied": said, "Feedback": self.feedback(case, value)}
        trace = "\n".join(f"{name}: {str(text)[:_MOST_SHOWN]}" for name, text in parts.items())
        return Outcome(loss, trace, reply["fault"] if plain is None else "")
