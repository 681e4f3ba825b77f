"""What a run found out, as data. `agentsf.report.findings` puts each kind into words."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Literal, Self, TypeVar


@dataclass(frozen=True)
class Finding:
    """One fact about a run. A subclass sets `kind`, and its fields are what `--json` and `run.json` show."""

    kind: ClassVar[str]

    def merged(self, other: Self) -> Self | None:
        """This and the finding of a later batch, fit or worker as one, or None if they stay apart."""
        return self if self == other else None

    def data(self) -> dict[str, Any]:
        return {spec.name: getattr(self, spec.name) for spec in fields(self)}

    @property
    def is_empty(self) -> bool:
        """An empty finding is never shown. It holds a place in a merge, so that any split gives one order."""
        return False

    @property
    def llm_changed_numbers(self) -> bool:
        return False


F = TypeVar("F", bound=Finding)


def merge(findings: Iterable[Finding]) -> list[Finding]:
    """In the order of their first appearance."""
    kept: list[Finding] = []
    for finding in findings:
        for place, earlier in enumerate(kept):
            if type(earlier) is not type(finding):
                continue
            both = earlier if finding.is_empty else finding if earlier.is_empty else earlier.merged(finding)
            if both is not None:
                kept[place] = both
                break
        else:
            kept.append(finding)
    return kept


def of_type(findings: Iterable[Finding], wanted: type[F]) -> list[F]:
    return [finding for finding in findings if isinstance(finding, wanted)]


def traced(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    """For a span's outputs."""
    return [{"kind": finding.kind, **finding.data()} for finding in findings if not finding.is_empty]


@dataclass(frozen=True)
class Remark(Finding):
    """Something that a user's own method has to say, in its own words."""

    kind = "remark"
    text: str
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Repairs(Finding):
    """What the reader changed or noticed in the input."""

    kind = "repairs"
    repairs: Sequence[str]

    @property
    def is_empty(self) -> bool:
        return not self.repairs


@dataclass(frozen=True)
class Backtest(Finding):
    """The method's scaled error on past windows, beside seasonal naive's."""

    kind = "backtest"
    windows: int
    error: float
    seasonal_naive_error: float
    coverage: float  # of the 80% interval


@dataclass(frozen=True)
class NoBacktest(Finding):
    """Why the method could not be tested on past windows."""

    kind = "no_backtest"
    too_little: Literal["history", "change"]


@dataclass(frozen=True)
class Weights(Finding):
    """The weight of each tool in the blend."""

    kind = "weights"
    by_forecast: Sequence[Mapping[str, float]]

    @property
    def average(self) -> dict[str, float]:
        """Heaviest first."""
        tools = dict.fromkeys(tool for weights in self.by_forecast for tool in weights)
        sums = {tool: math.fsum(weights.get(tool, 0) for weights in self.by_forecast) for tool in tools}
        return {tool: sums[tool] / len(self.by_forecast) for tool in sorted(sums, key=lambda tool: -sums[tool])}

    def merged(self, other: Self) -> Self:
        return replace(self, by_forecast=[*self.by_forecast, *other.by_forecast])

    def data(self) -> dict[str, Any]:
        return {"weights": self.average, "forecasts": len(self.by_forecast)}

    @property
    def is_empty(self) -> bool:
        return not self.by_forecast


@dataclass(frozen=True)
class ToolChoice(Finding):
    """The tools that the LLM added under --tools auto."""

    kind = "tool_choice"
    tools: Sequence[str]
    failure: Literal["too little history", "budget"] | None
    error: str
    weighed: bool  # whether any of them has a share in a forecast

    def merged(self, other: Self) -> Self | None:
        same = replace(other, weighed=self.weighed) == self
        return replace(self, weighed=self.weighed or other.weighed) if same else None

    @property
    def llm_changed_numbers(self) -> bool:
        return self.weighed


@dataclass(frozen=True)
class DroppedTools(Finding):
    """The tools that could not be trained, and those that failed on some series."""

    kind = "dropped_tools"
    unfit: Mapping[str, str]  # by tool, why
    failures: Sequence[tuple[str, str, str]]  # the tool, why, and the series

    @property
    def series_by_fault(self) -> dict[tuple[str, str], list[str]]:
        grouped: dict[tuple[str, str], list[str]] = {}
        for tool, why, series in dict.fromkeys(self.failures):
            grouped.setdefault((tool, why), []).append(series)
        return dict(sorted(grouped.items()))

    def merged(self, other: Self) -> Self:
        return replace(self, unfit={**self.unfit, **other.unfit}, failures=[*self.failures, *other.failures])

    def data(self) -> dict[str, Any]:
        dropped = [{"tool": tool, "why": why, "series": ids} for (tool, why), ids in self.series_by_fault.items()]
        return {"unfit": self.unfit, "dropped": dropped}

    @property
    def is_empty(self) -> bool:
        return not (self.unfit or self.failures)


