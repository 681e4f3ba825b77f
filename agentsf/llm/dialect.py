"""The form of request that one server takes. It starts from litellm's table, and learns from what is refused."""

import logging
import re
from typing import Any

from agentsf.llm.calls import Call, Messages
from agentsf.llm.faults import is_too_long
from agentsf.llm.models import OLLAMA, RemoteModel

log = logging.getLogger(__name__)

Body = dict[str, Any]

_OLLAMA_LEAST_CONTEXT = 8192
_LEAST_THINKING = 500
_EFFORT = re.compile(r"reasoning[_.]effort|\bthink", re.IGNORECASE)
_NO_SYSTEM_ROLE = re.compile(
    r"system (role|message)s? (is |are )?not supported|does not support 'system'|roles must alternate"
    r"|developer instruction is not enabled",
    re.IGNORECASE,
)


class Dialect:
    """Turns calls into one server's requests."""

    def __init__(self, model: RemoteModel) -> None:
        self._model = model
        fixed = model.listing.get("supports_sampling_params") is False or (
            model.thinks and model.provider not in OLLAMA
        )
        self._refused = {"temperature", "top_p"} if fixed else set()
        if model.provider == "openai":
            self._refused.add("max_tokens")
        self._efforts = [model.effort, "low"] if model.effort in ("none", "minimal") else [model.effort]
        self._most_thinking: int | None = None
        self._context = _OLLAMA_LEAST_CONTEXT

    def body(self, call: Call) -> Body:
        limit = call.max_tokens + min(call.thinking_tokens, self._most_thinking or call.thinking_tokens)
        limit = min(limit, self._model.listing.get("max_output_tokens") or limit)
        wanted: Body = {
            "messages": _without_system(call.messages) if "system" in self._refused else call.messages,
            "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens": limit,
            "temperature": call.temperature,
            "top_p": call.top_p if call.top_p < 1 else None,
            "reasoning_effort": next(iter(self._efforts), None),
        }
        # Other servers differ in the formats that they accept, so there the prompt alone asks for JSON.
        if call.shape.instruction and self._model.provider in ("openai", "deepseek"):
            wanted["response_format"] = {"type": "json_object"}
        if self._model.provider in OLLAMA:
            wanted |= self._for_ollama(call, limit)
        return {name: value for name, value in wanted.items() if value is not None and name not in self._refused}

    def learn(self, error: Exception, call: Call, sent: Body) -> bool:
        """Whether the error shows a way to send the call that the server may take."""
        text = str(error)
        if is_too_long(error):  # the room for thinking counts against a context and a rate limit
            thinking = (sent.get("max_tokens") or sent["max_completion_tokens"]) - call.max_tokens
            if thinking > _LEAST_THINKING:
                self._most_thinking = min(thinking // 2, self._most_thinking or thinking)
            return thinking > _LEAST_THINKING
        if getattr(error, "status_code", None) not in (400, 422):
            return False
        if "top_p" in sent and "top_p" in text:  # Claude takes either this or a temperature
            self._refused.add("top_p")
        elif "temperature" in sent and "temperature" in text:
            self._refused.add("temperature")
        elif "max_tokens" in sent and "max_completion_tokens" in text:
            self._refused.add("max_tokens")
        elif sent["messages"][0]["role"] == "system" and _NO_SYSTEM_ROLE.search(text):
            self._refused.add("system")
        elif (effort := sent.get("reasoning_effort")) and _EFFORT.search(text):
            if effort in self._efforts:
                self._efforts.remove(effort)
                log.warning(
                    "%s refused the reasoning effort %r, so it is asked without that.", self._model.name, effort
                )
        else:
            return False
        return True

    def _for_ollama(self, call: Call, limit: int) -> Body:
        # Ollama reloads the model when its context changes, and by default cuts a prompt that does not fit.
        while self._context < call.most_tokens_in + limit:
            self._context *= 2
        schema = call.shape.schema
        form = schema and {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        return {"num_ctx": self._context, "response_format": form, "extra_body": {"truncate": False}}


def _without_system(messages: Messages) -> Messages:
    if messages[0]["role"] != "system":
        return messages
    system, user, *rest = messages
    return [{"role": "user", "content": f"{system['content']}\n\n{user['content']}"}, *rest]
