"""Forecasts from LLM agents that learn their own prompt, with the LLM's value measured."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentsf.api import IncompleteRun, evaluate, forecast
    from agentsf.core.errors import AgentsfError, InputError, SetupError
    from agentsf.core.method import Forecast, History, Method
    from agentsf.core.series import Window

__all__ = [
    "AgentsfError",
    "Forecast",
    "History",
    "IncompleteRun",
    "InputError",
    "Method",
    "SetupError",
    "Window",
    "evaluate",
    "forecast",
]


def __getattr__(name: str) -> Any:
    """Load a name on first use, so that importing agentsf is quick and changes nothing."""
    if name in __all__:
        for module in ("core.errors", "core.method", "api"):
            if found := getattr(import_module(f"agentsf.{module}"), name, None):
                return found
    raise AttributeError(f"module 'agentsf' has no attribute {name!r}")
