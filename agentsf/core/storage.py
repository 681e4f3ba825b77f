"""Where stored things live, how they are named, and how they are written."""

import hashlib
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from agentsf.core.errors import SetupError

_REPLACE_ATTEMPTS = 20


def home(*parts: str) -> Path:
    """A folder under AGENTSF_HOME, made if need be. Other accounts cannot open it, as it holds the user's data."""
    root = os.environ.get("AGENTSF_HOME")
    if not root:
        from platformdirs import user_data_dir

        root = user_data_dir("agentsf")
    folder = Path(root).expanduser()
    try:
        for part in ("", *parts):
            (folder := folder / part).mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(
            f"Cannot make {folder}: {error.strerror}. Set AGENTSF_HOME to a folder that you can write to."
        ) from None
    return folder


def prune(cache: Path, most_bytes: float) -> None:
    """Delete the files or folders named by a digest, but for the latest that fit. `os.utime` marks one as used."""
    with suppress(FileNotFoundError):  # another run is pruning
        ours = [
            entry for entry in cache.iterdir() if re.search(r"\b[0-9a-f]{32}$", entry.stem) and entry.name[0] != "."
        ]
        for entry in sorted(ours, key=lambda entry: -entry.stat().st_mtime):
            most_bytes -= sum(file.stat().st_size for file in (entry.iterdir() if entry.is_dir() else [entry]))
            if most_bytes < 0:
                (shutil.rmtree if entry.is_dir() else os.unlink)(entry)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft to write. It replaces `path` only if the block ends well, and takes over its permissions."""
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        if replacing := path.is_file():
            draft.touch(0o600)
        yield draft
        if replacing:
            shutil.copymode(path, draft)
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while another program, such as the viewer, has the file open."""
    for _ in range(_REPLACE_ATTEMPTS - 1):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(0.05)
    draft.replace(path)


def to_json(value: Any, *, indent: bool = False) -> bytes:
    """JSON that takes arrays and dataclasses. NaN becomes null, and other objects their text."""
    import orjson

    flags = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | (orjson.OPT_INDENT_2 if indent else 0)
    return orjson.dumps(value, default=_plain, option=flags)


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as draft:
        draft.write_bytes(to_json(value, indent=True))


def digest(*parts: Any) -> str:
    """A stable name for arrays, text, numbers and lists or dicts of plain values."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(f"{part.dtype}{part.shape}".encode())
            hashed.update(part.tobytes())
        else:
            hashed.update(json.dumps(part, sort_keys=True, default=_plain).encode())
        hashed.update(b"\0")
    return hashed.hexdigest()[:32]


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
