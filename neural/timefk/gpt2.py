"""GPT-2's state at the last token of many prompts, doing only the work that this state needs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_ROUND_TO = 64  # the matrix library compiles a kernel for each new row count


def supports(config: Any) -> bool:
    return (
        config.model_type == "gpt2"
        and config.activation_function == "gelu_new"
        and config.scale_attn_weights
        and not config.scale_attn_by_inverse_layer_idx
    )


class TokenTree:
    """A prefix tree of prompts.

    Prompts that start alike have the same states up to where they part, so each such token is one node.

    In sorted prompts that shares the constant opening, and each window's dates between its variables.
    """

    def __init__(self, prompts: Sequence[Sequence[int]], device: torch.device) -> None:
        lengths = np.array([len(prompt) for prompt in prompts])
        real = np.arange(lengths.max()) < lengths[:, None]
        tokens = np.full(real.shape, -1)
        tokens[real] = np.concatenate(prompts)
        new = real.copy()
        new[1:] &= np.logical_or.accumulate(tokens[1:] != tokens[:-1], axis=1)
        cells = np.flatnonzero(new)
        # A shared or padding cell takes the latest node above it.
        nodes = np.maximum.accumulate(np.where(new, new.cumsum().reshape(new.shape) - 1, 0), axis=0)
        cells = np.pad(cells, (0, -len(cells) % _ROUND_TO))
        self.cells = torch.as_tensor(cells, device=device)  # each node's place in the flat (prompt, position)
        self.tokens = torch.as_tensor(tokens.ravel()[cells], device=device)
        self.positions = self.cells % real.shape[1]
        self.nodes = torch.as_tensor(nodes, device=device)  # (prompt, position)
        self.real = torch.as_tensor(real, device=device)
        self.last = torch.as_tensor(nodes[np.arange(len(prompts)), lengths - 1], device=device)


class FastGpt2:
    """GPT-2 over a `TokenTree`. Matrix products run in `dtype`. The residual stream and the norms stay in float32."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        self._model, self._dtype, self._heads = model, dtype, model.config.n_head
        self._weights = {
            layer: (layer.weight.T.contiguous().to(dtype), layer.bias.to(dtype))
            for block in model.h
            for layer in (block.attn.c_attn, block.attn.c_proj, block.mlp.c_fc, block.mlp.c_proj)
        }

    def last_states(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        model = self._model
        tree = TokenTree(prompts, model.device)
        states = model.wte(tree.tokens) + model.wpe(tree.positions)
        for block in model.h:
            normed = block.ln_1(states).to(self._dtype)
            if block is model.h[-1]:
                states, mixed = states[tree.last], self._attend_from_last(block, normed, tree)
            else:
                mixed = self._attend(block, normed, tree)
            states += self._linear(block.attn.c_proj, mixed)
            hidden = self._linear(block.mlp.c_fc, block.ln_2(states).to(self._dtype))
            states += self._linear(block.mlp.c_proj, functional.gelu(hidden, approximate="tanh"))
        return model.ln_f(states)

    def _linear(self, layer: Any, values: Tensor) -> Tensor:
        return functional.linear(values, *self._weights[layer])

    def _attend(self, block: Any, normed: Tensor, tree: TokenTree) -> Tensor:
        by_prompt = functional.embedding(tree.nodes, self._linear(block.attn.c_attn, normed))
        parts = by_prompt.unflatten(-1, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        if normed.is_cpu and normed.dtype == torch.bfloat16:  # here two products beat the fused kernel
            queries, keys, values = parts.flatten(1, 2)
            later = normed.new_full((queries.shape[1],) * 2, -torch.inf).triu(1)
            scores = torch.baddbmm(later, queries, keys.mT, alpha=queries.shape[-1] ** -0.5)
            mixed = (scores.softmax(-1) @ values).unflatten(0, (-1, self._heads))
        else:
            mixed = functional.scaled_dot_product_attention(parts[0], parts[1], parts[2], is_causal=True)
        return mixed.transpose(1, 2).flatten(2).flatten(0, 1).index_select(0, tree.cells)

    def _attend_from_last(self, block: Any, normed: Tensor, tree: TokenTree) -> Tensor:
        """With one query it is cheaper to move the key and value projections to its side."""
        weight, bias = self._weights[block.attn.c_attn]
        to_query, to_key, to_value = weight.unflatten(0, (3, self._heads, -1))  # each (head, part, width)
        query_bias, _, value_bias = bias.unflatten(0, (3, self._heads, 1, -1))  # a key's bias cancels
        queries = normed[tree.last] @ to_query.mT + query_bias  # (head, prompt, part)
        tokens = functional.embedding(tree.nodes, normed)[:, None]
        mixed = functional.scaled_dot_product_attention(
            (queries @ to_key).transpose(0, 1)[:, None].contiguous(),
            tokens,
            tokens,
            attn_mask=tree.real[:, None, None],
            scale=queries.shape[-1] ** -0.5,
        )
        return (mixed[:, 0].transpose(0, 1) @ to_value.mT + value_bias).transpose(0, 1).flatten(1)