@dataclass(frozen=True)
class Columns(Finding):
    """Which of the other columns any forecast read."""

    kind = "columns"
    used: Mapping[str, bool]
    reads: Literal["known", "all", ""] = ""  # the columns that the method takes if they vary, where that is its rule
    known_did_harm: bool = False  # no forecast read those known in advance, as they raised the backtest's error

    def merged(self, other: Self) -> Self:
        used = {name: self.used.get(name, False) or other.used.get(name, False) for name in {**self.used, **other.used}}
        return replace(self, used=used, known_did_harm=self.known_did_harm and other.known_did_harm)

    @property
    def is_empty(self) -> bool:
        return not self.used


@dataclass(frozen=True)
class ModelUsed(Finding):
    """A network that ran, where, and in which precision. Each of these changes the numbers."""

    kind = "model"
    model: str
    device: str
    precision: str


@dataclass(frozen=True, kw_only=True)
class LessonSearch(Finding):
    """The searches for a better prompt. `lessons`, `stop`, `rounds` and `tried` are those of the last."""

    kind = "lesson_search"
    refine: str
    start: Sequence[str]
    lessons: Sequence[str]
    searches: int = 0
    changed: int = 0  # searches that ended with another prompt than they began with
    prompts: int = 0  # that the last one tried
    edited: bool = False  # by a person, in review
    in_use: bool = True  # False if the gate refused the LLM that they were for
    stop: str | None = None
    rounds: Sequence[Mapping[str, Any]] = ()
    tried: Sequence[Mapping[str, Any]] = ()  # every lesson, kept or not, with what it did to the error
    rules: int = 0  # how many of `lessons` code applies
    metric: str | None = None  # the name of the user's own, if the errors are in it

    def merged(self, other: Self) -> Self | None:
        if not self.refine == other.refine == "rolling":
            return super().merged(other)
        last = other if other.searches else self
        return replace(last, searches=self.searches + other.searches, changed=self.changed + other.changed)


@dataclass(frozen=True)
class InstructionSearch(Finding):
    """FLAIRR-TS's search for instructions. `stop` is None if there was too little history for one."""

    kind = "instruction_search"
    lessons: Sequence[str]
    stop: str | None
    rounds: Sequence[Mapping[str, Any]]
    most_rounds: int


@dataclass(frozen=True)
class HeldOutTest(Finding):
    """A learned prompt's error on windows that neither taught nor chose it. With no windows, it was not measured."""

    kind = "held_out"
    prompt_changed: bool
    windows: int = 0
    starting_error: float | None = None
    error: float | None = None
    change_interval: tuple[float, float] | None = None  # 95%, as a share of the starting error


@dataclass(frozen=True)
class RuleTrials(Finding):
    """The rules that were proposed for the hybrid, by name, and the past windows that they were tested on."""

    kind = "rules"
    windows: int
    kept: list[str]
    rejected: list[str]


@dataclass(frozen=True, kw_only=True)
class Training(Finding):
    """How a neural tool was trained, and which of its weights forecasts use."""

    kind = "training"
    trained_on: str
    steps: int
    step_limit: int
    seconds: float = field(compare=False)
    device: str
    precision: str
    stopped_by: str
    phase: str
    best_step: Mapping[str, int]  # by phase
    validation_mse: Mapping[str, float]
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class MedianRows(Finding):
    """The forecast's rows are medians, while totals and edits' changes are of means."""

    kind = "median_rows"


@dataclass(frozen=True)
class LimitApplied(Finding):
    """The series whose past showed a limit that their forecast keeps to."""

    kind = "limit"
    limit: Literal["never negative", "running total", "percentage"]
    series: Sequence[str]


@dataclass(frozen=True)
class SlightOutliers(Finding):
    """Old values that were set aside, though the forecast is about the same with them."""

    kind = "slight_outliers"
    values: Sequence[str]  # each with its series and date


@dataclass(frozen=True)
class Fallback(Finding):
    """The series that got a simpler forecast, for one reason."""

    kind = "fallback"
    why: str
    series: Sequence[str]
