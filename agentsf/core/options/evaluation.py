"""What an evaluation scores, and on which windows."""

from collections.abc import Callable
from datetime import date
from typing import Any, Literal

from agentsf.core.errors import InputError
from agentsf.core.options.base import Converted, Many, Options, group, option


@group
class SplitOptions(Options):
    """The options that say where the rows to learn from end."""

    protocol: Literal["short", "long", "latest"] | None = option(
        None, "Where the origins lie (default: the dataset's own, or latest for a file or with --cutoff)."
    )
    cutoff: Converted[str | date | int | None, str | None] = option(
        None,
        "The last date that the first window sees, or a time of day at which every window's history ends.",
    )


@group
class MetricOptions(Options):
    """The option that names the user's own metric."""

    metric: str | Callable[[Any, Any], float] | None = option(
        None,
        "Your own loss, a function of one window's truth and forecast. It is scored, and it judges the lessons.",
        metavar="MODULE:FUNCTION",
    )


@group
class RivalOptions(Options):
    """The option that names the user's own forecast."""

    rival: str | None = option(None, "A column that holds your own forecast, to score beside ours.", metavar="COLUMN")


@group
class EvaluationOptions(RivalOptions, MetricOptions, SplitOptions):
    """The options of scoring: which windows, horizons and seeds."""

    horizons: Many[int] = option((), "Steps ahead to score (default: the protocol's).", least=1, metavar="1,2,4")
    max_windows: int | None = option(None, "Most origins for each series.", least=1)
    step: int | None = option(None, "Rows between origins (default: the protocol's).", least=1)
    scale: Literal["train", "context", "none"] | None = option(
        None, "The deviation that errors are divided by (default: train, or none under latest)."
    )
    per_horizon: bool = option(False, "Ask for each horizon separately, not once for the longest.")
    predictions: bool = option(False, "Keep every prediction under the long protocol too.")
    seeds: Many[int] = option((), "Repeat each method with these seeds.", least=0, metavar="0,1,2")
    quote: bool = option(False, "Show the papers' own figures as well, marked as quoted.")
    dry_run: bool = option(False, "Show the LLM calls, tokens and cost that the run needs, and one prompt.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cutoff is not None:  # from Python it may be a date or a step number
            object.__setattr__(self, "cutoff", str(self.cutoff))
        if self.cutoff and self.protocol in ("short", "long"):
            raise InputError(f"--cutoff does not apply to the {self.protocol} protocol. Leave one of them out.")
