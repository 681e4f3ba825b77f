"""How a group of options is declared and checked."""

import math
from dataclasses import dataclass, field, fields
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from agentsf.core.errors import InputError, unknown_name


def option(
    default: Any, help: str, *, least: float | None = None, metavar: str | None = None, prose: bool = False
) -> Any:
    """A field that is `--its-name` on the command line and `its_name=` in Python. Commas do not split `prose`."""
    return field(default=default, metadata={"help": help, "least": least, "metavar": metavar, "prose": prose})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def members(annotation: Any) -> tuple[Any, ...]:
    """The types that an annotation allows."""
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checks `Literal` choices and `least` bounds. A `tuple[X, ...]` field also takes "a,b" or one value."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            value = getattr(self, spec.name)
            if value is None:
                object.__setattr__(self, spec.name, spec.default)
                continue
            kind = members(spec.type)[0]
            if get_origin(kind) is tuple:
                kind = get_args(kind)[0]
                value = _as_texts(spec.name, value) if spec.metadata.get("prose") else _as_tuple(spec.name, value, kind)
                object.__setattr__(self, spec.name, value)
            for item in value if isinstance(value, tuple) else [value]:
                _check(spec.name, item, kind, spec.metadata.get("least"))


def _as_texts(name: str, value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in items):
        raise InputError(f"{flag(name)} takes text, or a list of texts.")
    return tuple(dict.fromkeys(item.strip() for item in items if item.strip()))


def _as_tuple(name: str, value: Any, kind: Any) -> tuple[Any, ...]:
    if isinstance(value, str):
        value = [part.strip() for part in value.split(",") if part.strip()]
    items = value if isinstance(value, list | tuple | range) else [value]
    try:
        return tuple(kind(item) if isinstance(item, str) and kind in (int, float) else item for item in items)
    except ValueError:
        wanted = "whole numbers" if kind is int else "numbers"
        raise InputError(
            f"{flag(name)} takes {wanted} separated by commas, not {','.join(map(str, items))!r}."
        ) from None


def _check(name: str, value: Any, kind: Any, least: float | None) -> None:
    if get_origin(kind) is Literal and value not in get_args(kind):
        raise unknown_name(f"{flag(name)} value", str(value), map(str, get_args(kind)))
    if kind is int and not hasattr(value, "__index__"):
        raise InputError(f"{flag(name)} must be a whole number, not {value!r}.")
    if least is not None and (isinstance(value, str) or math.isnan(value) or value < least):
        raise InputError(f"{flag(name)} must be {least:g} or more, not {value!r}.")
