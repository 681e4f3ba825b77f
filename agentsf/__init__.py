"""Forecasts from LLM agents that learn their own prompt, with the LLM's value measured."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentsf.agents.lessons.prompted import PromptAdapter
    from agentsf.agents.parts import Parts
    from agentsf.api import ablate, cross_validation, evaluate, forecast, optimize, score, train
    from agentsf.core.errors import AgentsfError, IncompleteRun, InputError, SetupError
    from agentsf.core.findings import Remark
    from agentsf.core.method import Forecast, History, Method
    from agentsf.core.series import Window

_EXPORTS = {
    "api": ("ablate", "cross_validation", "evaluate", "forecast", "optimize", "score", "train"),
    "core.errors": ("AgentsfError", "IncompleteRun", "InputError", "SetupError"),
    "core.findings": ("Remark",),
    "core.method": ("Forecast", "History", "Method"),
    "core.series": ("Window",),
    "agents.lessons.prompted": ("PromptAdapter",),
    "agents.parts": ("Parts",),
}
__all__ = [
    "AgentsfError",
    "Forecast",
    "History",
    "IncompleteRun",
    "InputError",
    "Method",
    "Parts",
    "PromptAdapter",
    "Remark",
    "SetupError",
    "Window",
    "ablate",
    "cross_validation",
    "evaluate",
    "forecast",
    "optimize",
    "score",
    "train",
]


def __getattr__(name: str) -> Any:
    """Load a name on first use, so that importing agentsf is quick and changes nothing."""
    if name in ("graphs", "tools"):
        return import_module(f"agentsf.{name}")
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"agentsf.{module}"), name)
    raise AttributeError(f"module 'agentsf' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
