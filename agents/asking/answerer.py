"""Chooses the next tool calls, or answers. It replies in JSON, so that any LLM can, under the run's caps."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import BaseModel, Field, model_validator

from agentsf.agents.prompting import Prompter
from agentsf.core.errors import SetupError
from agentsf.llm.replies import Structured

_MOST_CALLS, _MOST_TOKENS = 4, 1000


class ToolCall(BaseModel):
    tool: str
    arguments: dict[str, Any] = {}


class Step(BaseModel):
    calls: list[ToolCall] = Field([], max_length=_MOST_CALLS)
    answer: str = ""

    @model_validator(mode="after")
    def _does_something(self) -> "Step":
        if not (self.calls or self.answer.strip()):
            raise ValueError("give calls or an answer")
        return self


@dataclass(frozen=True)
class _OpenStep(Structured[Step]):
    """A tool's arguments vary, so no server is asked to hold the reply to a closed schema."""

    max_tokens = _MOST_TOKENS
    schema = None  # type: ignore[assignment]
    grammar = f"start: %json {json.dumps(Step.model_json_schema())}"


class Answerer:
    """`about` holds what the user gave with the question, such as its file."""

    def __init__(self, prompter: Prompter, tools: Sequence[BaseTool], about: Mapping[str, Any]) -> None:
        self._prompter, self._about = prompter, about
        self._tools = list(map(convert_to_openai_function, tools))

    def reply(self, messages: Sequence[AnyMessage], *, must_answer: bool) -> AIMessage:
        results = {message.tool_call_id: message.content for message in messages if isinstance(message, ToolMessage)}
        calls = [call for message in messages if isinstance(message, AIMessage) for call in message.tool_calls]
        request = self._prompter.request(
            "ask",
            "Answering",
            _OpenStep(Step),
            tools=self._tools,
            question=messages[0].content,
            about=self._about,
            calls=[(call["name"], call["args"], results[call["id"] or ""]) for call in calls],
            must_answer=must_answer,
        )
        [answer] = self._prompter.llm.ask([request])
        if not (step := answer.value) or (must_answer and not step.answer):
            raise SetupError(f"The LLM gave no answer: {answer.fault or 'it kept calling tools'}. Try another --llm.")
        if must_answer or not step.calls:
            return AIMessage(step.answer)
        numbered = enumerate(step.calls, start=len(calls) + 1)
        return AIMessage(
            "", tool_calls=[{"id": str(n), "name": message.tool, "args": message.arguments} for n, message in numbered]
        )
