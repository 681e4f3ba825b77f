import random
from datetime import datetime, timedelta
from itertools import takewhile

import numpy as np
import pytest
from dateutil.rrule import rrulestr

from agentsf.core.calendar import DAY
from agentsf.data.rrule import WEEKDAYS, read_rule


def tick(time):
    return int(np.datetime64(time, "us").view(np.int64))


def occurrences(text, start, years=12, since=None):
    ticks = read_rule(text).occurrences(tick(start), tick(since or start), tick(start) + years * 365 * DAY)
    return ticks.view("M8[us]").tolist()


# RFC 5545, section 3.8.5.3. Each rule begins at 09:00 on its first date. "..." marks one that goes on.
EXAMPLES = {
    "DAILY;COUNT=10": "1997-09-02 03 04 05 06 07 08 09 10 11",
    "DAILY;INTERVAL=2": "1997-09-02 04 06 08 ...",
    "DAILY;INTERVAL=10;COUNT=5": "1997-09-02 12 22 10-02 12",
    "WEEKLY;COUNT=10": "1997-09-02 09 16 23 30 10-07 14 21 28 11-04",
    "WEEKLY;INTERVAL=2;WKST=SU": "1997-09-02 16 30 10-14 28 11-11 25 12-09 23 1998-01-06 20 ...",
    "WEEKLY;UNTIL=19971007T000000Z;WKST=SU;BYDAY=TU,TH": "1997-09-02 04 09 11 16 18 23 25 30 10-02",
    "WEEKLY;INTERVAL=2;UNTIL=19971224T000000Z;WKST=SU;BYDAY=MO,WE,FR": (
        "1997-09-01 03 05 15 17 19 29 10-01 03 13 15 17 27 29 31 11-10 12 14 24 26 28 12-08 10 12 22"
    ),
    "WEEKLY;INTERVAL=2;COUNT=8;WKST=SU;BYDAY=TU,TH": "1997-09-02 04 16 18 30 10-02 14 16",
    "MONTHLY;COUNT=10;BYDAY=1FR": "1997-09-05 10-03 11-07 12-05 1998-01-02 02-06 03-06 04-03 05-01 06-05",
    "MONTHLY;INTERVAL=2;COUNT=10;BYDAY=1SU,-1SU": "1997-09-07 28 11-02 30 1998-01-04 25 03-01 29 05-03 31",
    "MONTHLY;COUNT=6;BYDAY=-2MO": "1997-09-22 10-20 11-17 12-22 1998-01-19 02-16",
    "MONTHLY;BYMONTHDAY=-3": "1997-09-28 10-29 11-28 12-29 1998-01-29 02-26 ...",
    "MONTHLY;COUNT=10;BYMONTHDAY=1,-1": "1997-09-30 10-01 31 11-01 30 12-01 31 1998-01-01 31 02-01",
    "MONTHLY;INTERVAL=18;COUNT=10;BYMONTHDAY=10,11,12,13,14,15": "1997-09-10 11 12 13 14 15 1999-03-10 11 12 13",
    "MONTHLY;INTERVAL=2;BYDAY=TU": "1997-09-02 09 16 23 30 11-04 11 18 25 1998-01-06 ...",
    "YEARLY;COUNT=4;BYMONTH=6,7": "1997-06-10 07-10 1998-06-10 07-10",
    "YEARLY;INTERVAL=2;BYMONTH=1,2,3": "1997-03-10 1999-01-10 02-10 03-10 2001-01-10 ...",
    "YEARLY;INTERVAL=3;BYYEARDAY=1,100,200": "1997-01-01 04-10 07-19 2000-01-01 04-09 07-18 2003-01-01 ...",
    "YEARLY;BYDAY=20MO": "1997-05-19 1998-05-18 1999-05-17 ...",
    "YEARLY;BYWEEKNO=20;BYDAY=MO": "1997-05-12 1998-05-11 1999-05-17 ...",
    "YEARLY;BYMONTH=3;BYDAY=TH": "1997-03-13 20 27 1998-03-05 12 19 26 1999-03-04 ...",
    "MONTHLY;BYDAY=FR;BYMONTHDAY=13": "1998-02-13 03-13 11-13 1999-08-13 2000-10-13 ...",
    "MONTHLY;BYDAY=SA;BYMONTHDAY=7,8,9,10,11,12,13": "1997-09-13 10-11 11-08 12-13 1998-01-10 02-07 ...",
    "YEARLY;INTERVAL=4;BYMONTH=11;BYDAY=TU;BYMONTHDAY=2,3,4,5,6,7,8": "1996-11-05 2000-11-07 2004-11-02 ...",
    "MONTHLY;COUNT=3;BYDAY=TU,WE,TH;BYSETPOS=3": "1997-09-04 10-07 11-06",
    "MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-2": "1997-09-29 10-30 11-27 12-30 1998-01-29 02-26 03-30 ...",
    "WEEKLY;INTERVAL=2;COUNT=4;BYDAY=TU,SU;WKST=MO": "1997-08-05 10 19 24",
    "WEEKLY;INTERVAL=2;COUNT=4;BYDAY=TU,SU;WKST=SU": "1997-08-05 17 19 31",
    "MONTHLY;BYMONTHDAY=15,30;COUNT=5": "2007-01-15 30 02-15 03-15 30",
}


