"""How the reviewer did on past windows, and what it has done since."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from agentsf.core.findings import Finding


@dataclass(frozen=True)
class CauseRecord:
    """The past edits of one cause, and the share of a new one that is applied."""

    cause: str
    edits: int
    helped: int
    weight: float


@dataclass(frozen=True)
class ReviewTest:
    """Past windows' absolute errors with every edit as it was proposed, and with none."""

    origins: int
    change: float  # -0.2 is a fifth lower
    interval: Sequence[float] | None  # 95%
    blend_errors: Sequence[float]  # oldest first
    llm_errors: Sequence[float]


@dataclass(frozen=True, kw_only=True)
class ReviewRecord(Finding):
    """With no `test`, the reviewer was not tested, and so was not used."""

    kind = "review"
    test: ReviewTest | None = None
    causes: Sequence[CauseRecord] = ()
    trusted: bool = False
    stopped: str = ""  # why it was cut short, if it was
    cost_usd: float | None = 0.0
    unreadable_in_test: int = 0
    unreadable_later: int = 0
    unreviewed: int = 0  # forecasts that start before the test ended, or that were too many
    edited: int = 0  # forecasts that it changed

    def merged(self, other: Self) -> Self | None:
        if (self.test, self.causes) != (other.test, other.causes):
            return None
        cost = None if self.cost_usd is None or other.cost_usd is None else self.cost_usd + other.cost_usd
        return replace(
            self,
            stopped=self.stopped or other.stopped,
            cost_usd=cost,
            unreadable_later=self.unreadable_later + other.unreadable_later,
            unreviewed=self.unreviewed + other.unreviewed,
            edited=self.edited + other.edited,
        )

    @property
    def llm_changed_numbers(self) -> bool:
        return self.edited > 0
