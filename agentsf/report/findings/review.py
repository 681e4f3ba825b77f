"""Words for the calendar that the hybrid used, and for the test of its reviewer."""

from collections.abc import Iterator

from agentsf.agents.review.findings import ReviewRecord
from agentsf.core.wording import counted, listing, spent
from agentsf.events.calendar.holidays import FEASTS
from agentsf.events.findings import CalendarGuessed
from agentsf.report.findings.words import words


@words.register
def _calendar_guessed(calendar: CalendarGuessed) -> Iterator[str]:
    whose = f" of {listing(calendar.series)}" * bool(calendar.series)
    shown = f"{FEASTS}, but no region's other holidays" if calendar.region == FEASTS else ""
    yield (
        f"The numbers{whose} show {shown or f'holidays like those of {calendar.region}'}, so that calendar was used. "
        "--holidays names another, and --holidays none turns it off."
    )


@words.register
def _review(record: ReviewRecord) -> Iterator[str]:
    test, price = record.test, spent(record.cost_usd)
    if not test:
        why = record.stopped or "Its test needs dates, and four past windows that are each as long as the horizon."
        yield f"The LLM was not tested, so it did not review the forecast. {why}"
        return
    edits, helped = (sum(getattr(cause, name) for cause in record.causes) for name in ("edits", "helped"))
    tested = f"On {counted(test.origins, 'past window')}, {price}, the LLM proposed"
    if edits:
        interval = f" (95% interval {test.interval[0]:+z.0%} to {test.interval[1]:+z.0%})" if test.interval else ""
        change = f"They changed the error by {test.change:+z.0%}{interval}."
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
        yield f"{unreadable:,} of its replies could not be read, and changed nothing."
    if record.unreviewed:
        unreviewed = counted(record.unreviewed, "forecast")
        yield f"It did not review {unreviewed} of series that end early or on dates of their own."
