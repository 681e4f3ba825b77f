"""Builds a method from its name, or finds the user's own. Its libraries load only then."""

from collections.abc import Sequence
from pkgutil import resolve_name

from agentsf.core.errors import InputError, unknown_name
from agentsf.core.method import Method
from agentsf.core.method_table import METHODS, OWN, MethodSpec
from agentsf.core.own_code import load_own
from agentsf.graphs.resources import Resources


def method_name(method: str | Method) -> str:
    """The name in tables. It refuses an unknown method without building anything."""
    if isinstance(method, Method):
        return type(method).__name__
    if ":" in method:
        return _users_class(method).__name__
    if method.lower() not in METHODS:
        raise InputError(f"{unknown_name('method', method, METHODS)} Or name your own as module:Class.")
    return method.lower()


def spec_of(method: str | Method) -> MethodSpec:
    return METHODS[method_name(method)] if isinstance(method, str) and ":" not in method else OWN


def build_method(method: str | Method, resources: Resources) -> Method:
    if isinstance(method, Method):
        return method
    spec = spec_of(method)
    factory = _users_class(method) if spec is OWN else resolve_name(spec.factory)
    return factory(**spec.arguments(resources))


def tools_by_name(tools: Sequence[str | Method]) -> dict[str, str | Method]:
    """A user's own tool goes by its class's name, with a number if that is taken."""
    named: dict[str, str | Method] = {}
    for tool in tools:
        if isinstance(tool, str) and ":" not in tool:
            named[tool] = tool
        else:
            name = method_name(tool)
            named[f"{name}-{len(named) + 1}" if name in named or name in METHODS else name] = tool
    return named


def _users_class(path: str) -> type[Method]:
    found = load_own(path, "method")
    if not (isinstance(found, type) and issubclass(found, Method)):
        raise InputError(f"{path!r} is not a subclass of agentsf.Method.")
    return found