@pytest.mark.parametrize(("rule", "listed"), EXAMPLES.items())
def test_the_examples_of_rfc_5545(rule, listed):
    dates, day = [], ""
    for part in listed.removesuffix("...").split():
        day = day[: 10 - len(part)] + part
        dates.append(datetime.fromisoformat(f"{day} 09:00"))
    assert occurrences(f"FREQ={rule}", dates[0])[: len(dates) if listed.endswith("...") else None] == dates


def test_its_examples_within_a_day():
    start = datetime(1997, 9, 2, 9)
    assert [time.hour for time in occurrences("FREQ=HOURLY;INTERVAL=3;UNTIL=19970902T170000Z", start)] == [9, 12, 15]
    found = occurrences("FREQ=DAILY;BYHOUR=9,10,11,12,13,14,15,16;BYMINUTE=0,20,40", start, 1)
    assert found[:25] == [*(start + timedelta(minutes=20 * step) for step in range(24)), start + timedelta(days=1)]


def test_plain_and_numbered_weekdays_add_up():
    assert [time.day for time in occurrences("FREQ=MONTHLY;BYDAY=SU,1SA", datetime(2024, 1, 1))[:6]] == [
        *(6, 7, 14, 21, 28),
        3,
    ]


def test_random_rules_agree_with_dateutil_from_any_date_on():
    rng, compared = random.Random(0), 0
    while compared < 200:
        frequency = rng.choice(["HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY"])
        long = frequency in ("MONTHLY", "YEARLY")
        choices = {
            "INTERVAL": [[2], [3], [5]],
            "COUNT": [[7], [40]],
            "WKST": [["SU"], ["WE"]],
            "BYMONTH": [[1], [2, 12]],
            "BYMONTHDAY": [[1, 29], [-1, 15]],
            "BYDAY": [rng.sample(WEEKDAYS, 3), *[["2TU", "-1FR"], ["5SU"]] * long],
            "BYHOUR": [[9, 11, 15]],
            **({"BYSETPOS": [[1], [-1, 2]]} if long else {}),
            **(
                {"BYWEEKNO": [[1, 20], [-1]], "BYYEARDAY": [[60, -1]], "BYEASTER": [[-2, 1]]}
                if frequency == "YEARLY"
                else {}
            ),
        }
        parts = [f"{name}={','.join(map(str, rng.choice(choices[name])))}" for name in rng.sample(list(choices), 2)]
        rule, start = ";".join([f"FREQ={frequency}", *parts]), datetime(2019, 1, 1, 9) + timedelta(rng.randrange(900))
        if not (found := occurrences(rule, start, 2)):
            continue  # dateutil might search for seconds
        stop, since = start + timedelta(2 * 365), start + timedelta(200)
        assert found == list(takewhile(stop.__gt__, rrulestr(rule, dtstart=start))), (rule, start)
        assert occurrences(rule, start, 2, since) == [time for time in found if time >= since], (rule, start)
        compared += 1
