"""Where models run, in which precision, and how they are loaded. torch loads only inside these functions."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from agentsf.core.errors import SetupError

if TYPE_CHECKING:
    import torch

T = TypeVar("T")


def pick_device(name: str = "auto") -> torch.device:
    import torch

    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        why = "finds no GPU" if torch.version.cuda else "was built without CUDA"
        raise SetupError(f"--device cuda was asked for, but torch {torch.__version__} {why}. Use --device cpu.")
    return torch.device("cpu")


def bf16_is_native(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32. AGENTSF_BF16=0 turns it off."""
    import torch

    if os.environ.get("AGENTSF_BF16") == "0":
        return False
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def load_pretrained(load: Callable[..., T], name: str, *, remedy: str = "") -> T:
    """Call `load(name, local_files_only=...)`, using the network only if the files are not here yet.

    `remedy` is a sentence on how to name a folder in place of the download.
    """
    try:
        try:
            return load(name, local_files_only=True)
        except Exception:
            if Path(name).is_dir():
                raise
        return load(name, local_files_only=False)
    except Exception as error:  # the hub, safetensors and tokenizers share no base class
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        way_out = (
            "The folder must hold a whole model, as `save_pretrained` writes it."
            if Path(name).is_dir()
            else f"Check the name and the network, or run `hf download {name}` on another machine "
            f"and copy its Hugging Face cache (HF_HOME) here. {remedy}"
        )
        raise SetupError(f"Cannot load the model {name}: {cause}. {way_out}".strip()) from None
