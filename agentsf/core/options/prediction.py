"""What every method is shown, and how its answer is finished."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from agentsf.core.errors import InputError
from agentsf.core.options.base import Options, option

if TYPE_CHECKING:
    from agentsf.core.series import Series


@dataclass(frozen=True, kw_only=True)
class PredictionOptions(Options):
    level: tuple[float, ...] = option((80,), "Widths of the intervals, in percent.", metavar="80,95")
    point: Literal["mean", "median"] = option("mean", "The point forecast. The median suits MAE and MASE.")
    floor: Literal["auto", "none"] = option("auto", "auto keeps a series that was never negative at 0 or above.")
    context: int | None = option(None, "Rows shown in a prompt (default 96, or fewer for short data).", least=4)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.level or not all(1 <= level < 100 for level in self.level):
            raise InputError("--level takes percentages from 1 to below 100, such as 80,95.")

    def floors(self, series: "Series") -> bool:
        """Whether its forecasts are kept at 0 or above."""
        return self.floor == "auto" and series.was_never_negative
