"""Recurrences in notes files and calendars, sound and unsound."""

import random
from contextlib import suppress

import pandas as pd
import pytest

from agentsf.core.errors import InputError
from tests.support.tables import counting, read, saved

DAYS = counting(pd.date_range("2024-01-01", periods=60))
HOURS = counting(pd.date_range("2024-01-01", periods=72, freq="h"))
SIXTY = ",".join(map(str, range(60)))
ZONE = """BEGIN:VTIMEZONE
TZID:{name}
BEGIN:STANDARD
DTSTART:16011028T030000
RRULE:{rule}
TZOFFSETFROM:+0200
TZOFFSETTO:+0100
END:STANDARD
END:VTIMEZONE
"""


def note(start, on):
    return f'date,on,note\n{start},"{on}",Shut\n'


def calendar(*events, zone=""):
    body = "".join(f"BEGIN:VEVENT\nUID:1\nSUMMARY:Shut\n{event}\nEND:VEVENT\n" for event in events)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{zone}{body}END:VCALENDAR\n"


def rows(folder, text, frame=DAYS):
    (series,) = read(frame, horizon=1, notes=saved(folder, text, "notes.txt")).series
    return sorted(row for event in series.events for row in event.rows)


@pytest.mark.parametrize(
    ("start", "on", "frame", "expected"),
    [
        ("2024-02-01", "FREQ=MONTHLY;BYDAY=SU,1SA", DAYS, [33, 34, 41, 48, 55]),
        ("0001-01-01", "FREQ=MONTHLY;BYMONTHDAY=2", DAYS, [1, 32]),
        ("2024-01-01", "FREQ=YEARLY;BYEASTER=-47", DAYS, [43]),
        ("2024-01-01", "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;BYDAY=MO", DAYS, []),
        ("2024-01-01 09:00", "FREQ=HOURLY;INTERVAL=2;BYHOUR=9", HOURS, [9, 33, 57]),
        ("2024-01-01", "FREQ=HOURLY;INTERVAL=2;BYHOUR=10;UNTIL=20240102", HOURS, [10, 34]),
    ],
)
def test_a_sound_rule_gives_its_rows(tmp_path, start, on, frame, expected):
    assert rows(tmp_path, note(start, on), frame) == expected


@pytest.mark.parametrize(
    ("on", "fault"),
    [
        ("FREQ=MONTHLY;BYMONTHDAY=0", "BYMONTHDAY takes"),
        ("FREQ=MONTHLY;BYDAY=60MO", "BYDAY takes"),
        ("FREQ=MONTHLY;BYDAY=6MO", "never occurs"),
        ("FREQ=WEEKLY;BYDAY=1MO", "needs FREQ=MONTHLY"),
        ("FREQ=YEARLY;BYEASTER=400", "BYEASTER takes"),
        ("FREQ=HOURLY;INTERVAL=2;BYHOUR=10", "never occurs"),
        ("FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30", "never occurs"),
        (f"FREQ=HOURLY;BYMINUTE={SIXTY};BYSECOND={SIXTY}", "too many times"),
    ],
)
def test_an_unsound_rule_is_refused_with_its_fault(tmp_path, on, fault):
    with pytest.raises(InputError, match=f"row 2: .*{fault}"):
        rows(tmp_path, note("2024-01-01 09:00", on), HOURS)


def test_a_rule_with_too_long_a_past_is_refused(tmp_path):
    with pytest.raises(InputError, match="too many times from 0001-01-01"):
        rows(tmp_path, note("0001-01-01", "FREQ=HOURLY"), HOURS)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (["DTSTART;VALUE=DATE:20240203\nRRULE:FREQ=MONTHLY;BYDAY=SU,1SA"], [33, 34, 41, 48, 55]),
        (["DTSTART;VALUE=DATE:20240103\nRRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30"], [2]),
        (["DTSTART;VALUE=DATE:00010102\nRRULE:FREQ=MONTHLY"], [1, 32]),
        (["DTSTART;VALUE=DATE:20240101\nRRULE:FREQ=DAILY;UNTIL=20240104\nEXDATE;VALUE=DATE:20240102"], [0, 2, 3]),
        (["DTSTART;TZID=Asia/Tokyo:20240101T080000\nRRULE:FREQ=DAILY;UNTIL=20240102T230000Z"], [0, 1, 2]),
        (["DTSTART;TZID=America/Denver:20240101T200000\nRRULE:FREQ=DAILY;UNTIL=20240103T025959Z"], [0]),
        (
            [
                "DTSTART:20240101T100000\nRRULE:FREQ=WEEKLY;COUNT=3",
                "RECURRENCE-ID:20240108T100000\nDTSTART:20240110T100000",
            ],
            [0, 9, 14],
        ),
    ],
)
def test_a_calendars_rules_follow_the_same_standard(tmp_path, events, expected):
    assert rows(tmp_path, calendar(*events)) == expected


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ("FREQ=SECONDLY", "FREQ must"),
        ("FREQ=DAILY;INTERVAL=0", "INTERVAL takes"),
        ("FREQ=MONTHLY;BYMONTHDAY=0", "BYMONTHDAY takes"),
        (f"FREQ=HOURLY;BYMINUTE={SIXTY};BYSECOND={SIXTY}", "too many times"),
        (f"FREQ=HOURLY;BYMINUTE={SIXTY};BYSECOND=0,30", "100,000 occurrences"),
    ],
)
def test_a_calendars_unsound_rule_is_refused(tmp_path, rule, fault):
    with pytest.raises(InputError, match=fault):
        rows(tmp_path, calendar(f"DTSTART:20240101T000000\nRRULE:{rule}"))


