"""Reads an iCalendar file as a table, with a row for each occurrence of each event."""

from datetime import date, datetime, timedelta, tzinfo
from typing import Any

import numpy as np
import pyarrow as pa

from agentsf.core.errors import InputError
from agentsf.data import limits
from agentsf.data.table import Column, Table

_TOO_OFTEN = {"SECONDLY", "MINUTELY"}


def read_calendar(data: bytes, name: str, span: tuple[datetime, datetime], zone: tzinfo | None) -> Table:
    """The occurrences within `span`. Times are moved to `zone`, or with none stay as their own clocks show them."""
    import icalendar
    import recurring_ical_events

    limits.check_limit(data.count(b"BEGIN:VEVENT"), limits.MAX_NOTES, "events", name)
    rows: list[tuple[str, ...]] = []
    try:
        calendars = icalendar.Calendar.from_ical(data, multiple=True)
        if not calendars:
            raise ValueError("it has no END:VCALENDAR")
        for calendar in calendars:
            _check(calendar.walk("VEVENT"))
            for series in recurring_ical_events.of(calendar).series:
                for occurrence in series.between(*span):
                    event = occurrence.as_component(keep_recurrence_attributes=False)
                    rows += [_row(event, zone)] if str(event.get("STATUS")).upper() != "CANCELLED" else []
                    limits.check_limit(len(rows), limits.MAX_NOTES, "occurrences", name)
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        raise InputError(f"Cannot read {name} as a calendar: {str(error)[:200]}. Export it again.") from None
    rows.sort()
    columns = [
        Column.of_text(title, pa.array([row[place] for row in rows], pa.large_string()))
        for place, title in enumerate(("date", "end", "note", "kind"))
    ]
    return Table(name, columns, np.arange(1, len(rows) + 1))


def _check(events: list[Any]) -> None:
    """The library passes over what it cannot read in an event."""
    for event in events:
        title = str(event.get("SUMMARY", ""))[:60]
        if "DTSTART" not in event or any(part in ("DTSTART", "DTEND", "RRULE") for part, _ in event.errors):
            raise ValueError(f"the dates of the event {title!r} are missing or malformed")
        if any(_TOO_OFTEN & set(rule.get("FREQ", ())) for rule in event.rrules):
            raise ValueError(f"the event {title!r} recurs more often than hourly")


def _row(event: Any, zone: tzinfo | None) -> tuple[str, ...]:
    start, end = event.start, event.end
    text = " @ ".join(filter(None, (str(event.get(part, "")).strip() for part in ("SUMMARY", "LOCATION"))))
    # The end that a calendar gives is the first moment after the event.
    last = end - (timedelta(seconds=1) if isinstance(end, datetime) else timedelta(days=1))
    ends = _written(last, zone) if last > start else ""
    return _written(start, zone), ends, text or "Event", ", ".join(event.categories)


def _written(time: date, zone: tzinfo | None) -> str:
    if not isinstance(time, datetime):
        return time.isoformat()
    return f"{time.astimezone(zone) if zone and time.tzinfo else time:%Y-%m-%d %H:%M:%S}"
