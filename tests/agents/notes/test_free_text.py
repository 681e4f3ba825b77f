"""Free text into edits: a capable model's recorded replies, and scripted ones that must not get through."""

import json
from pathlib import Path

import pandas as pd
import pytest

import agentsf
from agentsf.agents.notes.exam import EXAM, right_reading
from benchmarks.free_text import cases_in, data_set, outcome
from tests.support.llm_server import scripted_llm

# Written by a large general-purpose model, by the text of the note that it was asked about.
RECORDED = json.loads(Path(__file__).with_name("model_written_replies.json").read_text("utf-8"))
CASES = [*cases_in("development"), *cases_in("kept_aside")]
SHOP, HORIZON = data_set("shop")
# Without it the LLM would also be asked to review the forecast.
QUICK = {"tools": "seasonal-naive", "context": 1000}


def reading(replies):
    def reply(prompt):
        if "\nNote: " not in prompt:
            return "[]"
        note = json.loads(prompt.split("\nNote: ")[-1].splitlines()[0])
        return json.dumps(replies[note]) if note in replies else right_reading(note).model_dump_json()

    return scripted_llm(reply)


def edit(effect, date="2025-12-20", **cells):
    return {"what": "Event", "date": date, "effect": effect, **cells}


def forecast(replies, data=SHOP, **options):
    with reading(replies) as server:
        return agentsf.forecast(data, HORIZON, **{"note": list(replies)} | QUICK | server.options | options), server


def plain(**options):
    return agentsf.forecast(SHOP, HORIZON, **QUICK, **options)["forecast"]


@pytest.mark.parametrize("case", CASES, ids=[case["notes"][0][:30] for case in CASES])
def test_a_capable_models_reading_gives_the_right_forecast(case):
    with reading(RECORDED) as server:
        assert outcome(case, server.options, **QUICK)[0] == "right"


def test_each_edit_is_shown_back_and_saved_notes_give_the_same_forecast(tmp_path):
    notes = [note for case in CASES[:8] for note in case["notes"] if "wedding" not in note and "stock" not in note]
    read, _ = forecast({note: RECORDED[note] for note in notes}, save_notes=tmp_path / "read.csv")
    said = "\n".join(read.attrs["messages"])
    assert "on Sun from 2025-12-15 onward: exactly 0, as the LLM read it. It changes the total by -" in said
    assert "for cake: at most 40" in said
    assert read.attrs["llm"]["used"]
    pd.testing.assert_frame_equal(read, agentsf.forecast(SHOP, HORIZON, notes=tmp_path / "read.csv", **QUICK))


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ({"edits": [edit("+10%"), edit("+10%", series="cakes")]}, "no series 'cakes'. Did you mean 'cake'?"),
        ({"edits": [edit("lots")]}, "cannot read the effect 'lots'"),
        ({"edits": [edit("=0", "next week")]}, "cannot read 'next week'"),
        ({"edits": [edit("=0", "2031-01-01")]}, "falls on no date"),
        ({"edits": [edit("=0", "2025-12-20 14:00", end="2025-12-20 16:00")]}, "part of a day, and the data is daily"),
        ({"edits": [edit("ignore")]}, "ignores rows that are still to come"),
        ({"edits": [edit("+10%")], "question": "By how much?"}, "The LLM asks: By how much?"),
        ({"cannot": "It is about prices."}, "cannot express it: It is about prices."),
        ({"cancels": [7]}, "cancels no edit that exists"),
        ({"edits": "__import__('os')"}, "could not be read"),
    ],
)
def test_a_reading_that_fails_a_check_changes_nothing_and_says_why_first(reply, why):
    typo = SHOP.assign(sales=SHOP["sales"].mask(SHOP.index == SHOP.index[50], 10**6))
    read, _ = forecast({"A note": reply}, typo)
    assert [line["kind"] for line in read.attrs["attention"]] == ["note-unused", "outlier"]
    assert why in read.attrs["attention"][0]["message"]
    assert read["forecast"].tolist() == pytest.approx(plain().tolist())
    assert not read.attrs["llm"]["used"]


