"""What passes between the client and a transport."""

from dataclasses import dataclass
from typing import Any, Protocol

from agentsf.llm.replies import Shape

Messages = list[dict[str, str]]


@dataclass(frozen=True, kw_only=True)
class Call:
    """One request, as a transport sends it."""

    messages: Messages
    shape: Shape[Any]
    max_tokens: int  # for the answer
    thinking_tokens: int = 0  # more, for a model that thinks first
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0

    @property
    def most_tokens_in(self) -> int:
        """No token is shorter than a byte. The rest is room for a chat template."""
        return 64 + sum(len(message["content"].encode(errors="replace")) + 8 for message in self.messages)


@dataclass(frozen=True, kw_only=True)
class Completion:
    """A model's reply, with the tokens that it used."""

    text: str
    version: str = ""  # the model, as the server reports it
    tokens_in: int | None = None  # None where the server does not say
    tokens_out: int | None = None
    tokens_reused: int = 0  # of those in, how many the provider's own cache served
    tokens_written: int = 0  # and how many it stored
    cut_off: bool = False
    refusal: str = ""  # why the model or a filter gave no answer
    broken: bool = False  # the server failed midway

    @property
    def is_servers_fault(self) -> bool:
        """Such a reply is not cached, since the same request may do better later."""
        return self.broken or not (self.text.strip() or self.cut_off or self.refusal)


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a model can take, which shapes its prompts."""

    chat: bool  # False for a base model, which only continues text
    splits_digits: bool  # whether each digit is a token of its own even without spaces
    context: int | None  # the most tokens in a prompt and its reply, if known


class NoReply(Exception):
    """A request that ended without a reply, and without ending the run."""

    def __init__(self, why: str, *, maybe_billed: bool = False) -> None:
        super().__init__(why)
        self.maybe_billed = maybe_billed


class Transient(NoReply):
    """A failure that another attempt may get past."""

    def __init__(
        self, why: str, *, wait: float | None = None, rate_limit: bool = False, maybe_billed: bool = False
    ) -> None:
        super().__init__(why, maybe_billed=maybe_billed)
        self.wait = wait
        self.rate_limit = rate_limit


class Resend(NoReply):
    """The server refused a setting, which the transport now leaves out."""


class Rejected(NoReply):
    """The server will not answer this prompt, though it may answer others."""

    def __init__(self, why: str, *, cut_off: bool = False) -> None:
        super().__init__(why, maybe_billed=cut_off)
        self.cut_off = cut_off


class Transport(Protocol):
    """A way to reach a model."""

    async def send(self, call: Call) -> Completion:
        """Make exactly one request. Raises `NoReply`, or an error that is written for the user."""
