"""Says what each note did to the forecast and why, or how to make it count."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from agentsf.combine.events import Change
from agentsf.combine.kinds import Kind
from agentsf.combine.precedent import Learned
from agentsf.core.events import Effect
from agentsf.core.method import Findings
from agentsf.core.series import Window
from agentsf.core.wording import counted, listing
from agentsf.data.iso import iso_times

_MOST_LINES = 40
_STATE_IT = "To make it count, state its effect (+40%, -120, =0) or give past dates with the same text"


@dataclass(frozen=True)
class Outcome:
    text: str
    source: str  # note, holiday, column or free text
    basis: str  # stated, precedent, reading, likeness, unclear, unexplained or undated
    effect: Effect | None = None
    steps: tuple[int, ...] = ()  # of the forecast
    past_dates: int = 0
    shared_by: int = 0
    like: tuple[str, ...] = ()
    window: Window | None = None


def outcomes_of(
    window: Window,
    kinds: Sequence[Kind],
    learned: Mapping[str, Learned],
    changes: Mapping[str, Sequence[Change]],
    likened: Mapping[str, Sequence[str]],
) -> list[Outcome]:
    def steps(rows: np.ndarray) -> tuple[int, ...]:
        return tuple((rows[rows >= window.origin] - window.origin).tolist())

    found = []
    for kind in kinds:
        past = learned.get(kind.key)
        dates = max(past.dates, past.shared.dates if past.shared and not past.dates else 0) if past else 0
        shared_by = past.shared.series if past and past.shared else 0
        left = set(steps(kind.rows))
        for change in changes[kind.key]:
            like = tuple(likened.get(kind.key, ())) if change.basis == "reading" else ()
            effect = (
                past.effect if past and change.basis == "precedent" else Effect(change.form, float(change.sizes[0]))
            )
            basis: str = "likeness" if like else change.basis
            found.append(
                Outcome(kind.text, kind.source, basis, effect, steps(change.rows), dates, shared_by, like, window)
            )
            left -= set(found[-1].steps)
        if left or not changes[kind.key]:
            basis = "unclear" if past else "unexplained"
            found.append(Outcome(kind.text, kind.source, basis, None, tuple(sorted(left)), dates, window=window))
    free = [event for event in window.events if event.source == "free text"]
    if not any(kind.source == "free text" for kind in kinds):
        found += [Outcome(event.text, "free text", "undated") for event in free]
    return found


def summary(outcomes: Mapping[str, Sequence[Outcome]], has_llm: bool, verdict: str) -> Findings:
    """A line for each kind of event and basis, those in the forecast first. `verdict` is on the LLM's check."""
    groups: dict[tuple[str, str, str], list[tuple[str, Outcome]]] = defaultdict(list)
    for id, some in outcomes.items():
        for one in some:
            groups[one.text, one.basis, str(one.effect) if one.basis == "stated" else ""].append((id, one))
    if any(one.source == "free text" and one.basis != "undated" for some in outcomes.values() for one in some):
        groups = {key: group for key, group in groups.items() if key[1] != "undated"}  # it named other series
    entries = [_entry(group, len(outcomes), has_llm) for group in groups.values()]
    if not entries:
        return Findings()
    entries.sort(key=lambda entry: (not entry["dates"] and entry["basis"] != "undated", entry["effect"] is None))
    quiet = [one for one in entries if one["source"] != "note" and not one["dates"] and one["basis"] != "undated"]
    shown = [entry for entry in entries if entry not in quiet or entry["effect"]]
    lines = [entry["line"] for entry in shown[:_MOST_LINES]]
    if rest := [repr(entry["note"]) for entry in shown[_MOST_LINES:]]:
        lines.append(f"Further events: {listing(rest, len(rest))}.")
    if idle := [entry["note"] for entry in quiet if not entry["effect"]]:
        lines.append(f"No clear effect, and not in the forecast: {listing(dict.fromkeys(idle), 20)}.")
    return Findings([*([verdict] if verdict else []), *lines], {"events": entries})


def _entry(group: Sequence[tuple[str, Outcome]], series_count: int, has_llm: bool) -> dict[str, Any]:
    ids, one = (
        list(dict.fromkeys(id for id, _ in group)),
        max((one for _, one in group), key=lambda one: len(one.steps)),
    )
    effects = sorted(
        {other.effect for _, other in group if other.effect}, key=lambda effect: (effect.form, effect.size)
    )
    effect = None
    for form in dict.fromkeys(each.form for each in effects):
        sizes = [_rounded(each, one.basis) for each in effects if each.form == form]
        span = " to ".join(dict.fromkeys((sizes[0], sizes[-1])))
        effect = f"{effect} or {span}" if effect else span
    steps = sorted({step for _, other in group if other.window is one.window for step in other.steps})
    dates = iso_times(one.window.future_times[steps]) if one.window and steps else []
    past = counted(max(other.past_dates for _, other in group), "past date")
    shared = f", shared across {one.shared_by} series" if one.shared_by else ""
    how_to = _STATE_IT + ("" if has_llm else ", or name an --llm to read it")
    why = {
        "stated": "as stated",
        "precedent": f"learned from {past}{shared}",
        "likeness": f"measured on {listing(map(repr, one.like))}, which the LLM took to mean the same",
        "reading": "the LLM's reading, with no track record; the intervals include the forecast without it",
        "unclear": f"as its {past} showed no clear effect",
        "unexplained": "as it has no precedent" + (f". {how_to}" if one.source != "holiday" and dates else ""),
        "undated": "as no dates in the forecast were read from it. Put it in a --notes file with its dates and effect"
        + ("" if has_llm else ", or name an --llm to read it"),
    }[one.basis]
    when = (
        f"on {dates[0]}"
        if len(dates) == 1
        else f"on {len(dates)} rows from {dates[0]} to {dates[-1]}"
        if dates
        else "in the past"
    )
    where = "" if len(ids) == series_count else f" for {listing(ids, 3)}"
    line = f"{one.text!r}{'' if one.basis == 'undated' else ' ' + when}{where}: {effect or 'no change'}, {why}."
    effects_by_id = {id: asdict(other.effect) for id, other in group if other.effect}
    return {
        "note": one.text,
        "source": one.source,
        "basis": one.basis,
        "effect": effect,
        "dates": dates,
        "by_series": effects_by_id,
        "line": line,
    }


def _rounded(effect: Effect, basis: str) -> str:
    if basis == "stated":
        return str(effect)
    return str(Effect(effect.form, round(effect.size, 2) if effect.form == "share" else float(f"{effect.size:.3g}")))