def test_a_calendars_own_time_zone_must_change_yearly(tmp_path):
    def zoned(name, rule):
        return calendar(f"DTSTART;TZID={name}:20240105T100000", zone=ZONE.format(name=name, rule=rule))

    assert rows(tmp_path, zoned("Ours", "FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10")) == [4]
    for name, rule in (("Busy", "FREQ=HOURLY"), ("Never", "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30")):
        with pytest.raises(InputError, match="time zone"):
            rows(tmp_path, zoned(name, rule))


def random_rule(rng):
    numbers = ["0", "1", "2", "-1", "9", "30", "53", "60", "400", "9" * 9, "9" * 30, "", "x", "2,30", SIXTY]
    values = {
        **dict.fromkeys(["INTERVAL", "COUNT", "BYMONTH", "BYMONTHDAY", "BYYEARDAY", "BYWEEKNO"], numbers),
        **dict.fromkeys(["BYSETPOS", "BYEASTER", "BYHOUR", "BYMINUTE", "BYSECOND"], numbers),
        **dict.fromkeys(["BYDAY", "WKST"], ("MO", "SU,1SA", "60MO", "-5FR", "0MO", "XX")),
        "UNTIL": ["20240201", "00010101", "99991231T235959Z", "2024", "20240230"],
    }
    parts = [f"{name}={rng.choice(values[name])}" for name in rng.sample(list(values), rng.randrange(4))]
    return ";".join([f"FREQ={rng.choice(['SECONDLY', 'HOURLY', 'DAILY', 'WEEKLY', 'MONTHLY', 'YEARLY'])}", *parts])


def random_notes(rng):
    def day():
        return rng.choice(["0001-01-01", "1600-02-29", "9999-12-31", "2024-02-30", *["2024-01-02", "2024-01-31"] * 4])

    if rng.random() < 0.5:
        start = day().replace("-", "") + rng.choice(["", "T090000", "T235959Z"])
        more = ["", f"DTEND:{day().replace('-', '')}", "DURATION:P999999D", "EXDATE:20240103", "RDATE:00010101"]
        text = calendar(
            f"DTSTART{rng.choice(['', ';TZID=Asia/Tokyo'])}:{start}\nRRULE:{random_rule(rng)}\n{rng.choice(more)}"
        )
    else:
        cells = [
            day() + rng.choice(["", "", " 09:00", "T24:00+14:00"]),
            rng.choice(["", "", "onward", day()]),
            rng.choice(["", "Sun", "22:00-02:00", "Mon-", random_rule(rng), random_rule(rng)]),
            rng.choice(["", "", "+10%", "=0", "+1e999", "x2 to x3", "like y"]),
            rng.choice(["", "", day()]),
        ]
        text = "date,end,on,effect,known,note\n" + "".join(f'"{cell}",' for cell in cells) + "Shut\n"
    for _ in range(rng.choice([0, 0, 1, 3])):
        at = rng.randrange(len(text))
        text = (
            text[:at] + rng.choice(["", "\n", ",", ";", '"', ":", "9", "\0", "\u0663"]) + text[at + rng.randrange(3) :]
        )
    return text


def test_any_notes_file_gives_notes_or_a_clear_error(tmp_path):
    rng, results = random.Random(0), 0
    frames = [DAYS, HOURS, counting(pd.date_range("2024-01-01", periods=72, freq="h", tz="Europe/Paris"))]
    for _ in range(400):
        with suppress(InputError):
            results += bool(rows(tmp_path, random_notes(rng), rng.choice(frames)))
    assert results > 20
