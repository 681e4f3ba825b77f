"""Errors whose message is written for the user: the place, the fault and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class AgentsfError(Exception):
    """The CLI prints it without a traceback and exits with code 2."""


class InputError(AgentsfError, ValueError):
    """The data or an option is wrong."""


class SetupError(AgentsfError):
    """A model, key, server, device or download is missing or broken."""


class BudgetError(AgentsfError):
    """The next LLM call could pass a cap. Finished calls are in the cache."""


class IncompleteRun(AgentsfError):
    """Some methods failed or met a cap. `metrics` is a frame with the scores of the rest."""

    def __init__(self, message: str, metrics: Any = None) -> None:
        super().__init__(message)
        self.metrics = metrics


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> InputError:
    choices = list(choices)
    close = get_close_matches(name, choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")


def listing(names: Iterable[object], most: int = 5) -> str:
    """Join names for a message, cutting a long list short."""
    shown = [str(name) for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more
