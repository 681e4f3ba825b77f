"""ICTSP's forward pass written the obvious way, on the same weights: the reference for tests and timings."""

import math

import torch
from torch.nn import functional


def plain_tasks(values, lookback, horizon, step):
    """(batch, token, row) copies of each example, oldest first and channels within each position."""
    length = lookback + horizon
    ends = range(values.shape[-1], length - 1, -step)
    return torch.cat([values[..., end - length : end] for end in reversed(ends)], 1)


def plain_merge(tokens, scores):
    order = scores.argsort(dim=1, descending=True, stable=True)
    count, sample = scores.shape[1], torch.arange(len(scores))[:, None]
    kept = min(max(count // 10, 1), 512)
    merged = [tokens[sample, order[:, :kept]] * scores[sample, order[:, :kept]][..., None]]
    rank, budget, size = kept, 512 - kept, 8
    while size <= budget:
        share = max(math.floor(budget / 10), size)
        for _ in range(share // size):
            members = order[:, rank : rank + size]
            rank += size
            if members.shape[1]:
                score = scores[sample, members]
                weights = score.softmax(1)
                mean = (tokens[sample, members] * weights[..., None]).sum(1)
                merged.append((mean * (weights * score).sum(1, keepdim=True))[:, None])
        budget, size = budget - share, size * 8
    return torch.cat(merged, 1).flip(1)


def plain_layer(layer, tokens, training):
    def drop(values):
        return functional.dropout(values, layer.dropout.rate, training)

    attention = layer.attention
    queries, keys, values = (
        project(tokens).unflatten(-1, (attention.heads, -1)).transpose(1, 2)
        for project in (attention.query, attention.key, attention.value)
    )
    weights = drop((queries @ keys.mT / math.sqrt(keys.shape[-1])).softmax(-1))
    tokens = layer.attention_norm(tokens + drop(attention.out((weights @ values).transpose(1, 2).flatten(2))))
    widen, _, _, narrow = layer.feed_forward
    return layer.feed_forward_norm(tokens + drop(narrow(drop(widen(tokens).relu()))))


def plain_forward(network, values):
    batch, channels, _ = values.shape
    lookback, half = network.lookback, network.half_width
    last = values[..., -1:]
    tasks = plain_tasks(values, lookback, network.horizon, network.step)
    tasks = tasks - tasks[..., lookback - 1 : lookback]
    blank = network.placeholder.expand(batch, channels, -1)
    tasks = torch.cat([tasks, torch.cat([values[..., -lookback:] - last, blank], -1)], 1)
    tokens = torch.cat([network.embed_lookback(tasks[..., :lookback]), network.embed_future(tasks[..., lookback:])], -1)
    positions = tokens.shape[1] // channels
    tokens = tokens + network.channel[:channels].repeat(positions, 1)
    tokens = tokens + network.position[:positions].flip(0).repeat_interleave(channels, 0)
    context, targets = tokens[:, :-channels], tokens[:, -channels:]
    if network.settings.retrieval and context.shape[1] > 128:
        offered = functional.normalize(network.scorer.context(context[..., :half]), dim=-1)
        wanted = functional.normalize(network.scorer.target(targets[..., :half]), dim=-1)
        context = plain_merge(context, (offered @ wanted.mT).relu().mean(-1))
    tokens = torch.cat([context, targets], 1)
    tokens = network.norm(tokens + network.slot[: tokens.shape[1]].flip(0))
    for layer in network.encoder.layers:
        tokens = plain_layer(layer, tokens, network.training)
    return network.head(tokens[:, -channels:]) + last
