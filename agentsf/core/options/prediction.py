"""What every method is shown, and how its answer is finished."""

import math
from dataclasses import replace
from typing import Literal

from agentsf.core.errors import InputError
from agentsf.core.options.base import Many, Options, group, option


@group
class WindowOptions(Options):
    """The options that shape what a method is shown."""

    outliers: Literal["auto", "keep"] = option(
        "auto", "auto sets aside typos, lone outliers and an unfinished last row."
    )
    context: int | None = option(None, "Rows shown in a prompt (default 96, or fewer for short data).", least=4)


@group
class PredictionOptions(WindowOptions):
    """The options that shape a window and finish its forecast."""

    level: Many[float] = option((80,), "Widths of the intervals, in percent.", metavar="80,95")
    point: Literal["mean", "median"] = option("mean", "The point forecast. The median suits MAE and MASE.")
    floor: Literal["auto", "none"] = option(
        "auto", "auto keeps a series that was never negative at 0 or above, and a running total from falling."
    )
    ceiling: str | float = option(
        "auto", "The highest forecast. auto stops a percentage at 100.", metavar="auto|none|N"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.level or not all(1 <= level < 100 for level in self.level):
            raise InputError("--level takes percentages from 1 to below 100, such as 80,95.")
        if self.ceiling not in ("auto", "none"):
            try:
                ceiling = float(self.ceiling)
            except (TypeError, ValueError):
                ceiling = math.nan
            if not math.isfinite(ceiling):
                raise InputError(f"--ceiling takes auto, none or a number, not {self.ceiling!r}.")
            object.__setattr__(self, "ceiling", ceiling)

    def without_limits(self) -> "PredictionOptions":
        """For the papers' protocols, which score forecasts as they come."""
        return replace(self, floor="none", ceiling="none")
