"""The table of methods by name. A method's libraries load only when it is built."""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from agentsf.core.errors import InputError, unknown_name
from agentsf.core.method import Method
from agentsf.core.options.baselines import BASELINES
from agentsf.graphs.resources import Resources


def _load(path: str) -> Any:
    module, name = path.split(":")
    return getattr(import_module(f"agentsf.{module}"), name)


def _hybrid(resources: Resources) -> Method:
    return _load("graphs.hybrid:Hybrid")(resources, lambda name: build_method(name, resources))


def _timefk(resources: Resources) -> Method:
    return _load("neural.timefk.tool:TimefkTool")(resources.templates.render, resources.neural, resources.compute)


def _baseline(name: str, resources: Resources) -> Method:
    return _load("graphs.baselines:build")(name, resources)


METHODS: dict[str, Callable[[Resources], Method]] = {
    "naive": lambda _: _load("classical.naive:Naive")(),
    "seasonal-naive": lambda _: _load("classical.naive:SeasonalNaive")(),
    "analog": lambda _: _load("classical.analog:Analog")(),
    "ets": lambda _: _load("classical.statistical:Ets")(),
    "theta": lambda _: _load("classical.statistical:Theta")(),
    "chronos-2": lambda resources: _load("neural.chronos:Chronos2")(resources.compute, remember=True),
    "ictsp": lambda resources: _load("neural.ictsp.tool:IctspTool")(resources.neural, resources.compute),
    "timefk": _timefk,
    "ragpot": lambda resources: _load("graphs.ragpot:Ragpot")(resources),
    "ragpot-mv": lambda resources: _load("graphs.ragpot:Ragpot")(resources, multivariate=True),
    "hybrid": _hybrid,
    **{name: partial(_baseline, name) for name in BASELINES},
}


_NEED_AN_LLM = {"ragpot", "ragpot-mv", *BASELINES}
_USE_A_SEED = {"ictsp", "timefk", "hybrid"}


def method_name(method: str | Method) -> str:
    """The name in tables. It refuses an unknown method without building anything."""
    if isinstance(method, Method):
        return type(method).__name__
    if ":" in method:
        return _users_class(method).__name__
    if method.lower() not in METHODS:
        raise InputError(f"{unknown_name('method', method, METHODS)} Or name your own as module:Class.")
    return method.lower()


def build_method(method: str | Method, resources: Resources) -> Method:
    if isinstance(method, Method):
        return method
    return _users_class(method)() if ":" in method else METHODS[method_name(method)](resources)


def uses_llm(method: str | Method, resources: Resources) -> bool:
    name = method.lower() if isinstance(method, str) else ""
    return name in _NEED_AN_LLM or (name == "hybrid" and resources.llm.named)


def uses_seed(method: str | Method) -> bool:
    return isinstance(method, str) and method.lower() in _NEED_AN_LLM | _USE_A_SEED


def _users_class(path: str) -> type[Method]:
    module, _, name = path.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(
            f"Cannot load the method {path!r}: {error}. Its module must be installed, or in the current folder."
        ) from None
    if not (isinstance(found, type) and issubclass(found, Method)):
        raise InputError(f"{path!r} is not a subclass of agentsf.Method.")
    return found