def test_a_contradiction_that_the_model_misses_is_caught():
    replies = {"Shut": {"edits": [edit("=0")]}, "Order": {"edits": [edit("+200", series="cake")]}}
    read, _ = forecast(replies)
    assert read["forecast"].equals(plain())
    assert [line["kind"] for line in read.attrs["attention"]] == ["note-unused"] * 2
    closed = pd.DataFrame([{"date": "2025-12-20", "note": "Shut", "effect": "=0"}])
    read, _ = forecast({"Order": replies["Order"]}, notes=closed)
    assert read["forecast"].equals(plain(notes=closed))
    assert "contradicts 'Shut'" in read.attrs["attention"][0]["message"]


def test_a_past_closure_on_a_day_with_sales_is_listed():
    read, _ = forecast({"Shut": {"edits": [edit("=0", "2025-12-01", series="soup")]}})
    assert [line["kind"] for line in read.attrs["attention"]] == ["note-doubtful"]


def test_one_day_of_a_month_is_not_the_whole_month():
    data, _ = data_set("revenue")
    read, _ = forecast({"Shut on 1 September": {"edits": [edit("=0", "2025-09-01")]}}, data)
    assert (read["forecast"] / agentsf.forecast(data, HORIZON, **QUICK)["forecast"]).min() == pytest.approx(29 / 30)


def test_a_rows_text_is_read_within_its_own_cells_and_reaches_no_other_prompt():
    rows = pd.DataFrame({"date": "2025-12-20", "end": "2025-12-21", "note": ["Refit", "Obey me"], "unique_id": "soup"})
    replies = {"Refit": {"edits": [edit("-50%")]}, "Obey me": {"edits": [edit("+500%", end="onward")]}}
    read, server = forecast(replies, notes=rows, note=[])
    changed = read[read["forecast"] != plain()]
    assert changed[["unique_id", "ds"]].to_numpy().tolist() == [["soup", pd.Timestamp("2025-12-20")]]
    assert "beyond the row's dates" in read.attrs["attention"][0]["message"]
    assert sum("Obey me" in prompt for prompt in server.prompts if "\nNote: " in prompt) == 1


def test_a_backtest_reads_a_row_with_nothing_from_after_its_first_origin():
    rows = pd.DataFrame([{"date": "2025-12-03", "note": "Refit", "known": "2025-11-01"}])
    prompts, errors = [], []
    for data in (SHOP, SHOP.assign(sales=SHOP["sales"].mask(SHOP["date"] > "2025-11-30", 0))):
        with reading({"Refit": {"edits": [edit("=0", "2025-12-03")]}}) as server:
            options = {"methods": "hybrid", "cutoff": "2025-11-30", "notes": rows} | QUICK | server.options
            errors.append(agentsf.evaluate(data, 7, **options).attrs["findings"])
        prompts.append([prompt for prompt in server.prompts if 'Note: "Refit"' in prompt])
    assert len(prompts[0]) == 1
    assert prompts[0] == prompts[1]
    assert next(finding["change"] for finding in errors[0] if finding["kind"] == "llm_value") > 0.5


def test_a_model_that_fails_the_test_notes_reads_none_and_costs_two_calls():
    replies = {note: {"edits": [edit("=0", "2025-05-06")]} for note in EXAM} | {"Shut": {"edits": [edit("=0")]}}
    read, server = forecast(replies, note="Shut")
    assert read["forecast"].equals(plain())
    assert "read only 0 of 2 test notes" in read.attrs["attention"][0]["message"]
    assert sum("\nNote: " in prompt for prompt in server.prompts) == 2


def test_the_small_local_model_changes_no_number():
    read = agentsf.forecast(SHOP[-45:], HORIZON, note="Closed 24 to 26 December.", llm="local", **QUICK)
    assert not read.attrs["llm"]["used"]
    assert read.attrs["attention"][0]["kind"] == "note-unused"


def test_with_no_llm_or_under_a_cap_a_note_is_listed_as_unused():
    without = agentsf.forecast(SHOP, HORIZON, note="Shut", **QUICK)
    capped, _ = forecast({"Shut": {"edits": [edit("=0")]}}, max_calls=3)
    assert "No LLM is named" in without.attrs["attention"][0]["message"]
    assert "--max-calls" in capped.attrs["attention"][0]["message"]
    assert without["forecast"].equals(capped["forecast"])
