"""The in-process transport. Every caller's prompts join one queue, so they batch together."""

import asyncio
from collections import deque
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM, GenerationConfig

from agentsf.core.devices import is_out_of_memory, out_of_memory, pick_device, within_memory
from agentsf.core.errors import AgentsfError
from agentsf.core.lanes import lanes
from agentsf.core.linear import Precision, dtype_of, fastest_precision, linear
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
    """Sends calls to a model in this process. Two lanes, each with half the cores, take prompts from one queue."""

    def __init__(self, model: LocalModel, device: torch.device, precision: Precision) -> None:
        self._tokens = tokens_of(model)
        network, cores = _load(model.source, device, dtype_of(precision)), torch.get_num_threads()
        small = device.type == "cpu" and network.num_parameters() < _SMALL_PARAMETERS
        if precision == "int8" or (small and precision == "bfloat16"):  # the packed weights are a second copy
            _pack_weights(network, precision)
        sample, count = self._tokens.encode(_SAMPLE), min(2, cores) if small else 1
        runners = runners_for(network, sample, count, tolerance=1e-3 if precision == "float32" else 0.1)
        self._lanes = [(runner, lanes(1, cores // len(runners))) for runner in runners]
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
                    generation.fail(self._explained(error))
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
        return _shared(model, device, fastest_precision(device))


_shared = lru_cache(maxsize=2)(LocalTransport)  # a process keeps its models between runs


def _pack_weights(network: Any, precision: Precision) -> None:
    """Put each weight in oneDNN's layout once, which a plain linear layer does at every call."""
    for layer in network.modules():
        if type(layer) is torch.nn.Linear:
            packed = linear(layer.weight.detach(), precision, bias=layer.bias, rows=256)
            layer.forward = packed  # type: ignore[method-assign, assignment]


def _load(source: str, device: torch.device, dtype: torch.dtype) -> Any:
    load = partial(AutoModelForCausalLM.from_pretrained, dtype=dtype, trust_remote_code=False)
    with quiet_transformers():
        model: Any = load_pretrained(load, source, remedy=LOCAL_REMEDY)
    model.generation_config = GenerationConfig()  # the writer alone decides what is sampled, and when to stop
    return model.to(device)
