"""The one LLM client: requests in, read answers out."""

import asyncio
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from agentsf.core.devices import pick_device
from agentsf.core.errors import AgentsfError, LLMStopped, SetupError
from agentsf.core.findings import ModelUsed
from agentsf.core.options.compute import ComputeOptions
from agentsf.core.options.llm import LLMOptions
from agentsf.core.progress import Advance, progress
from agentsf.core.storage import digest
from agentsf.llm import loop, reasoning
from agentsf.llm.calls import Call, Messages, Rejected, Traits
from agentsf.llm.models import LocalModel, RemoteModel, is_local
from agentsf.llm.prices import Price
from agentsf.llm.replies import Shape, Unreadable
from agentsf.llm.sender import Account, Sender
from agentsf.llm.usage import Usage
from agentsf.runs.trace import span

if TYPE_CHECKING:
    from agentsf.llm.local.tokens import Tokens

log = logging.getLogger(__name__)

T = TypeVar("T")

_PREAMBLE_TOKENS = 512  # a remote model may write a fence and a few sentences around its answer
_ECHOED_CHARACTERS = 2000


@dataclass(frozen=True)
class Request(Generic[T]):
    """A prompt, and the shape that its reply must have."""

    name: str  # labels the span and the progress bar
    system: str  # the fixed text, which `local` and providers reuse between calls
    user: str
    shape: Shape[T]
    temperature: float = 0.0
    sample: int = 0  # tells repeated draws apart
    top_p: float = 1.0
    window: tuple[str, int] | None = None  # the series and origin that it is for; only the trace sees it


@dataclass(frozen=True, eq=False)
class Answer(Generic[T]):
    """A reply as it was read, or why it could not be."""

    value: T | None
    text: str
    fault: str = ""  # why there is no value, after one retry
    cut_off: bool = False  # whether the token limit ended it
    refused: bool = False  # by the model or a filter, so that a second try is no use


