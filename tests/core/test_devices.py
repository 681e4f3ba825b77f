"""A GPU's faults are mocked, with the errors that torch raises for them. The CPU's allocator fails for real."""

import logging

import pytest
import torch

import agentsf
from agentsf.core import devices
from agentsf.core.devices import is_out_of_memory, pick_device, within_memory
from tests.support.series import frame, seasonal

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors might be..."


@pytest.fixture
def gpu(monkeypatch):
    """Makes torch count a GPU, on which a tensor is made on the CPU or raises the given error."""
    ones = torch.ones

    def with_fault(error):
        def made(*size, device=None, **more):
            if device == "cuda" and error:
                raise error
            return ones(*size, **more)

        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch, "ones", made)

    devices._gpu_fault.cache_clear()
    yield with_fault
    devices._gpu_fault.cache_clear()
    devices._warn_once.cache_clear()


def test_a_gpu_that_runs_is_used(gpu):
    gpu(None)
    assert pick_device().type == "cuda"


def test_the_default_forecast_leaves_an_old_gpu_for_the_cpu_and_says_so_once(gpu, caplog):
    gpu(torch.AcceleratorError(NO_KERNEL))
    with caplog.at_level(logging.WARNING, "agentsf"):
        made = agentsf.forecast(frame(seasonal(100)), 7)
    assert made["forecast"].tolist() == pytest.approx(seasonal(107, noise=0)[100:], abs=1)
    [said] = [message for message in caplog.messages if "GPU" in message]
    assert said.startswith("Models run on the CPU") and said.endswith("for execution on the device).")
    with pytest.raises(agentsf.SetupError, match=r"no kernel image.*--device cpu"):
        pick_device("cuda")


def test_the_cpus_allocator_is_recognised():
    with pytest.raises(agentsf.SetupError, match="ran out of memory"), within_memory("The model"):
        torch.empty(2**60, dtype=torch.uint8)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (torch.AcceleratorError("CUDA error: out of memory"), True),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"), True),
        (RuntimeError("DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes."), True),
        (torch.AcceleratorError(NO_KERNEL), False),
        (ValueError("There is no column 'out of memory'."), False),
    ],
)
def test_only_a_lack_of_memory_counts_as_one(error, expected):
    assert is_out_of_memory(error) == expected
