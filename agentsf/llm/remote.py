"""The two transports that reach a server. Each makes exactly one request; the client does the retrying."""

import asyncio
import os
from abc import ABC, abstractmethod
from typing import Any

from agentsf.core.host import switches
from agentsf.llm.calls import Call, Completion, Transient
from agentsf.llm.faults import explain
from agentsf.llm.models import OLLAMA, RemoteModel, import_litellm, redact

_OPENAI_URL = "https://api.openai.com/v1"
_OLLAMA_LEAST_CONTEXT = 8192


class RemoteTransport(ABC):
    """A transport to a model on a server."""

    def __init__(self, model: RemoteModel, timeout: float | None) -> None:
        self.model = model
        self.timeout = timeout
        self.takes_temperature = True
        self.renames_limit = False

    async def send(self, call: Call) -> Completion:
        settings = self._settings(call)
        timeout = self.timeout or (600.0 if call.max_tokens > 8000 else 120.0)
        try:
            # The libraries' own limit restarts with each byte, so a server that trickles would never trip it.
            async with asyncio.timeout(timeout):
                return await self._request(call, settings, timeout + 5)
        except TimeoutError:
            raise Transient(f"no reply in {timeout:g} s; see --llm-timeout", maybe_billed=True) from None
        except Exception as error:
            failure = self._adapt(error, settings) or explain(error, self.model)
        # Raised out here, so that the library's error, which may hold the key, is not chained to it.
        raise failure

    def _settings(self, call: Call) -> dict[str, Any]:
        settings: dict[str, Any] = {"max_completion_tokens" if self.renames_limit else "max_tokens": call.max_tokens}
        if self.takes_temperature:
            settings["temperature"] = call.temperature
            if call.top_p < 1:
                settings["top_p"] = call.top_p
        # Other servers differ in the formats that they accept, so there the prompt alone asks for JSON.
        if call.shape.instruction and self.model.provider in ("openai", "deepseek"):
            settings["response_format"] = {"type": "json_object"}
        return settings

    def _adapt(self, error: Exception, sent: dict[str, Any]) -> Transient | None:
        """A reasoning model that the table does not list shows itself by refusing a setting."""
        if getattr(error, "status_code", None) not in (400, 422):
            return None
        if "temperature" in sent and ("temperature" in str(error) or "top_p" in str(error)):
            self.takes_temperature = False
        elif "max_tokens" in sent and "max_completion_tokens" in str(error):
            self.renames_limit = True
        else:
            return None
        return Transient("the server refused a setting", wait=0)

    @abstractmethod
    async def _request(self, call: Call, settings: dict[str, Any], timeout: float) -> Completion: ...


class OpenAITransport(RemoteTransport):
    """OpenAI, and any server that speaks its protocol, through langchain-openai."""

    def __init__(self, model: RemoteModel, timeout: float | None) -> None:
        from langchain_openai import ChatOpenAI
        from openai import AsyncOpenAI, omit
        from pydantic import SecretStr

        super().__init__(model, timeout)
        self.takes_temperature = not model.reasons
        self.renames_limit = not model.url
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

    async def _request(self, call: Call, settings: dict[str, Any], timeout: float) -> Completion:
        from langchain_core.messages import convert_to_messages

        # `extra_body` is sent as it is, where ChatOpenAI would rename or drop settings by the model's name.
        messages = convert_to_messages(call.messages)
        result = await self._chat.agenerate([messages], extra_body=settings, timeout=timeout)
        reply: Any = result.generations[0][0]
        details = result.llm_output or {}
        version = reply.message.response_metadata.get("model_name")  # `details` has the name that we sent
        finish = (reply.generation_info or {}).get("finish_reason")
        return _completion(reply.text, finish, version, details.get("token_usage"))


class LiteLLMTransport(RemoteTransport):
    """DeepSeek, Ollama and every other provider."""

    def __init__(self, model: RemoteModel, timeout: float | None) -> None:
        super().__init__(model, timeout)
        self._litellm = import_litellm()
        self._context = _OLLAMA_LEAST_CONTEXT

    def _settings(self, call: Call) -> dict[str, Any]:
        settings = super()._settings(call)
        if self.model.provider in OLLAMA:
            # Ollama silently cuts a prompt that passes its context, and reloads the model when that changes.
            while self._context < call.most_tokens_in + call.max_tokens:
                self._context *= 2
            settings["num_ctx"] = self._context
            if schema := call.shape.schema:
                form = {"name": "reply", "schema": schema}
                settings["response_format"] = {"type": "json_schema", "json_schema": form}
        return settings

    async def _request(self, call: Call, settings: dict[str, Any], timeout: float) -> Completion:
        with switches():  # it reads some of them at each request
            response = await self._litellm.acompletion(
                model=self.model.name,
                messages=[dict(message) for message in call.messages],
                api_key=self.model.key or None,
                timeout=timeout,
                max_retries=0,
                drop_params=True,
                **settings,
            )
        choice = response.choices[0]
        return _completion(choice.message.content, choice.finish_reason, response.model, response.usage.model_dump())


def connect(model: RemoteModel, timeout: float | None) -> RemoteTransport:
    speaks_chat = model.provider == "openai" and model.listing.get("mode") != "responses"
    return (OpenAITransport if model.url or speaks_chat else LiteLLMTransport)(model, timeout)


def _headers_meant_for_openai() -> list[str]:
    """The SDK fills these from the environment, whichever server it is pointed at."""
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    return ["OpenAI-Organization", "OpenAI-Project", *(name for name in custom if name.lower() != "authorization")]


def _completion(text: str | None, finish: str | None, version: str | None, usage: Any) -> Completion:
    counted = bool(usage and usage.get("prompt_tokens"))
    return Completion(
        text=redact((text or "").encode(errors="replace").decode()),
        version=version or "",
        tokens_in=usage["prompt_tokens"] if counted else None,
        tokens_out=usage.get("completion_tokens") if counted else None,
        tokens_reused=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0 if counted else 0,
        cut_off=finish == "length",
    )
