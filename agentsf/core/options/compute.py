"""Where models run, and the seed."""

from dataclasses import dataclass
from typing import Literal

from agentsf.core.options.base import Options, option


@dataclass(frozen=True, kw_only=True)
class ComputeOptions(Options):
    device: Literal["auto", "cpu", "cuda"] = option("auto", "Where models run.")
    seed: int = option(0, "Seed for training and sampling.", least=0)
