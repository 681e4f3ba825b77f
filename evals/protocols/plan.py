"""What every protocol provides, and the jobs that it scores."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import pandas as pd

from agentsf.core.errors import InputError
from agentsf.core.findings import Finding
from agentsf.core.method import CONTEXT, Forecast, History, Method, UsageEstimate
from agentsf.core.options.settings import Settings
from agentsf.core.own_metric import OwnMetric
from agentsf.core.series import Panel, Window
from agentsf.engine.entries import Entry
from agentsf.graphs.resources import Resources
from agentsf.llm.usage import Usage


@dataclass(frozen=True, eq=False, kw_only=True)
class Plan(ABC):
    """A protocol, applied to one dataset. A subclass holds the protocol's rules, and an instance its windows."""

    protocol: ClassVar[str]
    keeps_sentinels: ClassVar[bool] = False  # whether a benchmark's -9999 counts as a value
    fits_each_horizon: ClassVar[bool] = False  # or one forecast at the longest serves them all
    windows_hold_all_series: ClassVar[bool] = False  # so that an origin counts as one window
    follows_a_paper: ClassVar[bool] = True  # which scores forecasts as they come, by MSE and MAE

    panel: Panel
    horizons: tuple[int, ...]
    scale: str
    step: int
    context: int = CONTEXT

    @classmethod
    @abstractmethod
    def of(cls, panel: Panel, horizons: tuple[int, ...], settings: Settings) -> Plan:
        """Place the origins."""

    @classmethod
    def default_horizons(cls, dataset: str | None) -> tuple[int, ...]:
        """`dataset` is the name of one of ours, or None for the user's own data."""
        return (1, 2, 4, 8, 16, 32)

    @classmethod
    @abstractmethod
    def history(cls, panel: Panel, horizon: int, settings: Settings, *, dataset: str | None, joint: bool) -> History:
        """What a command that scores nothing may learn from. `joint` is for a method that reads every channel."""

    @abstractmethod
    def estimate_usage(self, job: Job, method: Method, shared: Resources) -> UsageEstimate:
        """What `score` would ask of an LLM."""

    @abstractmethod
    def score(self, job: Job, method: Method, shared: Resources, outcome: JobOutcome) -> None:
        """Fit, forecast and score. It fills in `outcome`, which so keeps what was finished if a cap is met."""

    @abstractmethod
    def predictions(self, outcomes: Mapping[str, JobOutcome]) -> pd.DataFrame:
        """`unique_id`, `ds`, `cutoff` and `y`, then a column for each outcome, in the data's units."""

    @property
    def mixes_units(self) -> bool:
        """Whether large series would drown small ones, unless errors are divided by the seasonal error."""
        return False

    def check_totals(self, totals: Sequence[str]) -> None:
        """Stop unless it can score these groups."""
        raise InputError(f"--totals does not apply to the {self.protocol} protocol. Use --protocol latest.")

    def latest_windows(self) -> list[Window]:
        """The last scored window of each series that is screened."""
        return []

    def overlap(self, horizons: Sequence[int]) -> int:
        """How many origins the longest of these horizons spans."""
        return math.ceil(max(horizons) / self.step)


@dataclass(frozen=True, eq=False)
class Job:
    """One method on one dataset: the unit that runs, fails or moves to a worker alone."""

    plan: Plan
    entry: Entry
    horizons: tuple[int, ...]  # all scored from one forecast at the longest

    @property
    def metric(self) -> OwnMetric | None:
        return OwnMetric.given(self.entry.settings.evaluation.metric)


@dataclass(eq=False)
class JobOutcome:
    """What a job produced and used, or why it failed."""

    losses: pd.DataFrame = field(default_factory=pd.DataFrame)  # `metrics.window_losses`, by horizon and window
    forecasts: list[Forecast] = field(default_factory=list)  # of the first windows of the plan
    levels: Sequence[float] = ()  # of the intervals that go with them
    predictions: pd.DataFrame | None = None  # the long protocol's, which keeps no Forecast
    findings: list[Finding] = field(default_factory=list)  # merged over the fits
    llm_value: Finding | None = None  # of a method that can also run without its LLM
    rows_seen: int | None = None
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0
    error: str = ""
    capped: bool = False
