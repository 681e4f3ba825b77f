"""Prompt vectors on disk, by backbone and text, so that horizons, seeds and ablations share them."""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor

from agentsf.core.progress import progress
from agentsf.core.storage import atomic, digest, home, prune
from agentsf.neural.timefk.backbone import Backbone
from agentsf.neural.timefk.text import Prompt

log = logging.getLogger(__name__)

FORMAT = 1
_CACHED_BYTES = 5e9
CHUNK = 252  # prompts in a file: the most that a kill can lose


class EmbeddingCache:
    """Prompts' vectors on disk.

    A chunk holds float16 vectors with the hashes of their prompts, and is named by its own hash.
    """

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        self.folder = home("embeddings", f"v{FORMAT}-{digest(backbone.identity)}")
        prune(self.folder, _CACHED_BYTES)
        self._chunk_of: dict[str, Path] = {}
        self._listed: set[Path] = set()

    def last_states(self, prompts: Sequence[Prompt]) -> Tensor:
        """(prompt, width), in float16."""
        keys = [_hash(prompt.text.encode()) for prompt in prompts]
        found = self._read(keys)
        missing = list({key: p for key, p in zip(keys, prompts, strict=True) if key not in found}.items())
        if missing:
            with progress("Embedding prompts", len(missing)) as advance:
                for start in range(0, len(missing), CHUNK):
                    new_keys, new_prompts = zip(*missing[start : start + CHUNK], strict=True)
                    found |= self._write(new_keys, self.backbone.last_states(new_prompts))
                    advance(len(new_keys))
        return torch.stack([found[key] for key in keys])

    def all_states(self, prompt: Prompt) -> Tensor:
        """(token, width), in float16."""
        key = _hash(b"all tokens\0" + prompt.text.encode())
        return (self._read([key]) or self._write([key], self.backbone.all_states(prompt)[None]))[key]

    def _read(self, keys: Sequence[str]) -> dict[str, Tensor]:
        self._list_new_chunks()
        wanted = defaultdict(set)
        for key in keys:
            if key in self._chunk_of:
                wanted[self._chunk_of[key]].add(key)
        found: dict[str, Tensor] = {}
        for path, in_chunk in wanted.items():
            content = path.read_bytes() if path.exists() else b""
            if _hash(content) != path.stem:
                self._discard(path)
                continue
            os.utime(path)
            chunk = load(content)
            pairs = zip(_unpack(chunk["keys"]), chunk["vectors"], strict=True)
            found |= {key: vector for key, vector in pairs if key in in_chunk}
        return found

    def _list_new_chunks(self) -> None:
        for path in sorted(set(self.folder.glob("[!.]*.safetensors")) - self._listed):
            self._listed.add(path)
            try:
                with safe_open(path, "pt") as chunk:
                    self._chunk_of |= dict.fromkeys(_unpack(chunk.get_tensor("keys")), path)
            except (OSError, SafetensorError):
                self._discard(path)

    def _discard(self, path: Path) -> None:
        log.warning("A chunk of cached prompt vectors is damaged. Computing it again.")
        path.unlink(missing_ok=True)
        self._listed.discard(path)
        self._chunk_of = {key: chunk for key, chunk in self._chunk_of.items() if chunk != path}

    def _write(self, keys: Sequence[str], vectors: Tensor) -> dict[str, Tensor]:
        largest = torch.finfo(torch.float16).max
        vectors = vectors.clamp(-largest, largest).half().contiguous()
        packed = torch.tensor([list(bytes.fromhex(key)) for key in keys], dtype=torch.uint8)
        content = save({"keys": packed, "vectors": vectors})
        with atomic(self.folder / f"{_hash(content)}.safetensors") as draft:
            draft.write_bytes(content)
        return dict(zip(keys, vectors, strict=True))


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _unpack(keys: Tensor) -> list[str]:
    return [row.tobytes().hex() for row in keys.numpy()]
