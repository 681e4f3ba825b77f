"""Where models run, and in which precision. torch loads only inside these functions."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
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
    uses_avx512 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return uses_avx512 and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def model_used(name: str, device: torch.device, *, bf16: bool) -> ModelUsed:
    return ModelUsed(name, device.type, "bfloat16" if bf16 else "float32")


def is_out_of_memory(error: BaseException) -> bool:
    """By name, so that torch need not be loaded."""
    return isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"


def out_of_memory(model: str) -> SetupError:
    return SetupError(f"{model} ran out of memory. Free some, use a smaller model, or on a GPU try --device cpu.")


@contextmanager
def within_memory(model: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_out_of_memory(error):
            raise out_of_memory(model) from None
        raise
