"""The Chronos-2 encoder for inference, read straight from its weights file.

Tensors are (window, member, token, width). A window's members are its target and then its covariates.
"""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from agentsf.core.arrays import round_up
from agentsf.core.lanes import in_lanes
from agentsf.core.linear import Precision, Product, dtype_of, linear, sparse_linear
from agentsf.core.quantiles import LEVELS

Weights = Callable[[str], Tensor]

_DEAD = 1e-4  # of a strong neuron's strength


def has_fast_path(folder: Path) -> bool:
    """Whether the checkpoint is built as `ChronosNetwork` assumes. Its sizes, lengths and dtype may be any."""
    config = json.loads((folder / "config.json").read_text())
    own = config["chronos_config"]
    return (
        all(own.get(name) for name in ("use_arcsinh", "use_reg_token", "max_output_patches", "time_encoding_scale"))
        and own["input_patch_size"] == own["input_patch_stride"] == own["output_patch_size"]
        and own["quantiles"] == LEVELS.tolist()
        and config.get("feed_forward_proj", "relu") == "relu"
    )


class ChronosNetwork:
    """Chronos-2's network.

    Large products run in `precision`. The residual stream, the embedding and the head stay in float32.
    """

    def __init__(self, folder: Path, device: torch.device, precision: Precision) -> None:
        config = json.loads((folder / "config.json").read_text())
        own, file = config["chronos_config"], (folder / "model.safetensors").stat()
        # What an answer depends on besides its input. Raise answers.FORMAT when the arithmetic here changes.
        self.identity = [config, file.st_size, file.st_mtime_ns, device.type, precision, torch.__version__]
        self.precision = precision
        self.patch: int = own["input_patch_size"]
        self.longest_context: int = own["context_length"]
        self.longest_horizon: int = own["max_output_patches"] * self.patch
        self._time_scale = own["time_encoding_scale"]
        self._device = device
        self._epsilon = config["layer_norm_epsilon"]
        head = config["d_kv"]
        self._turn_rates = (config["rope_theta"] ** -(torch.arange(0, head, 2) / head)).to(device)

        def weights(prefix: str) -> Weights:
            def read(name: str) -> Tensor:
                # Opened for each tensor, so that the file's pages leave memory once it is packed.
                with safe_open(folder / "model.safetensors", "pt") as file:
                    return file.get_tensor(prefix + name).to(device, torch.float32)

            return read

        self._embed = _Residual(weights("input_patch_embedding."))
        self._separator = weights("shared.")("weight")[config["reg_token_id"]].clone()

        def block(number: int) -> _Block:
            return _Block(weights(f"encoder.block.{number}.layer."), precision, head, self._epsilon)

        self._blocks = list(in_lanes(block, range(config["num_layers"]), device))
        self._final_gain = weights("encoder.final_layer_norm.")("weight").clone()
        self._head = _Residual(weights("output_patch_embedding."))

    @torch.inference_mode()
    def __call__(self, rows: Tensor, horizon: int, targets: int = 1) -> Tensor:
        """(window, level, step) quantiles for the last `horizon` of (window, member, row) standardised rows.

        NaN is unknown. The context and the horizon are both whole patches. The first `targets` members are forecast,
        and each has a row of the result.
        """
        rows = rows.to(self._device)
        wanted = horizon // self.patch
        known = ~rows.isnan()
        clock = torch.arange(horizon - rows.shape[-1], horizon, device=self._device) / self._time_scale
        features = [clock.expand_as(rows), rows.nan_to_num(0.0).asinh(), known.float()]
        tokens = self._embed(torch.cat([part.unflatten(-1, (-1, self.patch)) for part in features], -1))
        separator = self._separator.expand(*tokens.shape[:2], 1, -1)
        stream = torch.cat([tokens[:, :, :-wanted], separator, tokens[:, :, -wanted:]], 2)

        hidden = ~known[..., :-horizon].unflatten(-1, (-1, self.patch)).any(-1)
        mask = torch.nn.functional.pad(hidden, (0, 1 + wanted)) if hidden.any() else None
        angles = torch.arange(stream.shape[2], device=self._device)[:, None] * self._turn_rates
        turns = torch.polar(torch.ones_like(angles), angles)
        for block in self._blocks:
            stream = block(stream, mask, turns, kept=wanted if block is self._blocks[-1] else None)

        target = _normalised(stream[:, :targets].flatten(0, 1), self._epsilon, torch.float32) * self._final_gain
        patches = self._head(target).unflatten(-1, (len(LEVELS), self.patch))
        return patches.transpose(1, 2).flatten(2).double().sinh().cpu()


class _Residual:
    """A feed-forward block with a projected skip connection."""

    def __init__(self, weights: Weights) -> None:
        def layer(name: str, relu: bool = False) -> Product:
            return linear(weights(f"{name}.weight"), "float32", bias=weights(f"{name}.bias"), relu=relu)

        self._widen = layer("hidden_layer", relu=True)
        self._narrow = sparse_linear(weights("output_layer.weight"), "float32")
        self._bias = weights("output_layer.bias").clone()
        self._skip = layer("residual_layer")

    def __call__(self, x: Tensor) -> Tensor:
        return self._narrow(self._widen(x)).add_(self._bias).add_(self._skip(x))


