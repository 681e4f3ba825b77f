import json
import re
import shlex
from collections import defaultdict
from datetime import date

import holidays
import pandas as pd
import pytest
from typer.testing import CliRunner

from agentsf.cli.main import app
from agentsf.core.edits import Effect
from agentsf.core.errors import InputError
from tests.support.stored_runs import latest_run
from tests.support.tables import counting, read, said, saved

DAYS = pd.date_range("2024-01-01", periods=60)
SHOP = pd.concat([counting(DAYS, item="Tea"), counting(DAYS[10:], item="cake")])


def events(folder, text, frame=SHOP, **options):
    panel = read(frame, horizon=14, notes=saved(folder, text, "notes.csv"), **options)
    return {one.id: list(one.events) for one in panel.series}


def test_a_note_falls_on_each_series_own_rows(tmp_path):
    found = events(tmp_path, "Date,End,Note,unique_id\n2024-01-10,2024-01-12,Sale,\n2024-03-02,,Tasting,tea\n")
    assert [(one.text, one.rows) for one in found["Tea"]] == [("Sale", range(9, 12)), ("Tasting", range(61, 62))]
    assert [(one.text, one.rows) for one in found["cake"]] == [("Sale", range(2))]


def test_a_note_may_name_one_of_several_id_columns(tmp_path):
    frame = pd.concat([SHOP.assign(store=1), SHOP.assign(store=2)])
    found = events(tmp_path, "date,note,store\n2024-02-01,Flood,2\n", frame)
    assert [id for id, some in found.items() if some] == ["Tea/2", "cake/2"]


def test_a_backtest_sees_a_note_only_once_it_was_known(tmp_path):
    text = "date,note,known\n2024-01-21,Storm,\n2024-01-31,Sale,2024-01-10\n"
    text += "2024-03-05,Fair,\n2024-02-02,Audit,2025-01-01\n"
    series = read(counting(DAYS), horizon=14, notes=saved(tmp_path, text)).series[0]
    seen = {origin: [one.text for one in series.window(origin, 14).events] for origin in (9, 10, 20, 21, 59, 60)}
    assert seen == {
        9: [],
        10: ["Sale"],
        20: ["Sale"],
        21: ["Storm", "Sale"],
        59: ["Storm", "Sale"],
        60: ["Storm", "Sale", "Fair", "Audit"],
    }
    planned = events(tmp_path, text, counting(DAYS), notes_planned=True)["y"]
    assert [one.known_from for one in planned] == [0, 10, 0, 60]


@pytest.mark.parametrize(
    ("frequency", "note", "rows", "ends"),
    [
        ("h", "2024-01-02,", range(24, 48), (1, 1)),
        ("h", "2024-01-02 09:00,2024-01-02 11:00", range(33, 36), (1, 1)),
        ("D", "2024-02,", range(31, 60), (1, 1)),
        ("B", "2024-01-05,2024-01-08", range(4, 6), (1, 1)),
        ("W-MON", "2024-01-10,", range(1, 2), (1 / 7, 1 / 7)),
        ("W-SAT", "2024-01-10,", range(1, 2), (1 / 7, 1 / 7)),
        ("W-SAT", "2024-01-13,", range(1, 2), (1, 1)),
        ("MS", "2024-12-24,2024-12-26", range(11, 12), (3 / 31, 3 / 31)),
        ("ME", "2024-12-24,2025-01-31", range(11, 13), (8 / 31, 1)),
        ("MS", "2024-12-01,", range(11, 12), (1, 1)),
        ("QE", "2024-04-01,2024-06-30", range(1, 2), (1, 1)),
    ],
)
def test_a_note_covers_the_rows_whose_periods_it_touches(tmp_path, frequency, note, rows, ends):
    frame = counting(pd.date_range("2024-01-01", periods=80, freq=frequency))
    (event,) = events(tmp_path, f"date,end,note\n{note},Shut\n", frame)["y"]
    covers = event.covers or (1,)
    assert (event.rows, (covers[0], covers[-1])) == (rows, pytest.approx(ends))


def test_a_days_note_follows_the_local_clock_and_steps_take_numbers(tmp_path):
    frame = counting(pd.date_range("2024-03-30", periods=90, freq="h", tz="Europe/Paris"))
    assert events(tmp_path, "date,note\n2024-03-31,Shut\n", frame)["y"][0].rows == range(24, 47)
    steps = pd.DataFrame({"t": range(5, 30), "y": 1})
    assert events(tmp_path, "date,end,note\n7,8,Shut\n", steps)["y"][0].rows == range(2, 4)


