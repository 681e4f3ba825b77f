"""Words for the calendar that the hybrid used, and for its reviewer's test and edits."""

from collections.abc import Iterator

from agentsf.agents.review.findings import Drop, ProposedEdit, ProposedEdits, ReviewRecord
from agentsf.core.wording import amount, counted, listing, spent
from agentsf.events.calendar.holidays import FEASTS
from agentsf.events.findings import CalendarGuessed
from agentsf.report.findings.words import allowance, interval_of, words

_MOST_EDITS = 10
_DROPS: dict[Drop, str] = {
    "outside": "it names no date of the forecast",
    "stated": "a note states the effect there",
    "overlap": "an earlier edit covers those dates",
    "no size": "it asks for no change",
}


@words.register
def _calendar_guessed(calendar: CalendarGuessed) -> Iterator[str]:
    whose = f" of {listing(calendar.series)}" * bool(calendar.series)
    shown = f"{FEASTS}, but no region's other holidays" if calendar.region == FEASTS else ""
    why = f"The numbers{whose} show {shown or f'holidays like those of {calendar.region}'}"
    if calendar.named_by_llm:
        why = f"The LLM placed the data in {calendar.region}, and the numbers{whose} do not speak against it"
    yield f"{why}, so that calendar was used. --holidays names another, and --holidays none turns it off."


@words.register
def _review(record: ReviewRecord) -> Iterator[str]:
    test, lost = record.test, record.lost_cost_usd
    price = spent(record.cost_usd and record.cost_usd - lost) + allowance(lost)
    if not test:
        why = record.stopped or "Its test needs dates, and four past windows that are each as long as the horizon."
        yield f"The LLM was not tested, so it did not review the forecast. {why}"
        return
    if record.untested:
        yield (
            f"The LLM was not tested, so it did not review the forecast. Its replies on {record.unreadable_in_test:,} "
            f"of {counted(test.origins, 'past window')}, {price}, could not be read. Try another --llm."
        )
        return
    edits, helped = (sum(getattr(cause, name) for cause in record.causes) for name in ("edits", "helped"))
    tested = f"On {counted(test.origins, 'past window')}, {price}, the LLM proposed"
    if edits:
        change = f"They changed the error by {test.change:+z.0%}{interval_of(test.interval)}."
        yield f"{tested} {counted(edits, 'edit')}, of which {helped} helped. {change}"
    else:
        yield f"{tested} no edit." + " With no record to go by, half of a new one is applied." * record.trusted
    if not record.trusted:
        yield "The LLM did not help, so its edits were not used."
    elif edits:
        shares = ", ".join(f"{cause.cause} {cause.weight:.0%}" for cause in record.causes)
        yield f"By that record, the share of an edit that is applied is: {shares}."
        yield "A model may remember the past, so a test on past dates can flatter it."
    if record.trusted and not (record.edited or record.stopped):
        yield "It changed no forecast."
    if record.stopped:
        yield f"It did not review every forecast. {record.stopped}"
    if unreadable := record.unreadable_in_test + record.unreadable_later:
        yield f"Its replies on {counted(unreadable, 'window')} could not be read, and changed nothing."
    if record.unreviewed:
        unreviewed = counted(record.unreviewed, "forecast")
        yield f"It did not review {unreviewed} of series that end early or on dates of their own."


@words.register
def _proposed_edits(found: ProposedEdits) -> Iterator[str]:
    changed = sorted((edit for edit in found.edits if not edit.is_whole), key=lambda edit: bool(edit.applied))
    several = len({edit.series for edit in found.edits}) > 1
    if changed:
        yield f"Of {counted(len(found.edits), 'edit')} that the LLM proposed, {len(changed):,} did not apply in full:"
    for edit in changed[:_MOST_EDITS]:
        sizes = " became ".join(sizes_of(edit)[: 1 + bool(edit.applied)])
        yield f"- {edit.why!r} on {dates_of(edit)}{f' for {edit.series}' * several}: {sizes}. {fate_of(edit)}"
    if len(changed) > _MOST_EDITS:
        yield f"- and {len(changed) - _MOST_EDITS:,} more, listed in the report."


def sizes_of(edit: ProposedEdit) -> list[str]:
    """As it was proposed, and as it was applied."""
    return [f"{size:+z.0%}" if edit.form == "share" else amount(size, "+") for size in (edit.proposed, edit.applied)]


def dates_of(edit: ProposedEdit) -> str:
    return " to ".join(dict.fromkeys(filter(None, [edit.first, edit.last])))


def fate_of(edit: ProposedEdit) -> str:
    lost = " and ".join(_DROPS[drop] for drop in edit.dropped)
    if not edit.rows:
        return f"Dropped, as {lost}."
    if not edit.applied:
        return f"Dropped, as past edits of its cause ({edit.cause}) did not help."
    told = [f"Cut to the share that the record of its cause ({edit.cause}) supports."] * (edit.applied != edit.proposed)
    told += [f"Kept on {counted(edit.rows, 'row')}, and dropped on the rest, as {lost}."] * bool(lost)
    return " ".join(told) or "Applied in full."