class _Block:
    """Attention over time, attention over members, then a feed-forward layer.

    Each norm's gain is folded into the matrix after it.
    """

    def __init__(self, weights: Weights, precision: Precision, head: int, epsilon: float) -> None:
        self._weights, self._precision, self._head, self._epsilon = weights, precision, head, epsilon
        self._dtype = dtype_of(precision)
        query, key, value = self._projections(0)
        self._time_in = linear(torch.cat([self._paired(query), self._paired(key), value]), precision)
        self._time_out = linear(weights("0.self_attention.o.weight"), precision)
        widen = weights("2.mlp.wi.weight") * weights("2.layer_norm.weight")
        widen, narrow = _live_neurons(widen, weights("2.mlp.wo.weight"))
        self._widen = linear(widen, precision, relu=True)
        self._narrow = sparse_linear(narrow, precision)  # under a tenth of the neurons fire for any one token

    def __call__(self, stream: Tensor, mask: Tensor | None, turns: Tensor, kept: int | None) -> Tensor:
        """`kept` cuts the stream to its last tokens as soon as the others have been attended to."""
        last = slice(-kept if kept else None, None)
        attended = self._over_time(self._normalised(stream), mask, turns, last)
        stream = stream[:, :, last].add_(attended)
        if stream.shape[1] == 1:
            stream += self._lone_member(self._normalised(stream))
        else:
            stream += self._over_members(self._normalised(stream), None if kept else mask)
        return stream.add_(self._narrow(self._widen(self._normalised(stream))))

    def _over_time(self, x: Tensor, mask: Tensor | None, turns: Tensor, last: slice) -> Tensor:
        projected = self._time_in(x.flatten(0, 1)).unflatten(-1, (3, -1, self._head))
        pairs = torch.view_as_complex(projected[:, :, :2].float().unflatten(-1, (-1, 2)))
        turned = torch.view_as_real(pairs.mul_(turns[:, None, None])).flatten(-2).to(self._dtype)
        mask = None if mask is None else mask.flatten(0, 1)
        attended = _attend(turned[:, last, 0], turned[:, :, 1], projected[:, :, 2], mask)
        return self._time_out(attended).unflatten(0, x.shape[:2])

    def _over_members(self, x: Tensor, mask: Tensor | None) -> Tensor:
        project, merge = self._member_layers
        x = x.transpose(1, 2)
        query, key, value = project(x.flatten(0, 1)).unflatten(-1, (3, -1, self._head)).unbind(2)
        attended = _attend(query, key, value, None if mask is None else mask.transpose(1, 2).flatten(0, 1))
        return merge(attended).unflatten(0, x.shape[:2]).transpose(1, 2)

    @cached_property
    def _member_layers(self) -> tuple[Product, Product]:
        merge = self._weights("1.self_attention.o.weight")
        return linear(torch.cat(self._projections(1)), self._precision), linear(merge, self._precision)

    @cached_property
    def _lone_member(self) -> Product:
        """A lone member attends only to itself, which leaves the value and output matrices."""
        [value] = self._projections(1, "v")
        return linear(linear(value.T, "float32")(self._weights("1.self_attention.o.weight")), self._precision)

    def _projections(self, layer: int, parts: str = "qkv") -> list[Tensor]:
        gain = self._weights(f"{layer}.layer_norm.weight")
        return [self._weights(f"{layer}.self_attention.{part}.weight") * gain for part in parts]

    def _paired(self, weight: Tensor) -> Tensor:
        """Put the outputs that rotate together side by side, so that a rotation is one complex product."""
        return weight.unflatten(0, (-1, 2, self._head // 2)).transpose(1, 2).flatten(0, 2)

    def _normalised(self, stream: Tensor) -> Tensor:
        return _normalised(stream, self._epsilon, self._dtype)


def _live_neurons(widen: Tensor, narrow: Tensor) -> tuple[Tensor, Tensor]:
    """A feed-forward layer without the neurons whose weights decayed to nothing in training: a fifth of them."""
    strength = widen.norm(dim=1) * narrow.square().sum(0).sqrt()
    count = round_up(int((strength >= _DEAD * strength.quantile(0.9)).sum()), 32)
    live = strength.topk(min(count, len(strength))).indices.sort().values
    return widen[live], narrow.T[live].T


def _normalised(stream: Tensor, epsilon: float, dtype: torch.dtype) -> Tensor:
    power = torch.linalg.vector_norm(stream, dim=-1, keepdim=True).square_().div_(stream.shape[-1])
    return (stream * power.add_(epsilon).rsqrt_()).to(dtype)


def _attend(query: Tensor, key: Tensor, value: Tensor, hidden: Tensor | None) -> Tensor:
    """Unscaled attention of (batch, position, head, width) tensors. `hidden` is (batch, position)."""
    bias = None if hidden is None else hidden[:, None, None].to(key.dtype) * torch.finfo(key.dtype).min
    query, key, value = (part.transpose(1, 2) for part in (query, key, value))
    return scaled_dot_product_attention(query, key, value, attn_mask=bias, scale=1.0).transpose(1, 2).flatten(2)
