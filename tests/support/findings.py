"""Readers of findings."""

from agentsf.report.findings import described, lines_of
from agentsf.report.results import plain


def said(findings):
    return "\n".join(lines_of(findings))


def one_of(findings, kind):
    """The data of the only finding of a kind, from dataclasses or from a result's list."""
    data = findings if all(isinstance(finding, dict) for finding in findings) else plain(described(findings))
    [found] = [finding for finding in data if finding["kind"] == kind]
    return found
