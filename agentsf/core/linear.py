"""Matrix products on weights that are packed once, in the fastest precision that the device has."""

from functools import cache

import torch
from torch import Tensor


class Linear:
    """`x @ weight.T + bias`, and then a ReLU if asked. Takes and returns `dtype`.

    oneDNN picks the packed layout for a typical number of `rows`. It serves all, so a row's sum keeps its order.
    """

    def __init__(
        self, weight: Tensor, dtype: torch.dtype, *, bias: Tensor | None = None, relu: bool = False, rows: int = 1024
    ) -> None:
        self._relu = relu
        self._bias = None if bias is None else bias.to(dtype)
        self._weight = weight.to(dtype).contiguous()
        if weight.device.type == "cpu" and _can_pack():
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, rows)

    def __call__(self, x: Tensor) -> Tensor:
        if self._weight.is_mkldnn:
            if x.numel() == x.shape[-1]:  # a lone row would go to a kernel that rounds differently
                return self(torch.cat([x, x]))[:1]
            after = "relu" if self._relu else "none"
            return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, after, [], "")
        product = torch.nn.functional.linear(x, self._weight, self._bias)
        return product.relu_() if self._relu else product


@cache
def _can_pack() -> bool:
    """The two operators are private to torch, so a later release may drop or change them."""
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(torch.eye(2), 2)
        return bool(torch.ops.mkldnn._linear_pointwise(torch.ones(2, 2), packed, None, "relu", [], "").eq(1).all())
    except (AttributeError, RuntimeError, TypeError):
        return False
