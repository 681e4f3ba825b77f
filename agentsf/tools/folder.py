"""The one folder whose files the tools may read."""

import os
from pathlib import Path

from agentsf.core.errors import InputError


class Folder:
    def __init__(self, root: str | Path | None) -> None:
        self.path = real_path(root or ".")
        if not self.path.is_dir():
            raise InputError(f"--root {self.path} is not a folder.")

    def file(self, name: str, remedy: str = "") -> Path:
        """A relative name starts from the folder. The file need not exist."""
        path = real_path(self.path / name.replace("\0", ""))
        if not path.is_relative_to(self.path):
            raise InputError(f"{name} is outside {self.path}, the only folder that the tools may read.{remedy}")
        return path


def real_path(given: str | Path) -> Path:
    """Only the strict pass follows every link: the other stops at a loop, and leaves the rest of the path as it is."""
    path = os.path.realpath(os.path.expanduser(given))  # noqa: PTH111 - the one of Path raises on an unknown ~user
    try:
        return Path(os.path.realpath(path, strict=True))
    except FileNotFoundError:
        return Path(path)
    except OSError as error:
        raise InputError(f"Cannot open {given}: {error.strerror}.") from None
