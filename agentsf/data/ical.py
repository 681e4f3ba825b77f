"""Reads an iCalendar file as a table, with a row for each occurrence of each event."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any, cast

import numpy as np
import pyarrow as pa

from agentsf.core.calendar import DAY
from agentsf.core.errors import InputError
from agentsf.data import limits
from agentsf.data.rrule import read_rule
from agentsf.data.table import Column, Table


def read_calendar(data: bytes, name: str, span: tuple[datetime, datetime], zone: tzinfo | None) -> Table:
    """The occurrences within `span`. Times are moved to `zone`, or with none stay as their own clocks show them."""
    import icalendar

    limits.check_limit(data.count(b"BEGIN:VEVENT"), limits.MAX_NOTES, "events", name)
    rows: list[tuple[str, ...]] = []
    try:
        calendars = icalendar.Calendar.from_ical(data, multiple=True)
        if not calendars:
            raise ValueError("it has no END:VCALENDAR")
        for calendar in calendars:
            _check(calendar)
        every_series = [series for calendar in calendars for series in _series(calendar)]
        rules = [rule for series in every_series for rule in getattr(series.recurrence, "rrules", [])[1:]]
        count = 0
        for rule in rules:  # counting them is far quicker than making them
            limits.check_limit(count := count + len(rule.ticks(*span)), limits.MAX_NOTES, "occurrences", name)
        for series in every_series:
            event = None
            for occurrence in series.between(*span):
                if event is None or series.modifications:  # copying the event is most of the work
                    event = occurrence.as_component(keep_recurrence_attributes=False)
                    cancelled, texts = str(event.get("STATUS")).upper() == "CANCELLED", _texts(event)
                rows += [] if cancelled else [(*_ends(occurrence.start, occurrence.end, zone), *texts)]
                limits.check_limit(len(rows), limits.MAX_NOTES, "occurrences", name)
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise InputError(f"Cannot read {name} as a calendar: {str(error)[:200]}. Export it again.") from None
    rows.sort()
    columns = [
        Column.of_text(title, pa.array([row[place] for row in rows], pa.large_string()))
        for place, title in enumerate(("date", "end", "note", "kind"))
    ]
    return Table(name, columns, np.arange(1, len(rows) + 1))


class _Recurrence:
    """One of our rules, in the form in which the library asks for dateutil's."""

    def __init__(self, text: str, start: datetime) -> None:
        rule = read_rule(text.replace(";COUNT=-1", ""))  # some programs write that for "no end"
        self._rule, self._start, self.until = replace(rule, until=None), start, None
        if rule.until is not None:
            clock = UTC if rule.until_is_utc and start.tzinfo else start.tzinfo
            self.until = np.datetime64(rule.until, "us").item().replace(tzinfo=clock)
            self._rule = replace(rule, until=rule.until + DAY)  # the library makes the exact cut

    def ticks(self, first: datetime, last: datetime) -> np.ndarray:
        """With a day to spare at each end, for the ends' clocks may differ from the rule's."""
        return self._rule.occurrences(_tick(self._start), _tick(first) - DAY, _tick(last) + DAY)

    def between(self, first: datetime, last: datetime, inc: bool) -> list[datetime]:
        ticks = self.ticks(first, last)
        if len(ticks) > limits.MAX_NOTES:
            raise ValueError("an event recurs too many times")
        times = (time.replace(tzinfo=self._start.tzinfo) for time in ticks.view("M8[us]").tolist())
        return [time for time in times if first <= time <= last]


def _series(calendar: Any) -> list[Any]:
    """The library sees to exceptions and moved occurrences."""
    from recurring_ical_events import ComponentsWithName, Series, of

    class OurSeries(Series):
        class RecurrenceRules(Series.RecurrenceRules):
            def create_rule_with_start(self, rule_string: str) -> Any:
                try:
                    return _Recurrence(rule_string, cast(datetime, self.start))
                except ValueError as fault:
                    raise ValueError(f"the rule {rule_string[:60]!r} is not valid, since {fault}") from None

    return of(calendar, components=[ComponentsWithName("VEVENT", series=OurSeries)]).series


def _check(calendar: Any) -> None:
    """The library passes over what it cannot read in an event, and follows a time zone's rule however long it takes."""
    for event in calendar.walk("VEVENT"):
        if "DTSTART" not in event or any(part in ("DTSTART", "DTEND", "RRULE") for part, _ in event.errors):
            raise ValueError(f"the dates of the event {str(event.get('SUMMARY', ''))[:60]!r} are missing or malformed")
    for change in (*calendar.walk("STANDARD"), *calendar.walk("DAYLIGHT")):
        for written in change.rrules:
            rule = replace(read_rule(written.to_ical().decode()), count=None, until=None)
            if rule.frequency != "YEARLY" or not 0 < len(rule.occurrences(0, 0, 28 * 365 * DAY)) <= 28:
                raise ValueError("a time zone's clocks do not change by a yearly rule")


def _tick(time: datetime) -> int:
    return int(np.datetime64(time.replace(tzinfo=None), "us").view(np.int64))


def _texts(event: Any) -> tuple[str, str]:
    text = " @ ".join(filter(None, (str(event.get(part, "")).strip() for part in ("SUMMARY", "LOCATION"))))
    return text or "Event", ", ".join(event.categories)


def _ends(start: date, end: date, zone: tzinfo | None) -> tuple[str, str]:
    # The end that a calendar gives is the first moment after the event.
    last = end - (timedelta(seconds=1) if isinstance(end, datetime) else timedelta(days=1))
    return _written(start, zone), _written(last, zone) if last > start else ""


def _written(time: date, zone: tzinfo | None) -> str:
    if not isinstance(time, datetime):
        return time.isoformat()
    return f"{time.astimezone(zone) if zone and time.tzinfo else time:%Y-%m-%d %H:%M:%S}"
