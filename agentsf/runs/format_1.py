"""Reads the `run.json` of format 1, which kept each fit's findings as sentences and one dict of details."""

from collections.abc import Iterator
from typing import Any


def upgraded(facts: dict[str, Any]) -> dict[str, Any]:
    """Its sentences stay as they were written, and the details that a page draws become findings of their own."""
    findings = [finding for fit in facts.get("findings", []) for finding in _findings(**fit)]
    findings += [{"kind": "remark", "message": remark} for remark in facts.get("remarks", [])]
    return {name: value for name, value in facts.items() if name != "remarks"} | {"findings": findings}


def _findings(lines: list[str], details: dict[str, Any], **about: Any) -> Iterator[dict[str, Any]]:
    rest, drawn = dict(details), {"message": "", **about}
    totals, gate = rest.pop("totals", None), rest.pop("gate", None)
    search: dict[str, Any] = {name: rest.pop(name) for name in ("lessons", "stop", "rounds") if name in rest}
    yield {"kind": "remark", "message": "\n".join(lines), **about, "details": rest}
    if gate:
        ruling = {name: value for name, value in gate.items() if name not in ("cost_usd", "fallbacks")}
        yield {"kind": "gate", **drawn, "ruling": ruling, "cost_usd": gate["cost_usd"], "unreadable": gate["fallbacks"]}
    if search:
        yield {"kind": "lesson_search", **drawn, **search}
    if totals:
        yield {"kind": "totals", **drawn, "totals": totals}
