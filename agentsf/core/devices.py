"""Where models run, and in which precision. torch loads only inside these functions."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from agentsf.core.errors import SetupError
from agentsf.core.findings import ModelUsed

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

# torch's own class is only for its GPU allocator. Its CPU allocator, CUDA, cuBLAS and mmap raise a RuntimeError.
_NO_MEMORY = re.compile(r"DefaultCPUAllocator|out of memory|_ALLOC_FAILED|bad_alloc|Cannot allocate memory")


def pick_device(name: str = "auto") -> torch.device:
    import torch

    if name == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        why = "finds no GPU" if torch.version.cuda else "was built without CUDA"
    elif not (why := _gpu_fault()):
        return torch.device("cuda")
    elif name == "auto":
        _warn_once(f"Models run on the CPU, because torch {torch.__version__} {why}.")
    if name == "cuda":
        raise SetupError(f"--device cuda was asked for, but torch {torch.__version__} {why}. Use --device cpu.")
    return torch.device("cpu")


@cache
def _gpu_fault() -> str:
    """torch also counts a GPU that it has no kernels for, or that is full. Only running something tells."""
    import torch

    try:
        ones = torch.ones(2, 2, device="cuda")
        (ones @ ones).cpu()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        return f"cannot run on this GPU ({cause})"
    return ""


_warn_once = cache(log.warning)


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
    if isinstance(error, RuntimeError):
        return type(error).__name__ == "OutOfMemoryError" or bool(_NO_MEMORY.search(str(error)))
    return isinstance(error, MemoryError)


def out_of_memory(model: str, smaller: str = "model") -> SetupError:
    return SetupError(f"{model} ran out of memory. Free some, use a smaller {smaller}, or on a GPU try --device cpu.")


@contextmanager
def within_memory(model: str, smaller: str = "model") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_out_of_memory(error):
            raise out_of_memory(model, smaller) from None
        raise
