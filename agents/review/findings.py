"""How the reviewer did on past windows, and what it has done since."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from agentsf.core.findings import Finding

Untested = Literal["stopped", "history", "unreadable"]
Drop = Literal["outside", "stated", "overlap", "no size"]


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
    lost_cost_usd: float = 0.0  # the part of it that is allowed for replies that never came
    unreadable_in_test: int = 0  # windows, each of which had a second try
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
            lost_cost_usd=self.lost_cost_usd + other.lost_cost_usd,
            unreadable_later=self.unreadable_later + other.unreadable_later,
            unreviewed=self.unreviewed + other.unreviewed,
            edited=self.edited + other.edited,
        )

    @property
    def untested(self) -> Untested | None:
        """Why its edits of past windows say nothing of it, if they do not."""
        if not self.test:
            return "stopped" if self.stopped else "history"
        return None if is_readable(self.unreadable_in_test, self.test.origins) else "unreadable"

    @property
    def llm_changed_numbers(self) -> bool:
        return self.edited > 0


@dataclass(frozen=True, kw_only=True)
class ProposedEdit:
    """One edit of a forecast as the reviewer wrote it, and what became of it. A share of 0.4 is +40%."""

    series: str  # or the total that was reviewed for its series
    start: str  # of that forecast
    why: str
    cause: str
    first: str
    last: str
    proposed: float
    applied: float
    rows: int  # that were left to it
    dropped: Sequence[Drop]  # why it lost the others
    form: Literal["share", "amount"] = "share"

    @property
    def is_whole(self) -> bool:
        return not self.dropped and self.applied == self.proposed


@dataclass(frozen=True)
class ProposedEdits(Finding):
    """Every edit that the reviewer proposed for a forecast, as opposed to a past window of its test."""

    kind = "proposed_edits"
    edits: Sequence[ProposedEdit]

    def merged(self, other: Self) -> Self:
        """Workers that share a total each review it."""
        reviewed = {(edit.series, edit.start) for edit in self.edits}
        new = (edit for edit in other.edits if (edit.series, edit.start) not in reviewed)
        return self.of([*self.edits, *new])

    @classmethod
    def of(cls, edits: Sequence[ProposedEdit]) -> Self:
        return cls(sorted(edits, key=lambda edit: (edit.start, edit.series)))

    @property
    def is_empty(self) -> bool:
        return not self.edits


def is_readable(unreadable: int, windows: int) -> bool:
    """Whether enough of a test's replies could be read for it to count."""
    return unreadable < windows / 2
