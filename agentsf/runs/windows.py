"""A run's windows on disk: an index and numbered pages, each a compressed JSON file. See docs/viewer.md."""

from pathlib import Path
from typing import Any

import zstandard

from agentsf.core.storage import atomic, to_json

INDEX = "index"


def page_name(sheet: int, page: int) -> str:
    return f"{sheet}-{page}"


def windows_file(name: str) -> Path:
    """Where the index or a page lies in a run's folder."""
    return Path("windows", f"{name}.json.zst")


def write_windows(folder: Path, name: str, content: Any) -> None:
    path = folder / windows_file(name)
    path.parent.mkdir(exist_ok=True)
    with atomic(path) as draft:
        draft.write_bytes(zstandard.ZstdCompressor(level=1, write_checksum=True).compress(to_json(content)))


def read_windows(path: Path) -> bytes:
    """The JSON text. Raises ValueError if the file is damaged."""
    try:
        return zstandard.decompress(path.read_bytes())
    except zstandard.ZstdError as error:
        raise ValueError(f"{path.name} is damaged") from error
