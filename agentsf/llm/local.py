"""The in-process transport. One thread runs the model for every caller, so their prompts batch together."""

import asyncio
from collections import deque
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import torch
from transformers import AutoModelForCausalLM, GenerationConfig
from transformers.utils import logging as transformers_logging

from agentsf.core.devices import bf16_is_native, load_pretrained, pick_device
from agentsf.core.errors import AgentsfError, SetupError
from agentsf.llm.batching import runner_for
from agentsf.llm.calls import Call, Completion
from agentsf.llm.models import LOCAL_REMEDY, LocalModel
from agentsf.llm.tokens import Tokens, tokens_of
from agentsf.llm.writing import Writer

_SAMPLE = "The series rises, falls and then rises again. Its last values were 0.25, 0.50 and"


class _Job:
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
    def __init__(self, model: LocalModel, device: torch.device, dtype: torch.dtype) -> None:
        self._tokens = tokens_of(model)
        self._runner = runner_for(_load(model.source, device, dtype), self._tokens.encode(_SAMPLE))
        self._waiting: deque[_Job] = deque()
        self._thread = ThreadPoolExecutor(1, "agentsf-local")

    async def send(self, call: Call) -> Completion:
        job = _Job(call, self._tokens)
        self._waiting.append(job)
        self._thread.submit(self._work)
        return await asyncio.wrap_future(job.reply)

    @torch.inference_mode()
    def _work(self) -> None:
        runner = self._runner
        while self._waiting or runner.jobs:
            while self._waiting and runner.has_room:
                job = self._waiting.popleft()
                try:
                    if not job.ended and job.writer:
                        runner.add(job)
                except Exception as error:
                    job.fail(error)
            try:
                runner.step()
            except Exception as error:  # whatever it is, the callers must hear of it or they wait for ever
                for running in runner.jobs:
                    running.fail(self._explained(error))

    def _explained(self, error: Exception) -> Exception:
        if isinstance(error, torch.OutOfMemoryError | MemoryError):
            return SetupError(f"{self._tokens.source} ran out of memory. Use a smaller model.")
        return error


def load_local(model: LocalModel, device_name: str) -> LocalTransport:
    device = pick_device(device_name)
    return _shared(model, device, torch.bfloat16 if bf16_is_native(device) else torch.float32)


_shared = lru_cache(maxsize=2)(LocalTransport)  # a process keeps its models between runs


def _load(source: str, device: torch.device, dtype: torch.dtype) -> Any:
    def load(name: str, local_files_only: bool) -> Any:
        # Its bar is worth showing for a download, but would break into ours for a plain load.
        hidden = local_files_only and transformers_logging.is_progress_bar_enabled()
        if hidden:
            transformers_logging.disable_progress_bar()
        try:
            return AutoModelForCausalLM.from_pretrained(
                name, dtype=dtype, trust_remote_code=False, local_files_only=local_files_only
            ).to(device)
        finally:
            if hidden:
                transformers_logging.enable_progress_bar()

    model = load_pretrained(load, source, remedy=LOCAL_REMEDY)
    model.generation_config = GenerationConfig()  # the writer alone decides what is sampled, and when to stop
    return model
