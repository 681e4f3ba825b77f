"""Loads the prompt templates: ours, or the user's where they have written their own."""

import json
import math
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError, meta
from jinja2.sandbox import SandboxedEnvironment

from agentsf.core.errors import InputError, unknown_name

BUILT_IN = Path(__file__).parent
_NEEDS = re.compile(r"\{# needs: (.*?) #\}")


class Templates:
    """A file in `folder` replaces the built-in one at the same path. All are checked at once."""

    def __init__(self, folder: str | Path | None = None) -> None:
        self._folders = [Path(folder), BUILT_IN] if folder else [BUILT_IN]
        self._environment = SandboxedEnvironment(
            loader=FileSystemLoader(self._folders, encoding="utf-8-sig"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._environment.filters.update(number=number, numbers=numbers)
        # Jinja's own escapes for HTML.
        self._environment.filters["tojson"] = partial(json.dumps, ensure_ascii=False, default=str)
        if folder:
            self._check(Path(folder))

    @classmethod
    def of_own_agent(cls, folder: Path) -> "Templates":
        """A user's own agent has a system.jinja and a user.jinja, which are filled from `case` and `lessons`."""
        own, paths = cls(), [folder / "system.jinja", folder / "user.jinja"]
        if not all(map(Path.is_file, paths)):
            raise InputError(f"{folder} must hold the agent's templates, system.jinja and user.jinja.")
        if (used := own._fields(paths[0]) | own._fields(paths[1])) != {"case", "lessons"}:
            raise InputError(
                f"The templates in {folder} must use case and lessons, and no other field: {sorted(used)}."
            )
        own._folders.insert(0, folder)
        own._environment.loader = FileSystemLoader(folder, encoding="utf-8-sig")
        return own

    def render(self, template: str, /, **fields: Any) -> str:
        """Fill `<template>.jinja`."""
        try:
            return self._environment.get_template(f"{template}.jinja").render(fields).strip()
        except (TemplateError, TypeError) as error:
            raise InputError(f"The template {self._path(template)} cannot be filled: {error}.") from None

    def source(self, template: str) -> str:
        return self._path(template).read_text("utf-8-sig")

    def replaces(self, agent: str) -> bool:
        """Whether the user has their own copy of any of this agent's templates."""
        return any(self._path(f"{agent}/{name}").parent.parent != BUILT_IN for name in _names(BUILT_IN / agent))

    def _path(self, template: str) -> Path:
        return next(path for folder in self._folders if (path := folder / f"{template}.jinja").is_file())

    def _check(self, folder: Path) -> None:
        ours, theirs = _names(BUILT_IN), _names(folder)
        if not theirs:
            raise InputError(f"--templates: {folder} holds no .jinja file. Copy the ones to change from {BUILT_IN}.")
        for name in theirs:
            if name not in ours:
                raise unknown_name("template", f"{name}.jinja", [f"{one}.jinja" for one in ours])
            path, original = self._path(name), BUILT_IN / f"{name}.jinja"
            # An agent's templates are filled from one set of fields.
            offered = set().union(*(self._fields(file) for file in original.parent.glob("*.jinja")))
            used = self._fields(path)
            for field in sorted(used - offered):
                raise InputError(f"{path}: {unknown_name('field', field, sorted(offered))}")
            for needs in _NEEDS.findall(original.read_text("utf-8")):
                for field in sorted(set(needs.split(", ")) - used):
                    raise InputError(f"{path} lacks the field {field!r}. Add {{{{ {field} }}}}, as in {original}.")

    def _fields(self, path: Path) -> set[str]:
        try:
            return meta.find_undeclared_variables(self._environment.parse(path.read_text("utf-8-sig")))
        except (TemplateError, UnicodeDecodeError) as error:
            line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
            raise InputError(f"{path}{line} is not a valid UTF-8 Jinja template: {error}") from None


def number(value: float, decimals: int = 2) -> str:
    return "null" if math.isnan(value) else f"{value:z.{decimals}f}"


def numbers(values: Iterable[float], decimals: int = 2) -> str:
    """A JSON array without spaces, which would each cost a token."""
    return "[" + ",".join(number(value, decimals) for value in values) + "]"


def _names(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).with_suffix("").as_posix() for path in folder.rglob("*.jinja"))
