"""Gets one call answered: from the cache, or from the model within the caps, with retries."""

import asyncio
import logging
import math
import random
import threading
import time
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from weakref import WeakValueDictionary

from agentsf.core.errors import AgentsfError, InputError, OutageError, SetupError
from agentsf.core.options.compute import ComputeOptions
from agentsf.core.options.llm import LLMOptions
from agentsf.llm.budget import Budget, Hold
from agentsf.llm.cache import ReplyCache
from agentsf.llm.calls import Call, Completion, Messages, NoReply, Resend, Transient, Transport
from agentsf.llm.loop import uninterrupted
from agentsf.llm.models import LocalModel, RemoteModel
from agentsf.llm.usage import Usage
from agentsf.runs.trace import Span, record_news

log = logging.getLogger(__name__)

FIRST_WAIT_S = 0.5
MOST_ATTEMPTS = 6  # the waits between them add up to about 15 s
MOST_LOST_REPLIES = 3  # each may have been billed, and may have taken the whole time-out
MOST_WAIT_S = 180.0  # a rate limit is waited out for this long, however many attempts that takes

_SECONDS_BETWEEN_NOTICES = 20
_connecting = threading.Lock()


class Account:
    """What the clients of one run share. Only the event loop changes it."""

    def __init__(self, options: LLMOptions) -> None:
        self.budget = Budget(options.max_cost, options.max_calls)
        self.cache = ReplyCache()
        self.usage = Usage()
        self.slots = asyncio.Semaphore(options.concurrency)
        self.turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.noticed: set[str] = set()
        self.held: list[Messages] | None = None  # what a dry run would have sent
        self.senders: dict[LocalModel | RemoteModel, Sender] = {}


