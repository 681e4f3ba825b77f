"""Words for what each edit did to the forecast and why, or how to make it count."""

from collections.abc import Iterator

from agentsf.core.edits import Effect
from agentsf.core.wording import amount, counted, listing
from agentsf.events.findings import EditEffect, EditEffects, NotesRead
from agentsf.report.findings.words import words

_MOST_LINES = 40
_USERS, _BY_LLM = ("note", "free text"), ("free text", "review")


@words.register
def _notes_read(read: NotesRead) -> Iterator[str]:
    result = "so its readings count" if read.passed else "so it read none of yours"
    yield f"The LLM read {read.right} of {read.asked} test notes rightly, {result}."
    if read.cancelled:
        yield f"Withdrawn by a later note: {listing(map(repr, dict.fromkeys(read.cancelled)))}."


@words.register
def _edits(found: EditEffects) -> Iterator[str]:
    own = [edit for edit in found.edits if edit.source in _USERS or edit.change]
    # What an LLM read or proposed is never left out, since the user has seen it nowhere else.
    shown = [edit for place, edit in enumerate(own) if place < _MOST_LINES or edit.source in _BY_LLM]
    yield from (_line(edit, found.series) for edit in shown)
    if rest := [repr(edit.note) for edit in own[_MOST_LINES:] if edit.source not in _BY_LLM]:
        yield f"Further edits: {listing(dict.fromkeys(rest), 20)}."
    counting = {edit.note for edit in own}
    if idle := [
        edit.note for edit in found.edits if edit.source in ("holiday", "column") and edit.note not in counting
    ]:
        yield f"No clear effect in the past, so none was added for: {listing(dict.fromkeys(idle), 20)}."


def _line(edit: EditEffect, series: int) -> str:
    where = "" if len(edit.by_series) == series else f" for {listing(edit.by_series, 3)}"
    line = f"{edit.note!r} {_when(edit)}{where}: {_sizes(edit) or 'no change'}, {_why(edit)}."
    if edit.dates and any(edit.by_series.values()) and not any(e and e.like for e in edit.by_series.values()):
        line += f" It changes the total by {amount(edit.change, '+')}."
    if edit.basis == "stated" and edit.past_rows:
        rows = counted(edit.past_rows, "past row")
        line += (
            f" The forecast is made from a history in which {rows} changed by {amount(edit.past_change, '+')} in all."
        )
    if edit.alike:
        past = "; ".join(f"{event.note[:80]!r} on {event.date} ({event.share:+z.0%})" for event in edit.alike)
        line += f" Most like it{f', for {edit.alike[0].series}' * (len(edit.by_series) > 1)}: {past}."
    return line


def _when(edit: EditEffect) -> str:
    if edit.source in _USERS and (edit.on or edit.end == "onward" or edit.past_rows or edit.length % 1):
        end = " onward" if edit.end == "onward" else "" if edit.end == edit.date else f" to {edit.end}"
        return f"{f'on {edit.on} ' * bool(edit.on)}{'from' if end else 'on'} {edit.date}{end}"
    dates = edit.dates or [edit.date]
    return f"on {len(dates)} rows from {dates[0]} to {dates[-1]}" if len(dates) > 1 else f"on {dates[0]}"


def _why(edit: EditEffect) -> str:
    past = counted(edit.precedents, "past date")
    match edit.basis:
        case "stated":
            return "as the LLM read it" if edit.source == "free text" else "as stated"
        case "precedent" if edit.kinds:
            kinds = listing(repr(kind[:80]) for kind in edit.kinds)
            return f"learned from {counted(edit.precedents, 'past event')} of its kind ({kinds})"
        case "precedent":
            return f"learned from {past}" + f", shared across {edit.shared_by} series" * bool(edit.shared_by)
        case "borrowed":
            others = counted(edit.precedents, "date")
            return f"borrowed from {others} of other holidays, as the data has none of its own, so its range is wider"
        case "review":
            return f"by the LLM's review ({edit.cause})"
        case "unclear":
            return f"as its {past} showed no clear effect"
    how = "state its effect (+40%, -120, =0) or give past dates with the same text"
    return f"as it has no precedent.{f' Did you mean {edit.near!r}?' * bool(edit.near)} To make it count, {how}"


def _sizes(edit: EditEffect) -> str:
    """From the smallest to the largest, for each form of effect."""
    effects = sorted(set(filter(None, edit.by_series.values())), key=lambda effect: (effect.form, effect.size))
    if edit.basis == "stated":
        return _plainly(effects[0], edit.length)
    if edit.source == "calendar" and edit.end == "onward":
        return f"up to {max(abs(effect.size) for effect in effects):.1%} more or less"
    spans = []
    for form in dict.fromkeys(effect.form for effect in effects):
        sizes = [_rounded(effect) for effect in effects if effect.form == form]
        spans.append(" to ".join(dict.fromkeys((sizes[0], sizes[-1]))))
    return " or ".join(spans)


def _plainly(effect: Effect, length: float) -> str:
    if effect.final is not None:
        return f"moving steadily from {effect}"
    days = " over its days" * (length < 1)
    size, part = f"{effect.size:,.10g}{days}", ", and its share of a row that it partly covers" * bool(length % 1)
    return {
        "share": f"{effect}{days}",
        "amount": f"{effect}{days or ' on each row' + part}",
        "value": f"exactly {size}",
        "floor": f"at least {size}",
        "ceiling": f"at most {size}",
        "ignore": "ignored",
        "like": f"follows {effect.like}" + f" at {size} times its level" * bool(effect.size),
    }.get(effect.form, str(effect))


def _rounded(effect: Effect) -> str:
    return str(Effect(effect.form, round(effect.size, 2) if effect.form == "share" else float(f"{effect.size:.3g}")))
