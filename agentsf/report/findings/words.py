"""The function that each kind of finding registers its wording with."""

from collections.abc import Iterator, Sequence
from functools import singledispatch

from agentsf.core.findings import Finding
from agentsf.core.wording import dollars


@singledispatch
def words(finding: Finding) -> Iterator[str]:
    """The lines that tell a person of a finding. One that is only for the record has none."""
    raise TypeError(f"{type(finding).__name__} has no wording. Register one with `words`, or give a Remark.")


def interval_of(change: Sequence[float] | None, gain: str = "", harm: str = "") -> str:
    """To follow a change in error. An interval that holds 0 never goes without saying so."""
    if not change:
        return ""
    low, high = change
    reading = gain if high < 0 else harm if low > 0 else ", which may be chance and decides nothing"
    return f" (95% interval {low:+z.0%} to {high:+z.0%}){reading}"


def allowance(lost_usd: float) -> str:
    """To follow what the replies cost. Nobody knows whether a lost one was billed."""
    return f", plus at most {dollars(lost_usd)} for replies that never came" if lost_usd else ""
