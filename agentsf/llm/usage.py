"""What a run has used."""

from collections import Counter
from dataclasses import dataclass, field, fields
from operator import add, sub
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Totals at one moment. Subtract an earlier snapshot to get what was used in between."""

    calls: int = 0  # replies that were asked for anew; tokens and cost count only these
    lost_calls: int = 0  # of those, the ones that never came, each charged the most that it could cost
    lost_cost_usd: float = 0.0  # that allowance, which is part of the cost
    cached_calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    priced_usd: float = 0.0
    unpriced_calls: int = 0
    uncached_usd: float = 0.0  # of all replies at the full rate, as if neither we nor the provider had a cache
    unpriced_replies: int = 0
    versions: Counter[str] = field(default_factory=Counter)
    stops: Counter[str] = field(default_factory=Counter)  # the caps and outages that left requests unanswered

    @property
    def stopped(self) -> str:
        """Why the LLM did not do all that was asked of it, if it did not."""
        return next(iter(self.stops), "")

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced_calls else self.priced_usd

    @property
    def uncached_cost_usd(self) -> float | None:
        return None if self.unpriced_replies else self.uncached_usd

    @property
    def model_version(self) -> str | None:
        """The model, or the models, as the server reported them."""
        return ", ".join(sorted(filter(None, self.versions))) or None

    def as_dict(self) -> dict[str, Any]:
        counts = ("calls", "cached_calls", "lost_calls", "tokens_in", "tokens_out")
        names = (*counts, "cost_usd", "lost_cost_usd", "uncached_cost_usd", "model_version")
        return {name: getattr(self, name) for name in names}

    def __add__(self, other: "Usage") -> "Usage":
        return self._combined(add, other)

    def __sub__(self, other: "Usage") -> "Usage":
        return self._combined(sub, other)

    def _combined(self, operator: Any, other: "Usage") -> "Usage":
        return Usage(**{f.name: operator(getattr(self, f.name), getattr(other, f.name)) for f in fields(self)})
