"""The in-process transport. Every caller's prompts join one queue, so they batch together."""

import asyncio
from collections import deque
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM, GenerationConfig

from agentsf.core.devices import bf16_is_native, is_out_of_memory, out_of_memory, pick_device, within_memory
from agentsf.core.errors import AgentsfError
from agentsf.core.linear import Linear
from agentsf.core.pretrained import load_pretrained, quiet_transformers
from agentsf.llm.calls import Call, Completion
from agentsf.llm.local.batching import Batcher, OneAtATime, runners_for
from agentsf.llm.local.tokens import Tokens, tokens_of
from agentsf.llm.local.writing import Writer
from agentsf.llm.models import LOCAL_REMEDY, LocalModel

_SMALL_PARAMETERS = 1e9
_SAMPLE = "The series rises, falls and then rises again. Its last values were 0.25, 0.50 and"


class _PendingReply:
    """A call's `Generation`, with the future that its caller awaits."""

    def __init__(self, call: Call, tokens: Tokens) -> None:
        self._call = call
        self._tokens = tokens
        self.reply: Future[Completion] = Future()

    @cached_property
    def writer(self) -> Writer:
        return Writer(self._call, self._tokens)

    @property
    def ended(self) -> bool:
        return self.reply.done()

    def write(self, logits: Any, guess: list[int]) -> int:
        try:
            right = self.writer.write_while_as_guessed(logits, guess)
        except AgentsfError as error:
            self.fail(error)
            return 0
        if self.writer.done:
            with suppress(InvalidStateError):  # the caller has just given up
                self.reply.set_result(self.writer.completion())
        return right

    def fail(self, error: Exception) -> None:
        with suppress(InvalidStateError):
            self.reply.set_exception(error)


class LocalTransport:
    """Sends calls to a model in this process. Two lanes, each with half the cores, take prompts from one queue.

    A small model's products are too short to split well between cores: on two, a second thread inside each
    product gains little, and a second lane nearly doubles the speed.
    """

    def __init__(self, model: LocalModel, device: torch.device, dtype: torch.dtype) -> None:
        self._tokens = tokens_of(model)
        network, cores = _load(model.source, device, dtype), torch.get_num_threads()
        small = device.type == "cpu" and network.num_parameters() < _SMALL_PARAMETERS
        if small and dtype == torch.bfloat16:  # the packed weights are a second copy
            _pack_weights(network)
        runners = runners_for(network, self._tokens.encode(_SAMPLE), lanes=min(2, cores) if small else 1)
        self._lanes = [(runner, _thread_using(cores // len(runners))) for runner in runners]
        self._waiting: deque[_PendingReply] = deque()

    async def send(self, call: Call) -> Completion:
        generation = _PendingReply(call, self._tokens)
        self._waiting.append(generation)
        for runner, thread in self._lanes:
            thread.submit(self._work, runner)
        return await asyncio.wrap_future(generation.reply)

    def _next_generation(self) -> _PendingReply | None:
        with suppress(IndexError):
            return self._waiting.popleft()
        return None

    @torch.inference_mode()
    def _work(self, runner: Batcher | OneAtATime) -> None:
        while self._waiting or runner.generations:
            while runner.has_room and (generation := self._next_generation()):
                try:
                    if not generation.ended and generation.writer:
                        runner.add(generation)
                except Exception as error:
                    generation.fail(error)
            try:
                runner.step()
            except Exception as error:  # whatever it is, the callers must hear of it or they wait for ever
                for running in runner.generations:
                    running.fail(self._explained(error))

    def _explained(self, error: Exception) -> Exception:
        return out_of_memory(self._tokens.source) if is_out_of_memory(error) else error


def load_local(model: LocalModel, device_name: str) -> LocalTransport:
    device = pick_device(device_name)
    with within_memory(model.source):
        return _shared(model, device, torch.bfloat16 if bf16_is_native(device) else torch.float32)


_shared = lru_cache(maxsize=2)(LocalTransport)  # a process keeps its models between runs


def _thread_using(cores: int) -> ThreadPoolExecutor:
    """torch's thread count belongs to the thread that sets it, but is also the default for later threads."""
    default, thread = torch.get_num_threads(), ThreadPoolExecutor(1, "agentsf-local")
    thread.submit(torch.get_num_threads).result()  # takes up the default now, and not at its first product
    thread.submit(torch.set_num_threads, cores).result()
    torch.set_num_threads(default)
    return thread


def _pack_weights(network: Any) -> None:
    """Put each weight in oneDNN's layout once, which a plain linear layer does at every call."""
    for layer in network.modules():
        if type(layer) is torch.nn.Linear:
            packed = Linear(layer.weight.detach(), layer.weight.dtype, bias=layer.bias, rows=256)
            layer.forward = packed  # type: ignore[method-assign, assignment]


def _load(source: str, device: torch.device, dtype: torch.dtype) -> Any:
    load = partial(AutoModelForCausalLM.from_pretrained, dtype=dtype, trust_remote_code=False)
    with quiet_transformers():
        model: Any = load_pretrained(load, source, remedy=LOCAL_REMEDY)
    model.generation_config = GenerationConfig()  # the writer alone decides what is sampled, and when to stop
    return model.to(device)
