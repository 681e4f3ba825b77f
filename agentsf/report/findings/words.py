"""The function that each kind of finding registers its wording with."""

from collections.abc import Iterator
from functools import singledispatch

from agentsf.core.findings import Finding
from agentsf.core.wording import dollars


@singledispatch
def words(finding: Finding) -> Iterator[str]:
    """The lines that tell a person of a finding. One that is only for the record has none."""
    raise TypeError(f"{type(finding).__name__} has no wording. Register one with `words`, or give a Remark.")


def allowance(lost_usd: float) -> str:
    """To follow what the replies cost. Nobody knows whether a lost one was billed."""
    return f", plus at most {dollars(lost_usd)} for replies that never came" if lost_usd else ""
