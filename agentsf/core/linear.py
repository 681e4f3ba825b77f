"""Matrix products on weights that are prepared once, and the fastest precision that a device has for them."""

import os
from collections.abc import Callable
from functools import cache
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from agentsf.core.devices import bf16_is_native

Precision = Literal["float32", "bfloat16", "int8"]
Product = Callable[[Tensor], Tensor]

_BLOCK = 32
# AVX2 adds two products in 16 bits, which holds 2 * 255 * 64. Wider weights would saturate there.
_LARGEST_WEIGHT = 64


def fastest_precision(device: torch.device, *, many_rows: bool = False) -> Precision:
    """With `many_rows` in each product, int8 is a quarter faster than AVX-512's bfloat16. AMX keeps bfloat16.

    AGENTSF_BF16=0 keeps everything in float32.
    """
    is_x86 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    prefers_int8 = is_x86 and many_rows and not torch.cpu.get_capabilities().get("amx_bf16")
    if bf16_is_native(device) and not (prefers_int8 and _can_quantise()):
        return "bfloat16"
    return "int8" if is_x86 and os.environ.get("AGENTSF_BF16") != "0" and _can_quantise() else "float32"


def dtype_of(precision: Precision) -> torch.dtype:
    """Of what goes into a product and comes out."""
    return torch.bfloat16 if precision == "bfloat16" else torch.float32


def linear(
    weight: Tensor, precision: Precision, *, bias: Tensor | None = None, relu: bool = False, rows: int = 1024
) -> Product:
    """`x @ weight.T + bias`, and then a ReLU if asked. No row's result depends on the other rows.

    oneDNN picks the packed layout for a typical number of `rows`. It serves all, so a row's sum keeps its order.
    """
    if precision == "int8" and weight.shape[1] % _BLOCK == 0:
        return _Int8(weight.float(), bias, relu, rows)
    return _Float(weight.to(dtype_of(precision)), bias, relu, rows)


def sparse_linear(weight: Tensor, precision: Precision) -> Product:
    """`x @ weight.T`, for an `x` that a ReLU has left mostly zero."""
    if not weight.is_cpu or precision == "bfloat16":  # there, the whole product is cheap
        return linear(weight, precision)
    return _Sparse(weight.half() if precision == "int8" else weight)


class _Float:
    def __init__(self, weight: Tensor, bias: Tensor | None, relu: bool, rows: int) -> None:
        self._relu = relu
        self._bias = None if bias is None else bias.to(weight.dtype)
        self._weight = weight.contiguous()
        if weight.device.type == "cpu" and _can_pack(weight.dtype):
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, rows)

    def __call__(self, x: Tensor) -> Tensor:
        if self._weight.is_mkldnn:
            if x.numel() == x.shape[-1]:  # a lone row would go to a kernel that rounds differently
                return self(torch.cat([x, x]))[:1]
            after = "relu" if self._relu else "none"
            return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, after, [], "")
        product = torch.nn.functional.linear(x, self._weight, self._bias)
        return product.relu_() if self._relu else product


class _Int8:
    """Integer products, with one scale for each output and one for each row of the input.

    A few large features would take up a row's whole range. So the features are first evened out and mixed in
    blocks, on both sides of the product. That leaves its value as it was, with a third of the rounding error.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, relu: bool, rows: int) -> None:
        self._bias, self._relu = bias, relu
        self._evening = weight.square().sum(0).pow_(0.25).clamp_(min=1e-6)
        mixed = _mixed(weight / self._evening)
        steps = _steps(mixed, _LARGEST_WEIGHT)
        whole = mixed.div_(steps).round_().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(whole, [rows, weight.shape[1]])
        self._weight = packed, steps.flatten(), torch.zeros(len(steps), dtype=torch.long)

    def __call__(self, x: Tensor) -> Tensor:
        mixed = _mixed(x * self._evening).flatten(0, -2)
        steps = _steps(mixed, 127)
        whole = mixed.div_(steps).add_(128.5).to(torch.uint8)  # the cast rounds down
        after = "relu" if self._relu and self._bias is None else "none"
        product = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 128, *self._weight, None, 1.0, 0, torch.float32, after, [], ""
        ).mul_(steps)
        if self._bias is not None:
            product = product.add_(self._bias).relu_() if self._relu else product.add_(self._bias)
        return product.unflatten(0, x.shape[:-1])


class _Sparse:
    """Reads only the weights of the inputs that are not zero. Memory sets its speed, so narrow weights are faster."""

    def __init__(self, weight: Tensor) -> None:
        self._by_input = weight.T.contiguous()

    def __call__(self, x: Tensor) -> Tensor:
        values, width = x.numpy().ravel(), x.shape[-1]
        used = np.flatnonzero(values != 0)  # twice as fast as torch's
        starts = np.searchsorted(used, np.arange(0, len(values), width))
        inputs, offsets, sizes = map(torch.from_numpy, (used % width, starts, values[used]))
        sums = embedding_bag(
            inputs, self._by_input, offsets, mode="sum", per_sample_weights=sizes.to(self._by_input.dtype)
        )
        return sums.float().unflatten(0, x.shape[:-1])


def _steps(rows: Tensor, count: int) -> Tensor:
    """For each row, the step with which `count` of them reach its furthest value."""
    furthest = torch.maximum(rows.amax(1, keepdim=True), rows.amin(1, keepdim=True).neg_())
    return furthest.div_(count).clamp_(min=1e-30)


def _mixed(x: Tensor) -> Tensor:
    return _mixer()(x.reshape(-1, _BLOCK)).view(x.shape)


@cache
def _mixer() -> Product:
    return linear(_hadamard(_BLOCK), "float32")


def _hadamard(size: int) -> Tensor:
    """An orthogonal matrix whose entries are all of one size."""
    return torch.kron(torch.tensor([[1, 1], [1, -1]]) / 2**0.5, _hadamard(size // 2)) if size > 1 else torch.ones(1, 1)


@cache
def _can_pack(dtype: torch.dtype) -> bool:
    """The two operators are private to torch, so a later release may drop or change them, for any one dtype."""
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(torch.eye(2, dtype=dtype), 2)
        product = torch.ops.mkldnn._linear_pointwise(torch.ones(2, 2, dtype=dtype), packed, None, "relu", [], "")
        return bool(product.eq(1).all())
    except (AttributeError, RuntimeError, TypeError):
        return False


@cache
def _can_quantise() -> bool:
    """These two are private too. They are tried on the largest sums that they can meet."""
    row = torch.eye(_BLOCK)[:1]
    try:
        return bool((_Int8(row, None, False, 1)(row) - 1).abs() < 1e-3)
    except (AttributeError, RuntimeError, TypeError):
        return False