class LLMClient:
    """The client of an LLM.

    Synchronous and thread-safe. Make one for each run: the caps and totals are the client's.
    """

    def __init__(
        self,
        options: LLMOptions | None = None,
        compute: ComputeOptions | None = None,
        *,
        _name: str = "",
        _account: Account | None = None,
    ) -> None:
        self._options = options = options or LLMOptions()
        self._compute = compute or ComputeOptions()
        given = options.llm or os.environ.get("AGENTSF_LLM", "")
        given = "" if given == "none" else given
        self.names = tuple(name.strip() for name in given.split(",") if name.strip())  # of `--llm A,B`
        self._model = self._resolve(_name or (self.names[0] if self.names else "local"))
        self.named = bool(self.names) or self._model != LocalModel.named("local")
        self._account = _account or Account(options)
        sender = Sender(self._model, self._account, options, self._compute)
        self._sender = self._account.senders.setdefault(self._model, sender)
        self._checked = False
        self._thinks = False

    @property
    def model(self) -> str:
        return self._model.name

    @property
    def identity(self) -> str:
        """The model and its server, for the keys of stored things."""
        return self._model.identity

    @property
    def server(self) -> str:
        """The address that an option or the environment gave, if one did."""
        return self._model.server if isinstance(self._model, RemoteModel) else ""

    @property
    def stand_in(self) -> bool:
        return self._model.stand_in

    @property
    def usage(self) -> Usage:
        return self._account.usage

    @property
    def max_cost(self) -> float:
        return self._account.budget.max_cost

    @property
    def usual_thinking(self) -> int:
        """The tokens that an estimate allows each call to think for."""
        return reasoning.USUAL_TOKENS[self._model.effort or "none"]

    @property
    def traits(self) -> Traits:
        """For `local`, this loads the tokenizer but not the weights."""
        if isinstance(self._model, LocalModel):
            return _tokens(self._model).traits
        return Traits(chat=True, splits_digits=False, context=self._model.listing.get("max_input_tokens"))

    def count_tokens(self, text: str) -> int:
        """Exact for `local`. For a remote model it is an upper bound."""
        if isinstance(self._model, LocalModel):
            return len(_tokens(self._model).encode(text))
        return len(text.encode())

    def with_model(self, name: str, seed: int | None = None) -> "LLMClient":
        """A client for another model or seed, under this one's caps, concurrency and totals."""
        compute = self._compute if seed is None else replace(self._compute, seed=seed)
        return LLMClient(self._options, compute, _name=name.strip(), _account=self._account)

    def unnamed(self) -> "LLMClient":
        """As if the user had named no LLM, for a method that can do without one."""
        other = copy(self)
        other.named = False
        return other

    def findings(self) -> list[ModelUsed]:
        """Where and in which precision a local model answers, once a reply has been asked for anew."""
        if not (isinstance(self._model, LocalModel) and self.usage.calls):
            return []
        from agentsf.core.linear import fastest_precision

        device = pick_device(self._compute.device)
        return [ModelUsed(self.model, device.type, fastest_precision(device))]

    def watch_spending(self, watcher: Callable[[int, float], object]) -> None:
        """Before each request is sent, call `watcher(calls, dollars)` with the most that may be spent by then."""
        self._account.budget.watcher = watcher

    @contextmanager
    def holding_back(self) -> Iterator[list[Messages]]:
        """Meanwhile no client of this run sends anything: `ask` lists its first request's messages, and raises."""
        self._account.held = held = list[Messages]()
        try:
            yield held
        finally:
            self._account.held = None

    def check(self) -> None:
        """Raise `SetupError` for what can be known to be wrong without a call."""
        if self._checked:
            return
        if self._options.llm_url and not self.named:
            raise SetupError("--llm-url needs --llm, with the name that the server knows its model by.")
        self._model.check()
        if self._options.max_cost is not None and self._model.price is None:
            raise SetupError(
                f"--max-cost cannot be held to, as the price of {self.model} is unknown. "
                "Give --price IN,OUT in dollars per million tokens, or use --max-calls."
            )
        self._checked = True

    def give_notices(self) -> None:
        """Warn, once in a run, of a model that is being retired or that cannot reason as was asked."""
        for notice in self._model.notices if isinstance(self._model, RemoteModel) else ():
            if notice not in self._account.noticed:
                self._account.noticed.add(notice)
                log.warning("%s", notice)

    def cost_of(self, tokens_in: float, tokens_out: float, calls: int = 0) -> float | None:
        """Dollars, with the usual thinking of that many calls, or None if the price is unknown."""
        price = self._model.price
        return price.of(tokens_in, tokens_out + calls * self.usual_thinking) if price else None

    def ask(self, requests: Sequence[Request[T]]) -> list[Answer[T]]:
        """One answer for each request, in order. A garbled reply is a fault; a broken set-up raises."""
        if not requests:
            return []
        if self._account.held is not None:
            self._account.held.append(_messages(requests[0]))
            # The hybrid goes on without its notes reader and tool chooser, whose requests are about no window.
            raise (AgentsfError if requests[0].window else LLMStopped)("A dry run makes no call.")
        missing = any(self._sender.cached(self._key(request, _messages(request))) is None for request in requests)
        if missing:
            self.check()
            self._sender.connect()
        with progress(requests[0].name, len(requests)) if missing else nullcontext(lambda _: None) as advance:
            return loop.run(self._answer_all(requests, advance))

    async def _answer_all(self, requests: Sequence[Request[T]], advance: Advance) -> list[Answer[T]]:
        async def answer(request: Request[T]) -> Answer[T]:
            result = await self._answer(request)
            advance(1)
            return result

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(answer(request)) for request in requests]
        except ExceptionGroup as errors:
            if isinstance(error := errors.exceptions[0], LLMStopped):
                self._account.usage += Usage(stops=Counter([str(error)]))
            raise error from None
        return [task.result() for task in tasks]

    async def _answer(self, request: Request[T]) -> Answer[T]:
        messages = _messages(request)
        answer = await self._try(request, messages, room=1)
        if not answer.fault or answer.refused or request.shape.continues:
            return answer
        said = answer.text.rpartition("</think>")[2].strip()
        if answer.cut_off and (not said or "<think" in answer.text):
            self._thinks = True  # it spent its tokens on thinking, so later calls allow for that
        correction = f"That reply cannot be used: {answer.fault}. Reply with only {request.shape.wanted}."
        messages = [
            *messages,
            {"role": "assistant", "content": said[-_ECHOED_CHARACTERS:] or "(nothing)"},
            {"role": "user", "content": correction},
        ]
        return await self._try(request, messages, room=2 if answer.cut_off else 1)

    async def _try(self, request: Request[T], messages: Messages, room: int) -> Answer[T]:
        key, remote = self._key(request, messages), self._model if isinstance(self._model, RemoteModel) else None
        call = Call(
            messages=messages,
            shape=request.shape,
            max_tokens=room * (request.shape.max_tokens + _PREAMBLE_TOKENS) if remote else request.shape.max_tokens,
            thinking_tokens=reasoning.ROOM if remote and (remote.thinks or self._thinks) else 0,
            temperature=request.temperature,
            top_p=request.top_p,
            seed=int(key[:15], 16),
        )
        with span(request.name, "llm", messages, window=request.window, model=self.model) as record:
            try:
                completion = await self._sender.complete(key, call, record)
            except Rejected as why:
                record.error = f"Rejected: {why}"
                return Answer(None, "", str(why), why.cut_off, refused=not why.cut_off)
            record.outputs = text = completion.text
            try:
                if completion.refusal or completion.broken:
                    raise Unreadable(completion.refusal or "the server broke it off")
                return Answer(request.shape.read(text), text, cut_off=completion.cut_off)
            except Unreadable as why:
                fault = "it reached the output limit" if completion.cut_off and not text.strip() else str(why)
                record.error = f"Unreadable: {fault}"
                return Answer(None, text, fault, completion.cut_off, refused=bool(completion.refusal))

    def _key(self, request: Request[Any], messages: Messages) -> str:
        # A server's reply varies even at temperature 0, so there each seed is a repeat of its own.
        drawn = request.temperature > 0 or request.sample > 0 or isinstance(self._model, RemoteModel)
        draw = [float(request.temperature), float(request.top_p), request.sample, self._compute.seed]
        shape = request.shape
        effort = [self._model.effort] if self._model.effort else []
        return digest(self.identity, messages, shape.grammar, shape.max_tokens, draw if drawn else None, *effort)

    def _resolve(self, name: str) -> LocalModel | RemoteModel:
        if is_local(name):
            return LocalModel.named(name)
        listed = RemoteModel(name, self._options.llm_url, reasoning=self._options.reasoning)
        # --price is the first model's. A second, dearer one must not be counted at that rate.
        if not self._options.price or (name not in self.names[:1] and not listed.url and listed.price):
            return listed
        price_in, price_out = self._options.price
        return replace(listed, given_price=Price(price_in / 1e6, price_out / 1e6))


def _tokens(model: LocalModel) -> "Tokens":
    from agentsf.llm.local.tokens import tokens_of

    return tokens_of(model)


def _messages(request: Request[Any]) -> Messages:
    system = "\n\n".join(filter(None, [request.system, request.shape.instruction]))
    user = {"role": "user", "content": request.user}
    return [{"role": "system", "content": system}, user] if system else [user]
