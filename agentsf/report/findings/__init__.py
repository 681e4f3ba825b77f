"""Findings in words. The terminal, `attrs["messages"]`, the report and the viewer all show these sentences."""

from collections.abc import Iterable
from typing import Any

from agentsf.core.findings import Finding
from agentsf.report.findings import (  # noqa: F401 - they register with `words`
    edits,
    forecasts,
    learning,
    listings,
    looking_back,
    parts,
    review,
    scores,
    totals,
    versus,
    watching,
)
from agentsf.report.findings.words import words


def lines_of(findings: Iterable[Finding]) -> list[str]:
    return [line for finding in findings if not finding.is_empty for line in words(finding)]


def message_of(finding: Finding) -> str:
    return "\n".join(words(finding))


def described(findings: Iterable[Finding], **about: Any) -> list[dict[str, Any]]:
    """Each finding's kind, message and fields, with what it is `about`."""
    return [
        {"kind": finding.kind, "message": message_of(finding), **about, **finding.data()}
        for finding in findings
        if not finding.is_empty
    ]