def test_notes_follow_the_datas_order_of_day_and_month(tmp_path):
    text = "date,note\n01/02/2024,Sale\n"
    assert events(tmp_path, text, counting(DAYS.strftime("%d/%m/%Y")))["y"][0].rows == range(31, 32)
    assert events(tmp_path, text, counting(DAYS.strftime("%m/%d/%Y")))["y"][0].rows == range(1, 2)
    with pytest.raises(InputError, match=r"notes\.csv, row 2: .*--date-order"):
        events(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "effect"),
    [
        ("+40%", Effect("share", 0.4)),
        ("40 %", Effect("share", 0.4)),
        ("-12,5%", Effect("share", -0.125)),
        ("-120", Effect("amount", -120)),
        ("+1,200", Effect("amount", 1200)),
        ("=0", Effect("value", 0)),
        ("'=0", Effect("value", 0)),
        ("<= 40", Effect("ceiling", 40)),
        ("\u226510", Effect("floor", 10)),
        ("+0% to +30%", Effect("share", 0, 0.3)),
        ("=10 to =20", Effect("value", 10, 20)),
        ("Ignore", Effect("ignore")),
        ("", None),
    ],
)
def test_a_stated_effect(tmp_path, text, effect):
    assert events(tmp_path, f"date;note;effect\n2024-02-01;Sale, big;{text}\n")["Tea"][0].effect == effect


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("someday,,Sale,,,", "cannot read 'someday' in 'date'"),
        ("2024-02-30,,Sale,,,", "cannot read '2024-02-30'"),
        (",,Sale,,,", "'date' is empty"),
        ("2024-02-01,,,,,", "'note' is empty"),
        ("2024-02-01,later,Sale,,,", "cannot read 'later' in 'end'"),
        ("2024-02-01,2024-01-01,Sale,,,", "the note ends before"),
        ("2024-02-01,,Sale,,,ages ago", "cannot read 'ages ago' in 'known'"),
        ("2024-02-01,,Sale,scones,,", "there is no series 'scones'"),
        ("2024-02-01,,New,scones,like cakes,", "there is no series 'cakes'. Did you mean 'cake'"),
        ("2024-02-01,,New,,like cake,", "like needs two series"),
        ("2024-02-01,onward,Growth,,+0% to +5%,", "a ramp needs an end"),
        *(
            (f"2024-02-01,,Sale,,{bad},", "cannot read the effect")
            for bad in ("lots", "40", "-150%", "=5%", "=1+1", "+1e999", "<=5%", "+1% to +2", "like cake x-1", "like")
        ),
    ],
)
@pytest.mark.parametrize("before", [0, 1])
def test_a_bad_note_names_its_row(tmp_path, row, fault, before):
    text = "date,end,note,unique_id,effect,known\n" + "2024-01-20,,Fair,,,\n" * before + row
    with pytest.raises(InputError, match=f"notes.csv, row {2 + before}: {fault}"):
        events(tmp_path, text)


def test_a_share_that_a_spreadsheet_turned_into_a_number_is_refused():
    with pytest.raises(InputError, match="apostrophe"):
        read(SHOP, notes=pd.DataFrame({"date": DAYS[20:21], "note": "Rain", "effect": -0.3}))


def test_notes_outside_the_dates_are_reported(tmp_path):
    panel = read(SHOP, notes=saved(tmp_path, "date,note\n2019-01-01,Old\n2024-02-01,Sale\n2031-01-01,Far\n", "n.csv"))
    assert (
        "2 notes left out, as outside the data and this forecast: 'Old' (n.csv, row 2), 'Far' (n.csv, row 4)"
        in said(panel)
    )
    assert events(tmp_path, "date,note\n") == {"Tea": [], "cake": []}


def test_holidays_are_always_known_and_reach_the_forecast():
    series = read(counting(DAYS), horizon=100, holidays="us").series[0]
    assert [(one.text, one.rows[0]) for one in series.window(1, 1).events][::3] == [
        ("New Year's Day", 0),
        ("Memorial Day", 147),
    ]
    assert "Epiphany" in [one.text for one in read(counting(DAYS), holidays="DE-BY").series[0].events]
    for place in ("Narnia", "DE-XX"):
        with pytest.raises(InputError, match="--holidays"):
            read(counting(DAYS), holidays=place)


