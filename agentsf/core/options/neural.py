"""How the neural tools are trained."""

from collections.abc import Mapping
from dataclasses import dataclass

from agentsf.core.errors import InputError
from agentsf.core.options.base import Options, option
from agentsf.core.options.neural_settings import TOOLS, changes_for


@dataclass(frozen=True, kw_only=True)
class NeuralOptions(Options):
    max_steps: int | None = option(None, "Most training steps.", least=1)
    checkpoint: tuple[str, ...] = option((), "Folders written by `agentsf train`.", metavar="DIR[,DIR]")
    train_fraction: float = option(1.0, "Train on only this first share of the training rows.", least=0)
    describe: str | None = option(None, "What the data is, for timefk and the prompt baselines.", metavar="TEXT")
    set: tuple[str, ...] = option(
        (), "Sizes and switches of ictsp and timefk, such as layers=2,retrieval=off.", metavar="NAME=VALUE"
    )

    def __post_init__(self) -> None:
        if isinstance(self.set, Mapping):
            object.__setattr__(self, "set", tuple(f"{name}={value}" for name, value in self.set.items()))
        super().__post_init__()
        object.__setattr__(self, "checkpoint", tuple(map(str, self.checkpoint)))
        if not 0 < self.train_fraction <= 1:
            raise InputError(
                f"--train-fraction must be above 0 and at most 1, not {self.train_fraction:g}. Write 5% as 0.05."
            )
        for tool in TOOLS:
            changes_for(tool, self.set)
