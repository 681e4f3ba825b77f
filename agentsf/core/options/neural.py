"""How the neural tools are trained."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from agentsf.core.errors import InputError, unknown_name
from agentsf.core.method_table import methods_where, trained_settings
from agentsf.core.options.base import Converted, Options, checked, group, option

_DESCRIBED = ", ".join(methods_where(lambda spec: "describe" in spec.options))
_TRAINED = " and ".join(trained_settings())


@group
class TrainingOptions(Options):
    """The options of training a neural tool."""

    max_steps: int | None = option(None, "Most training steps.", least=1)
    train_fraction: float = option(1.0, "Train on only this first share of the training rows.", least=0)
    describe: str | None = option(None, f"What the data is, for the hybrid's LLM, {_DESCRIBED}.", metavar="TEXT")
    set: Converted[str | Sequence[str] | Mapping[str, object] | None, tuple[str, ...]] = option(
        (), f"Sizes and switches of {_TRAINED}, such as layers=2,retrieval=off.", metavar="NAME=VALUE"
    )


@group
class NeuralOptions(TrainingOptions):
    """The options of training a neural tool, or of reusing a trained one."""

    checkpoint: Converted[str | Path | Sequence[str | Path] | None, tuple[str, ...]] = option(
        (), "Folders written by `agentsf train`.", metavar="DIR[,DIR]"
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
        for tool in trained_settings():
            changes_for(tool, self.set)


def changes_for(tool: str, assignments: Sequence[str]) -> dict[str, Any]:
    """What `--set` asks of one tool. `layers=2` is for every tool that has layers, `ictsp.layers=2` for one."""
    known = {owner: {spec.name: spec for spec in fields(kind)} for owner, kind in trained_settings().items()}
    shared: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in str(assignment).partition("="))
        if not equals or not text:
            raise InputError(f"--set takes NAME=VALUE pairs, such as layers=2, not {assignment!r}.")
        prefix, _, name = key.lower().replace("-", "_").rpartition(".")
        if prefix and prefix not in known:
            raise unknown_name("--set tool", prefix, known)
        owners = [prefix] if prefix else list(known)
        names = sorted({name for owner in owners for name in known[owner]})
        if name not in names:
            raise unknown_name("--set name", name, names)
        if tool in owners and name in known[tool]:
            (own if prefix else shared)[name] = checked(f"--set {name}", text, known[tool][name])
    return shared | own
