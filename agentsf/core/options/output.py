"""What a forecast gives: its rows, its columns, and what stands beside its table."""

from pathlib import Path

from agentsf.core.errors import InputError
from agentsf.core.options.base import Many, Options, group, option

PERIODS = ("week", "month", "quarter", "year")


@group
class GroupOptions(Options):
    """The option that `forecast` and `evaluate` share."""

    totals: Many[str] = option(
        (), "Add the total of all series, and of each group that these columns make.", metavar="A,B|all"
    )


@group
class OutputOptions(GroupOptions):
    """The options that only `forecast` has."""

    sum_over: str | int | None = option(
        None, "Give the total of each block of rows, in place of each row.", metavar="N|" + "|".join(PERIODS)
    )
    quantile: Many[float] = option((), "Add a column for each of these quantiles.", metavar="0.95")
    explain: bool = option(False, "Add columns that split each forecast into trend, season, events and known columns.")
    name: str | None = option(None, "Name this forecast, so that score takes all of that name together.")
    previous: str | None = option(None, "Say what changed since this stored forecast, and why.", metavar="RUN")
    save_notes: str | Path | None = option(
        None, "Write every note, with what the LLM read or edited, as a file for --notes.", metavar="FILE"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(0 < quantile < 1 for quantile in self.quantile):
            raise InputError("--quantile takes shares above 0 and below 1, such as 0.95.")
        if self.sum_over is not None:
            text = str(self.sum_over).strip().lower()
            if text not in PERIODS and not (text.isdecimal() and int(text)):
                raise InputError(f"--sum-over takes a number of rows or {', '.join(PERIODS)}, not {self.sum_over!r}.")
            object.__setattr__(self, "sum_over", text if text in PERIODS else int(text))
