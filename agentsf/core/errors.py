"""Errors whose message is written for the user: the place, the fault and the way out."""

from collections.abc import Iterable
from typing import Any

from agentsf.core.wording import did_you_mean


class AgentsfError(Exception):
    """The CLI prints it without a traceback and exits with code 2."""


class InputError(AgentsfError, ValueError):
    """The data or an option is wrong."""


class SetupError(AgentsfError):
    """A model, key, server, device or download is missing or broken."""


class LLMStopped(AgentsfError):
    """The LLM gives no more replies in this run. A method that can do without it goes on."""


class BudgetError(LLMStopped):
    """The next LLM call could pass a cap. Finished calls are in the cache."""


class OutageError(LLMStopped, SetupError):
    """The LLM's server is down, overloaded or out of credit."""


class IncompleteRun(AgentsfError):
    """Some methods failed, met a cap or lost their LLM. `metrics` is a frame with the scores of the rest."""

    def __init__(self, message: str, metrics: Any = None) -> None:
        super().__init__(message)
        self.metrics = metrics


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> InputError:
    choices = list(choices)
    return InputError(f"Unknown {kind} {name!r}.{did_you_mean(name, choices)} Choose from: {', '.join(choices)}.")
