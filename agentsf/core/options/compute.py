"""Where models run, and the seed."""

from typing import Literal

from agentsf.core.options.base import Options, group, option


@group
class ComputeOptions(Options):
    """The options of the device and the seed."""

    device: Literal["auto", "cpu", "cuda"] = option("auto", "Where models run.")
    seed: int = option(0, "Seed for training and sampling.", least=0)
