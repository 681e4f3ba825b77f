"""Turns a pair of templates into a request."""

from dataclasses import dataclass, replace
from typing import Any, TypeVar

from agentsf.core.method import UsageEstimate
from agentsf.llm.client import LLMClient, Request
from agentsf.llm.replies import Shape
from agentsf.prompts.templates import Templates

T = TypeVar("T")


@dataclass(frozen=True)
class Prompter:
    llm: LLMClient
    templates: Templates

    def request(self, folder: str, name: str, shape: Shape[T], /, **fields: Any) -> Request[T]:
        """`system.jinja` holds the text that many calls share, so that servers can cache it."""
        system, user = (self.templates.render(f"{folder}/{part}", **fields) for part in ("system", "user"))
        return Request(name, system, user, shape)

    def estimate_usage(self, request: Request[Any]) -> UsageEstimate:
        return UsageEstimate(1, _tokens(request.system + request.user), request.shape.max_tokens)


def at_the_price_of(teacher: LLMClient, usage: UsageEstimate, llm: LLMClient) -> UsageEstimate:
    """One call that goes to `teacher`, in an estimate that is priced as `llm`."""
    own, teachers = (client.cost_of(usage.tokens_in, usage.tokens_out, 1) for client in (llm, teacher))
    return replace(usage, premium_usd=0.0 if own is None else float("nan") if teachers is None else teachers - own)


def _tokens(text: str) -> int:
    """A rough count: about four letters make a token, and about five digits and signs make four."""
    letters = sum(character.isalpha() or character == " " for character in text)
    return round(letters / 4 + (len(text) - letters) * 0.8)