class Sender:
    """Sends one model's calls, through the cache and within the caps."""

    def __init__(
        self, model: LocalModel | RemoteModel, account: Account, options: LLMOptions, compute: ComputeOptions
    ) -> None:
        self._model = model
        self._account = account
        self._options = options
        self._compute = compute
        self._failure: AgentsfError | None = None
        self._paused_until = 0.0
        self._quiet_until = 0.0
        self._transport: Transport | None = None

    def cached(self, key: str) -> Completion | None:
        """A hub model can change under its name, so a reply from another revision does not count."""
        found = self._account.cache.get(key)
        if (
            found
            and isinstance(self._model, LocalModel)
            and found.version not in (self._model.source, self._model.version)
        ):
            return None
        return found

    async def complete(self, key: str, call: Call, record: Span) -> Completion:
        account = self._account
        # Identical calls take turns, so all but the first find the reply in the cache.
        async with account.turns.setdefault(key, asyncio.Lock()):
            if completion := self.cached(key):
                account.usage += Usage(cached_calls=1) + self._reply_usage(completion)
                record.cached, record.cost_usd = True, 0.0
                return completion
            # A local model sets its own batch size.
            async with nullcontext() if isinstance(self._model, LocalModel) else account.slots:
                record.start = time.time()  # waiting for a slot is no part of the call
                return await self._send_with_retries(key, call, record)

    async def _send_with_retries(self, key: str, call: Call, record: Span) -> Completion:
        waited, attempts, failures, lost = 0.0, 0, 0, 0
        while True:
            while (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            try:
                return await self._send(key, call, record)
            except Resend:
                wait = 0.0
                record.faults.append("the server refused a setting, which was then left out")
            except Transient as fault:
                backoff = FIRST_WAIT_S * 2 ** min(attempts, 6) * random.uniform(0.75, 1.0)
                # A server may keep saying "retry at once".
                wait = backoff if fault.wait is None else max(fault.wait, backoff if attempts > 1 else 0)
                waited += wait
                attempts += 1
                failures += not fault.rate_limit
                lost += fault.maybe_billed
                if failures >= MOST_ATTEMPTS or lost >= MOST_LOST_REPLIES or waited > MOST_WAIT_S:
                    raise self._fail(self._gave_up(fault, attempts)) from None
                record.faults.append(str(fault))
                if waited >= 4 * FIRST_WAIT_S and time.monotonic() >= self._quiet_until:
                    self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_NOTICES
                    log.info("Waiting %.0f s to try %s again: %s.", math.ceil(wait), self._model.identity, fault)
                if fault.rate_limit or fault.wait:
                    self._paused_until = max(self._paused_until, time.monotonic() + wait)
            record.retries += 1
            record_news(record)
            await asyncio.sleep(wait)

    async def _send(self, key: str, call: Call, record: Span) -> Completion:
        self._raise_if_failed()
        transport, price = self.connect(), self._model.price
        most_cost = price.most(call.most_tokens_in, call.max_tokens + call.thinking_tokens) if price else None
        hold = await self._account.budget.reserve(self._model.identity, most_cost)
        exchange = self._exchange(transport, key, call, hold, record)
        return await (exchange if isinstance(self._model, LocalModel) else uninterrupted(exchange))

    async def _exchange(self, transport: Transport, key: str, call: Call, hold: Hold, record: Span) -> Completion:
        account = self._account
        try:
            self._raise_if_failed()  # while it waited for its reserve
            completion = await transport.send(call)
        except BaseException as error:
            if isinstance(error, NoReply) and error.maybe_billed:
                account.budget.forfeit(hold)
                self._charge(record, hold.cost, Usage(lost_calls=1, lost_cost_usd=hold.cost or 0.0))
            else:
                account.budget.refund(hold)
            if isinstance(error, SetupError | InputError):
                self._fail(error)  # before any call that waits for this one's reserve goes on
            raise
        cost = self._cost(completion)
        account.budget.settle(hold, cost)
        record.outputs = completion.text
        record.tokens_in, record.tokens_out = completion.tokens_in or 0, completion.tokens_out or 0
        tokens = Usage(tokens_in=record.tokens_in, tokens_out=record.tokens_out)
        self._charge(record, cost, tokens + self._reply_usage(completion))
        if not completion.is_servers_fault:
            account.cache.put(key, completion)
        return completion

    def _charge(self, record: Span, cost: float | None, more: Usage) -> None:
        self._account.usage += Usage(calls=1, priced_usd=cost or 0.0, unpriced_calls=int(cost is None)) + more
        record.cost_usd = None if cost is None else cost + (record.cost_usd or 0.0)
        record.lost_calls += more.lost_calls
        record.lost_cost_usd += more.lost_cost_usd

    def _reply_usage(self, completion: Completion) -> Usage:
        """What a reply adds whether or not it was cached."""
        cost = self._cost(replace(completion, tokens_reused=0, tokens_written=0))
        return Usage(
            uncached_usd=cost or 0.0, unpriced_replies=int(cost is None), versions=Counter([completion.version])
        )

    def _cost(self, completion: Completion) -> float | None:
        price = self._model.price
        if price and price.free:
            return 0.0
        if price is None or completion.tokens_in is None or completion.tokens_out is None:
            return None
        return price.of(
            completion.tokens_in, completion.tokens_out, completion.tokens_reused, completion.tokens_written
        )

    def _fail(self, error: AgentsfError) -> AgentsfError:
        """After this no waiting call is sent, from any thread."""
        if isinstance(self._model, RemoteModel):
            self._failure = self._failure or error
        return self._failure or error

    def _raise_if_failed(self) -> None:
        if self._failure:
            raise type(self._failure)(*self._failure.args)

    def _gave_up(self, fault: Transient, attempts: int) -> OutageError:
        asked = f" It asks for a wait of {fault.wait:.0f} s." if fault.wait else ""
        times = f"{attempts} times" if attempts > 1 else "once"
        remedy = "Lower --concurrency or try later" if fault.rate_limit else "Check the server"
        return OutageError(
            f"{self._model.identity} failed {times}: {fault}.{asked} "
            f"{remedy}, then run the same command: finished calls are cached."
        )

    def connect(self) -> Transport:
        """Import the libraries and load the model, the first time. Best called off the event loop."""
        if self._transport is None:
            with _connecting:
                self._transport = self._transport or self._open()
        return self._transport

    def _open(self) -> Transport:
        if isinstance(self._model, LocalModel):
            from agentsf.llm.local.transport import load_local

            return load_local(self._model, self._compute.device)
        from agentsf.llm.remote import connect

        return connect(self._model, self._options)
