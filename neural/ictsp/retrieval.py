"""Keeps the context tokens most like the targets, merges the next ones in tiers, and drops the rest."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

_BUDGET = 512
_GROWTH = 8
_SCORE_WIDTH = 32


@dataclass(frozen=True)
class Tier:
    """Consecutive ranks, merged in groups of `size`. The last group may be short."""

    ranks: range
    size: int


def tiers(tokens: int) -> list[Tier]:
    """The first tier is the tokens that are kept as they are."""
    kept = min(max(tokens // 10, 1), _BUDGET)
    found = [Tier(range(kept), 1)]
    budget, size = _BUDGET - kept, _GROWTH
    while size <= budget and (start := found[-1].ranks.stop) < tokens:
        share = max(budget // 10, size)
        found.append(Tier(range(start, min(start + share // size * size, tokens)), size))
        budget, size = budget - share, size * _GROWTH
    return found


def merge(tokens: Tensor, scores: Tensor, plan: list[Tier]) -> Tensor:
    """(batch, rank, width) tokens and their (batch, rank) scores, best first, to tokens with the best last."""
    lengths = [len(tier.ranks) for tier in plan]
    merged = []
    for tier, members, score in zip(plan, tokens.split(lengths, 1), scores.split(lengths, 1), strict=True):
        if tier.size == 1:
            merged.append(members * score[..., None])
            continue
        empty, groups = -len(tier.ranks) % tier.size, (-1, tier.size)
        weights = functional.pad(score, (0, empty), value=-torch.inf).unflatten(1, groups).softmax(-1)
        strength = (weights * functional.pad(score, (0, empty)).unflatten(1, groups)).sum(-1, keepdim=True)
        members = functional.pad(members, (0, 0, 0, empty)).unflatten(1, groups)
        merged.append((members * (weights * strength)[..., None]).sum(2))
    return torch.cat(merged, 1).flip(1)


class Scorer(nn.Module):
    """Ranks examples for retrieval. Reads only the lookback half of a token, since a target's future half is blank."""

    def __init__(self, half: int) -> None:
        super().__init__()
        self.context, self.target = nn.Linear(half, _SCORE_WIDTH), nn.Linear(half, _SCORE_WIDTH)

    def forward(self, context: Tensor, targets: Tensor) -> Tensor:  # (batch, token, half) to (batch, token)
        return self.compare(self.context(context), targets)

    def compare(self, projected: Tensor, targets: Tensor) -> Tensor:
        wanted = self.target(targets)
        with torch.autocast(targets.device.type, enabled=False):  # bf16 would tie most of the ranks
            kind = self.target.weight.dtype
            projected, wanted = projected.to(kind), functional.normalize(wanted.to(kind), dim=-1)
            return (wanted @ projected.mT).relu().mean(1) / projected.norm(dim=-1).clamp_min(1e-12)
