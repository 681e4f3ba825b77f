"""What a model costs, from the table that litellm ships. Reading it does not import litellm."""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import orjson

Listing = dict[str, Any]


@dataclass(frozen=True)
class Price:
    """Dollars per token."""

    token_in: float
    token_out: float
    token_reused: float | None = None
    token_written: float | None = None  # to the provider's cache

    @property
    def free(self) -> bool:
        return self.token_in == self.token_out == 0

    def of(self, tokens_in: float, tokens_out: float, tokens_reused: float = 0, tokens_written: float = 0) -> float:
        reused = self.token_in if self.token_reused is None else self.token_reused
        plain = (tokens_in - tokens_reused - tokens_written) * self.token_in
        written = tokens_written * (self.token_written or self.token_in)
        return plain + tokens_reused * reused + written + tokens_out * self.token_out

    def most(self, tokens_in: float, tokens_out: float) -> float:
        return max(self.of(tokens_in, tokens_out), self.of(tokens_in, tokens_out, tokens_written=tokens_in))


FREE = Price(0.0, 0.0)


@cache
def listings() -> dict[str, Listing]:
    """The text models that litellm knows, by name."""
    spec = find_spec("litellm")
    assert spec and spec.origin
    table = orjson.loads(Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes())
    return {name: row for name, row in table.items() if row.get("mode") in ("chat", "responses")}


def find_listing(name: str) -> Listing:
    """The table's row for a model, which may be listed without its provider. Empty if there is none."""
    provider, _, bare = name.partition("/")
    unprefixed = listings().get(bare, {})
    return listings().get(name) or (unprefixed if unprefixed.get("litellm_provider") == provider else {})


def listed_price(listing: Listing) -> Price | None:
    if "input_cost_per_token" not in listing or "output_cost_per_token" not in listing:
        return None
    return Price(
        listing["input_cost_per_token"],
        listing["output_cost_per_token"],
        listing.get("cache_read_input_token_cost"),
        listing.get("cache_creation_input_token_cost"),
    )