@pytest.mark.parametrize("country", ["US", "GB", "CN", "KR", "TH", "RU"])
def test_a_moved_day_off_is_one_kind_with_its_precedents(country):
    events = read(counting(pd.date_range("2015-01-01", "2024-12-31")), holidays=country).series[0].events
    listed = holidays.country_holidays(country, years=range(2015, 2025), language="en_US")
    moved = [day for day, name in listed.items() if re.search("observed|substituted|lieu|Alternative|estimated", name)]
    years = defaultdict(set)
    for event in events:
        years[event.edit.kind].add(event.rows[0] // 366)
    rows = {(day - date(2015, 1, 1)).days for day in moved}
    assert rows <= {event.rows[0] for event in events}
    assert all(len(years[event.edit.kind]) > 1 for event in events if event.rows[0] in rows)
    assert not [kind for kind in years if re.search(r"observed|lieu|alternative|estimated|\d/", kind)]


def test_every_note_in_words_counts_and_keeps_its_commas(tmp_path):
    texts = ["Closed on 1, 2 and 3 May", "A fair, on 9 May"]
    path = saved(tmp_path, counting(DAYS).to_csv(index=False))
    words = ["forecast", str(path), "--horizon", "2", "--method", "naive", "--note", texts[0], "--note", texts[1]]
    assert CliRunner().invoke(app, words).exit_code == 0
    facts = json.loads((latest_run().folder / "run.json").read_text())
    assert facts["options"]["note"] == texts
    assert shlex.split(facts["repeat"])[-4:] == words[-4:]


HOURS = counting(pd.date_range("2024-01-01", periods=24 * 7, freq="h"))


@pytest.mark.parametrize(
    ("frame", "cells", "rows"),
    [
        (counting(DAYS), "2024-02-20,onward,Sun", [55, 62, 69]),
        (counting(DAYS), "2024-02-20,,sundays", [55, 62, 69]),
        (counting(DAYS), '2024-01-01,2024-01-08,"Sat,Sun"', [5, 6]),
        (counting(DAYS), "2024-01-04,2024-01-09,Fri-Mon", [4, 5, 6, 7]),
        (counting(DAYS), "2024-01-01,onward,FREQ=MONTHLY;BYDAY=1MO", [0, 35, 63]),
        (counting(DAYS), "2024-01-05,onward,RRULE:FREQ=WEEKLY;INTERVAL=2;COUNT=3", [4, 18, 32]),
        (counting(DAYS), "2024-03-12,onward,", [71, 72, 73]),
        (HOURS, "2024-01-05,2024-01-07,Mon-Fri 09:00-12:00", [105, 106, 107]),
        (HOURS, "2024-01-02,2024-01-02,22:00-02:00", [24, 25, 46, 47]),
        (HOURS, "2024-01-01 22:00,2024-01-02 00:00,", [22, 23, 24]),
    ],
)
def test_open_ends_and_recurrences(tmp_path, frame, cells, rows):
    (event,) = events(tmp_path, f"date,end,on,note\n{cells},Shut\n", frame)["y"]
    assert list(event.rows) == rows


def test_recurring_days_add_up_within_a_month(tmp_path):
    months = counting(pd.date_range("2023-01-01", "2024-08-01", freq="MS"))
    (event,) = events(tmp_path, "date,end,on,note\n2024-09,2024-10,Sun,Shut\n", months)["y"]
    assert event.covers == pytest.approx([5 / 30, 4 / 31])
    (event,) = events(tmp_path, "date,on,note\n2024-01,FREQ=YEARLY;BYMONTH=8,Shut\n", months)["y"]
    assert (event.rows, event.covers) == ((19, 31), ())


@pytest.mark.parametrize(
    "on", ["S", "Funday", "FREQ=OFTEN", "FREQ=SECONDLY", "FREQ=DAILY;INTERVAL=0", "Mon 09:00-17:00"]
)
def test_a_bad_recurrence_names_its_row(tmp_path, on):
    with pytest.raises(InputError, match=r"notes\.csv, row 2: .*'on'"):
        events(tmp_path, f"date,on,note\n2024-01-01,{on},Shut\n")
