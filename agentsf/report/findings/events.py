"""Words for what each note did to the forecast and why, or how to make it count."""

from collections.abc import Iterator

from agentsf.core.events import Effect
from agentsf.core.wording import counted, listing
from agentsf.graphs.event_findings import EventEffect, EventEffects, ReadingCheck
from agentsf.report.findings.words import words

_MOST_LINES = 40
_STATE_IT = "To make it count, state its effect (+40%, -120, =0) or give past dates with the same text"


@words.register
def _reading_check(check: ReadingCheck) -> Iterator[str]:
    passed = (check.right or 0) >= check.needed
    result = "so its readings count" if passed else f"under the {check.needed} needed, so it read none of yours"
    yield f"The LLM read {check.right} of {check.notes} test notes rightly, {result}."


@words.register
def _events(found: EventEffects) -> Iterator[str]:
    shown: list[EventEffect] = []
    idle: list[EventEffect] = []
    for event in found.events:
        matters = event.source == "note" or event.dates or event.basis == "undated" or event.by_series
        (shown if matters else idle).append(event)
    yield from (_line(event, len(found.outcomes), found.has_llm) for event in shown[:_MOST_LINES])
    if rest := [repr(event.note) for event in shown[_MOST_LINES:]]:
        yield f"Further events: {listing(rest, len(rest))}."
    if idle:
        yield f"No clear effect, and not in the forecast: {listing(dict.fromkeys(event.note for event in idle), 20)}."


def _line(event: EventEffect, series_count: int, has_llm: bool) -> str:
    dates, past = event.dates, counted(event.past_dates, "past date")
    shared = f", shared across {event.shared_by} series" if event.shared_by else ""
    or_llm = "" if has_llm else ", or name an --llm to read it"
    why = {
        "stated": "as stated",
        "precedent": f"learned from {past}{shared}",
        "likeness": f"measured on {listing(map(repr, event.like))}, which the LLM took to mean the same",
        "reading": "the LLM's reading, with no track record; the intervals include the forecast without it",
        "unclear": f"as its {past} showed no clear effect",
        "unexplained": "as it has no precedent"
        + (f". {_STATE_IT}{or_llm}" if event.source != "holiday" and dates else ""),
        "undated": "as no dates in the forecast were read from it. Put it in a --notes file with its dates and effect"
        + or_llm,
    }[event.basis]
    if len(dates) > 1:
        when = f" on {len(dates)} rows from {dates[0]} to {dates[-1]}"
    else:
        when = f" on {dates[0]}" if dates else "" if event.basis == "undated" else " in the past"
    where = "" if len(event.series) == series_count else f" for {listing(event.series, 3)}"
    return f"{event.note!r}{when}{where}: {_sizes(event) or 'no change'}, {why}."


def _sizes(event: EventEffect) -> str:
    """From the smallest to the largest, for each form of effect."""
    effects = sorted(set(event.by_series.values()), key=lambda effect: (effect.form, effect.size))
    spans = []
    for form in dict.fromkeys(effect.form for effect in effects):
        sizes = [_rounded(effect, event.basis) for effect in effects if effect.form == form]
        spans.append(" to ".join(dict.fromkeys((sizes[0], sizes[-1]))))
    return " or ".join(spans)


def _rounded(effect: Effect, basis: str) -> str:
    if basis == "stated":
        return str(effect)
    return str(Effect(effect.form, round(effect.size, 2) if effect.form == "share" else float(f"{effect.size:.3g}")))
