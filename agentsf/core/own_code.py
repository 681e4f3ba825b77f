"""Finds a class or function that the user named as `module:name`."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from agentsf.core.errors import InputError


def load_own(path: str, what: str) -> Any:
    module, _, name = path.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError, TypeError, SyntaxError) as error:
        raise InputError(
            f"Cannot load the {what} {path!r}: {error}. Its module must be installed, or in the current folder."
        ) from None
