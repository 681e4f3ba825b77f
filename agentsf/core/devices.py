"""Where models run, and in which precision. torch loads only inside these functions."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from agentsf.core.errors import SetupError
from agentsf.core.findings import ModelUsed

if TYPE_CHECKING:
    import torch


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


def model_used(name: str, device: torch.device, *, bf16: bool) -> ModelUsed:
    return ModelUsed(name, device.type, "bfloat16" if bf16 else "float32")
