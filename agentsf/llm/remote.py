"""The two transports that reach a server. Each makes exactly one request; the client does the retrying."""

import asyncio
import os
from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Any

from agentsf.core.host import switches
from agentsf.core.options.llm import LLMOptions
from agentsf.llm.calls import Call, Completion, Rejected, Resend, Transient
from agentsf.llm.dialect import Body, Dialect
from agentsf.llm.faults import explain, is_too_long
from agentsf.llm.models import OLLAMA, RemoteModel, import_litellm, redact

_OPENAI_URL = "https://api.openai.com/v1"
_FAILED_MIDWAY = ("insufficient_system_resource", "error", "abort")  # DeepSeek's and vLLM's finish reasons


class RemoteTransport(ABC):
    """A transport to a model on a server."""

    def __init__(self, model: RemoteModel, options: LLMOptions) -> None:
        self.model = model
        self._options = options
        self._dialect = Dialect(model)
        self._waiting: dict[asyncio.Timeout, float] = {}

    async def send(self, call: Call) -> Completion:
        body = self._dialect.body(call)
        slow = call.max_tokens + call.thinking_tokens > 8000 or self.model.provider in OLLAMA
        seconds = self._options.llm_timeout or (600.0 if slow else 120.0)
        try:
            return await self._timed(body, seconds)
        except TimeoutError:
            raise Transient(f"no reply in {seconds:g} s; see --llm-timeout", maybe_billed=True) from None
        except Exception as error:
            failure = self._failure(error, call, body)
        # Raised out here, so that the library's error, which may hold the key, is not chained to it.
        raise failure

    def _failure(self, error: Exception, call: Call, body: Body) -> Exception:
        if self._dialect.learn(error, call, body):
            return Resend("the server refused a setting")
        if is_too_long(error) and any(message["role"] == "assistant" for message in call.messages):
            return Rejected("a second try did not fit in the model's context")
        return explain(error, self.model)

    async def _timed(self, body: Body, seconds: float) -> Completion:
        """Ollama and llama.cpp queue requests, so each reply starts the wait of the others afresh."""
        # The libraries' own limit restarts with each byte, so a server that trickles would never trip it.
        longest = seconds * self._options.concurrency
        async with asyncio.timeout(longest), asyncio.timeout(seconds) as own:
            self._waiting[own] = seconds
            try:
                completion = await self._request(body, longest + 5)
            finally:
                del self._waiting[own]
        for other, wait in self._waiting.items():
            if not other.expired():
                other.reschedule(asyncio.get_running_loop().time() + wait)
        return completion

    @abstractmethod
    async def _request(self, body: Body, timeout: float) -> Completion: ...


class OpenAITransport(RemoteTransport):
    """OpenAI, and any server that speaks its protocol, through langchain-openai."""

    def __init__(self, model: RemoteModel, options: LLMOptions) -> None:
        from langchain_openai import ChatOpenAI
        from openai import AsyncOpenAI, omit
        from pydantic import SecretStr

        super().__init__(model, options)
        key = model.key or "none"  # or the SDK would fall back on OPENAI_API_KEY
        private: dict[str, Any] = {}
        if model.url:
            private = {**dict.fromkeys(_headers_meant_for_openai(), omit), "Authorization": f"Bearer {key}"}
        url = model.server.removesuffix("/chat/completions") or _OPENAI_URL
        sdk = AsyncOpenAI(api_key=key, base_url=url, default_headers=private, max_retries=0)
        self._chat = ChatOpenAI(
            model=model.name if model.url else model.name.removeprefix("openai/"),
            api_key=SecretStr(key),
            base_url=url,
            root_async_client=sdk,
            async_client=sdk.chat.completions,
            use_responses_api=False,
            cache=False,
        )

    async def _request(self, body: Body, timeout: float) -> Completion:
        from langchain_core.messages import convert_to_messages

        # `extra_body` is sent as it is, where ChatOpenAI would rename or drop settings by the model's name.
        settings = dict(body)
        messages = convert_to_messages(settings.pop("messages"))
        result = await self._chat.agenerate([messages], extra_body=settings, timeout=timeout)
        reply: Any = result.generations[0][0]
        details = result.llm_output or {}
        version = reply.message.response_metadata.get("model_name")  # `details` has the name that we sent
        finish = (reply.generation_info or {}).get("finish_reason")
        refusal = reply.message.additional_kwargs.get("refusal")
        return _completion(reply.text, refusal, finish, version, details.get("token_usage"))


class LiteLLMTransport(RemoteTransport):
    """DeepSeek, Ollama and every other provider."""

    def __init__(self, model: RemoteModel, options: LLMOptions) -> None:
        super().__init__(model, options)
        self._litellm = import_litellm()
        # An address for Ollama is often that of its OpenAI-style routes.
        self._server = model.server.removesuffix("/v1") if model.provider in OLLAMA else model.server

    async def _request(self, body: Body, timeout: float) -> Completion:
        with switches():  # it reads some of them at each request
            response = await self._litellm.acompletion(
                model=self.model.name,
                api_base=self._server or None,  # it does not read every variable that we show as the server
                api_key=self.model.key or None,
                timeout=timeout,
                max_retries=0,
                drop_params=True,
                **deepcopy(body),
            )
        choice = response.choices[0]
        native = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
        finish = native if native in _FAILED_MIDWAY else choice.finish_reason
        refusal = (getattr(choice.message, "provider_specific_fields", None) or {}).get("refusal")
        return _completion(choice.message.content, refusal, finish, response.model, response.usage.model_dump())


def connect(model: RemoteModel, options: LLMOptions) -> RemoteTransport:
    speaks_chat = model.provider == "openai" and model.listing.get("mode") != "responses"
    return (OpenAITransport if model.url or speaks_chat else LiteLLMTransport)(model, options)


def _headers_meant_for_openai() -> list[str]:
    """The SDK fills these from the environment, whichever server it is pointed at."""
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    return ["OpenAI-Organization", "OpenAI-Project", *(name for name in custom if name.lower() != "authorization")]


def _completion(
    text: str | None, refusal: str | None, finish: str | None, version: str | None, usage: Any
) -> Completion:
    usage = usage if usage and usage.get("prompt_tokens") else {}
    prompt = usage.get("prompt_tokens_details") or {}
    filtered = "the provider's content filter stopped it" if finish == "content_filter" else ""
    return Completion(
        text=_storable(text),
        version=version or "",
        tokens_in=usage.get("prompt_tokens"),
        tokens_out=usage.get("completion_tokens"),
        tokens_reused=prompt.get("cached_tokens") or 0,
        tokens_written=prompt.get("cache_write_tokens") or 0,
        cut_off=finish == "length",
        refusal=f"the model refused: {_storable(refusal)[:200]}" if refusal else filtered,
        broken=finish in _FAILED_MIDWAY,
    )


def _storable(text: str | None) -> str:
    return redact((text or "").encode(errors="replace").decode())
