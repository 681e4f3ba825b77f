"""What a tool's caller may choose. No argument names code, a server, a key or a cap."""

from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from agentsf.core.method_table import METHODS

MethodName: TypeAlias = Literal[tuple(METHODS)]  # type: ignore[valid-type]
Horizon = Annotated[int, Field(ge=1, description="How many rows ahead, counted from the data's last row.")]


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Look(_Arguments):
    """Describe a data file: its series, dates, interval, latest values and usual week, and any faults in it."""

    file: str = Field(description="The path of a CSV, xlsx or Parquet file.")
    target: str | None = Field(None, description="The column to forecast, if it cannot be told.")
    time: str | None = Field(None, description="The column of dates, if it cannot be told.")
    id: str | None = Field(None, description="The columns that name each series, separated by commas.")


class Note(_Arguments):
    """Something known about certain dates."""

    date: str = Field(description="The first day, as 2025-12-24.")
    note: str = Field(description="What happens. With no effect, it is measured on earlier notes with the same text.")
    effect: str = Field("", description="On each row: +40%, -120, =0 for closed, <=40, >=10, or ignore for past rows.")
    end: str = Field("", description="The last day, or onward. Empty is one day.")
    on: str = Field("", description="Only these days between the two, such as Sun or Mon-Fri.")
    unique_id: str = Field("", description="The series. Empty is all of them.")


class _Run(Look):
    horizon: Horizon
    notes_file: str | None = Field(None, description="The path of the user's table of dated notes.")
    holidays: str | None = Field(None, description="A region such as US or DE-BY, or none. It is guessed otherwise.")


class ForecastArguments(_Run):
    """Forecast every series of a file. The findings give each one's total with its range, and what each note added."""

    horizon: Horizon | str = Field(description="How many rows ahead, or the last date to forecast, as 2025-12-31.")  # type: ignore[assignment]
    method: MethodName = "hybrid"
    explain: bool = Field(
        False,
        description="Split each row into parts that add up to it: trend, season, events and known columns.",
    )
    notes: list[Note] = Field([], max_length=200, description="Further notes, such as for a what-if. Only for hybrid.")
    sum_over: int | Literal["week", "month", "quarter", "year"] | None = Field(
        None, description="Give the total of each block of this many rows, or of each calendar period, with its range."
    )
    totals: str | None = Field(None, description="all adds a series for the total. Column names add their groups too.")
    quantile: list[float] = Field([], max_length=9, description="0.95 adds the amount that suffices 95% of the time.")
    level: float = Field(80, description="The width of the interval, in percent.")
    series: str | None = Field(None, description="Return only this series' rows.")


class Compare(_Run):
    """Score methods on the file's own past, to see which forecasts it best. naive is always among them."""

    methods: list[MethodName] = Field(["seasonal-naive", "hybrid"], min_length=1)
    max_windows: int | None = Field(None, ge=1, le=200, description="The most past origins for each series.")


class Score(_Arguments):
    """Compare a stored forecast with what then happened."""

    run: str = Field(description="The forecast's run, or latest.")
    actuals: str = Field(description="The path of a file that holds the later values.")


class ReadRun(_Arguments):
    """Read a stored run's findings and rows, a page at a time."""

    run: str = Field(description="A run's id, or latest.")
    series: str | None = Field(None, description="Only this series' rows.")
    offset: int = Field(0, ge=0, description="How many rows to skip.")
    findings_offset: int = Field(0, ge=0, description="How many lines of the findings to skip.")
