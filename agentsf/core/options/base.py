"""How a group of options is declared and checked."""

import math
import operator
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields
from types import UnionType
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, Union, dataclass_transform, get_args, get_origin

from agentsf.core.errors import InputError, unknown_name

_SWITCH = {"on": True, "off": False, "true": True, "false": False, "1": True, "0": False}

Given = TypeVar("Given")
Held = TypeVar("Held")
Item = TypeVar("Item")


class Converted(Generic[Given, Held]):
    """The type of an option that may be given in several forms and is held in one. Type checkers see both."""

    if TYPE_CHECKING:

        def __set__(self, options: object, value: Given) -> None: ...
        def __get__(self, options: object, owner: type) -> Held: ...


Many = Converted[Item | Sequence[Item] | str | None, tuple[Item, ...]]


def option(
    default: Any, help: str, *, least: float | None = None, metavar: str | None = None, prose: bool = False
) -> Any:
    """A field that is `--its-name` on the command line and `its_name=` in Python. Commas do not split `prose`."""
    return field(default=default, metadata={"help": help, "least": least, "metavar": metavar, "prose": prose})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def given_type(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) is Converted else annotation


def held_type(spec: Field[Any]) -> Any:
    """The first of the types that a field may hold, which is what the command line reads."""
    held = get_args(spec.type)[1] if get_origin(spec.type) is Converted else spec.type
    return get_args(held)[0] if get_origin(held) in (Union, UnionType) else held


@dataclass_transform(kw_only_default=True)
def group(cls: type[Item]) -> type[Item]:
    """A frozen dataclass. mypy is not told so, or it would read an inherited `Converted` field as its given type."""
    return dataclass(frozen=True, kw_only=True)(cls)


@group
class Options:
    """A group of options, checked when it is made. None means the default, and a list may be "a,b" or one value."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            value = getattr(self, spec.name)
            value = spec.default if value is None or value is spec.default else checked(flag(spec.name), value, spec)
            object.__setattr__(self, spec.name, value)


def checked(label: str, value: Any, spec: Field[Any]) -> Any:
    """The value as its field holds it. `label` is how the user would type the field's name."""
    kind = held_type(spec)
    if get_origin(kind) is not tuple:
        return _checked_item(label, value, kind, spec.metadata)
    if spec.metadata["prose"]:
        given = value if isinstance(value, list | tuple) else [value]
        return _as_texts(label, given) if get_args(kind)[0] is str else tuple(given)
    if isinstance(value, str):
        value = [part.strip() for part in value.split(",") if part.strip()]
    items = value if isinstance(value, list | tuple | range) else [value]
    return tuple(_checked_item(label, item, get_args(kind)[0], spec.metadata) for item in items)


def _as_texts(label: str, items: Sequence[Any]) -> tuple[str, ...]:
    if not all(isinstance(item, str) for item in items):
        raise InputError(f"{label} takes text, or a list of texts.")
    return tuple(dict.fromkeys(item.strip() for item in items if item.strip()))


def _checked_item(label: str, value: Any, kind: Any, bounds: Mapping[str, Any]) -> Any:
    if get_origin(kind) is Literal:
        if str(value).lower() not in get_args(kind):
            raise unknown_name(f"{label} value", str(value), get_args(kind))
        return str(value).lower()
    if kind is bool:
        if str(value).lower() not in _SWITCH:
            raise InputError(f"{label} takes on or off, not {value!r}.")
        return _SWITCH[str(value).lower()]
    if kind not in (int, float):
        return value
    least, below = bounds.get("least"), bounds.get("below")
    with suppress(TypeError, ValueError):
        number = kind(value) if isinstance(value, str) or kind is float else operator.index(value)
        if (least is None or number >= least) and (below is None or number < below):
            return number
    wanted = "a whole number" if kind is int else "a number"
    wanted += "" if least is None else f" of {least:g} or more"
    wanted += f" and below {below:g}" if below and math.isfinite(below) else ""
    raise InputError(f"{label} takes {wanted}, not {value!r}.")
