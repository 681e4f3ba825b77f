"""Paths as users type them."""

import os
from pathlib import Path

from agentsf.core.errors import InputError

_LONGEST_NAME = 255  # of a file or folder, in bytes


def user_path(typed: str | Path) -> Path:
    """With its `~` expanded."""
    path, text = Path(typed), str(typed)
    if "\0" in text or any(len(os.fsencode(part)) > _LONGEST_NAME for part in path.parts):
        raise InputError(f"{text[:60]!r} cannot be a path: a name in it is too long, or holds a null character.")
    try:
        return path.expanduser()
    except RuntimeError:
        raise InputError(f"{text!r} names a home folder that is not there. Write the path in full.") from None
