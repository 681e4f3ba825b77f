"""What looking back at a stored forecast shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from agentsf.core.findings import Finding


@dataclass(frozen=True, kw_only=True)
class Scores:
    """The errors of some rows, in the data's units. Bias is the forecast less the actual."""

    rows: int
    mae: float
    bias: float
    coverage: float
    seasonal_naive_mae: float
    forecast: float  # their total
    actual: float
    wape: float  # the absolute errors' sum over the absolute actuals' sum


@dataclass(frozen=True, kw_only=True)
class ForecastScore(Scores, Finding):
    """How a stored forecast's series did. Its groups are not among them."""

    kind = "score"
    forecast_run: str
    level: float  # of the interval, in percent
    series: int


@dataclass(frozen=True, kw_only=True)
class TotalScore(Scores):
    """How the totals of one level did: those of each step, or of each block."""

    level: str
    blocks: bool


@dataclass(frozen=True)
class TotalScores(Finding):
    """The scores of what --totals and --sum-over added."""

    kind = "total_scores"
    scores: Sequence[TotalScore]

    @property
    def is_empty(self) -> bool:
        return not self.scores


@dataclass(frozen=True)
class EditScore:
    """The total absolute error on the rows that an edit changed, with it and without it."""

    note: str
    source: str
    rows: int
    change: float
    error: float
    error_without: float


@dataclass(frozen=True)
class EditScores(Finding):
    """What each edit did to the error, most harmful first, and what all of an LLM's did together."""

    kind = "edit_scores"
    edits: Sequence[EditScore]
    llm: EditScore | None

    @property
    def is_empty(self) -> bool:
        return not self.edits


@dataclass(frozen=True, kw_only=True)
class Unscored(Finding):
    """Where the forecast and the actuals do not meet."""

    kind = "unscored"
    rows: int  # of the forecast, with no actual
    series: Sequence[str]  # with no row in the actuals
    unknown_series: Sequence[str]  # in the actuals alone
    zeros: int  # rows with no actual, taken as 0 as in the forecast's own file

    @property
    def is_empty(self) -> bool:
        return not (self.rows or self.unknown_series or self.zeros)


@dataclass(frozen=True)
class Revision:
    """A past value that the actuals give differently."""

    series: str
    date: str
    was: float
    now: float


@dataclass(frozen=True)
class Revisions(Finding):
    """The revised past values, with the largest as examples."""

    kind = "revisions"
    rows: int
    largest: Sequence[Revision]

    @property
    def is_empty(self) -> bool:
        return not self.rows


@dataclass(frozen=True)
class SeriesChange:
    """A total over the dates that two forecasts share. Its causes add up to the change, or are None if not known."""

    series: str
    before: float
    now: float
    data: float | None
    notes: float | None
    settings: float | None


@dataclass(frozen=True, kw_only=True)
class Changes(Finding):
    """What changed since an earlier forecast, for all shared series and for each, largest first."""

    kind = "changes"
    previous: str
    dates: int
    total: SeriesChange
    series: Sequence[SeriesChange]
    changed: Sequence[Literal["data", "notes", "settings"]]
    options: Sequence[str]  # the settings that differ
    unsplit: str  # why the causes are not known, if they are not
    added: Sequence[str]
    dropped: Sequence[str]
