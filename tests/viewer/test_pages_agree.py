"""Each page's headline, chart and table, beside one another and beside the run's own data."""

import json
import re
import threading
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import agentsf
from tests.support.browser import chart_traces, compare, needs_chromium, numbers, off_screen, table_rows
from tests.support.findings import one_of
from tests.support.llm_server import Fault, scripted_llm
from tests.support.ragpot_llm import is_forecast, playing
from tests.support.reviewers import PAYDAYS, edit, harmful, helpful, on_paydays, reviewing
from tests.support.stored_runs import latest_run, paydays, sales

pytestmark = needs_chromium

HYBRID = {"tools": "theta", "top_k": 0, "holidays": "none"}
PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
LAPTOP = {"viewport": {"width": 1366, "height": 650}}


def near(expected):
    """As far as a page's three or four digits go."""
    return pytest.approx(expected, rel=6e-3)


def mixed_sizes():
    """A large series that wanders, where naive does best, and two small ones with a weekly cycle."""
    data = sales(["big", "a", "b"])
    data.loc[data["unique_id"] == "big", "y"] = 50_000 + np.random.default_rng(0).normal(0, 200, 120).cumsum()
    return data


def bars(page):
    """By label, the length of each bar of the first chart."""
    [trace] = chart_traces(page).values()
    return dict(zip(trace["y"], trace["x"], strict=True))


def first_table(page):
    return {name: numbers(" ".join(cells)) for name, cells in table_rows(page.locator("section table").first).items()}


def shortfall(truth, forecast):
    return float(np.maximum(truth - forecast, 0).mean())


class High(agentsf.Method):
    def predict(self, windows):
        return [np.full(window.horizon, window.filled.max()) for window in windows]


def test_with_series_of_mixed_sizes_the_winner_has_the_shortest_bar_and_the_least_figure(page):
    scores = agentsf.evaluate(mixed_sizes(), 7, methods="seasonal-naive").set_index("method")
    skill = scores["skill"]["seasonal-naive"]
    assert skill > 0 and scores["mse"].idxmin() == "naive"

    page.open()

    expect(page.locator("#verdict h1")).to_contain_text(f"seasonal-naive had the lowest error, {skill:.0%} less")
    drawn = bars(page)
    assert 1 - drawn["seasonal-naive"] / drawn["naive"] == pytest.approx(skill)
    assert first_table(page) == {name: [near(length)] for name, length in drawn.items()}


def test_two_runs_of_one_table_under_two_names_are_compared_by_the_error_that_ranks_them(page, tmp_path):
    runs, notes = [], tmp_path / "notes.csv"
    for name, tool in {"shop": "naive", "copy": "seasonal-naive"}.items():
        mixed_sizes().to_csv(tmp_path / f"{name}.csv", index=False)
        notes.write_text(f"date,note,effect\n2024-02-01,Edited for {name},+0%\n")
        options = {"methods": "hybrid", "tools": tool, "notes": notes, "holidays": "none", "max_windows": 4}
        runs.append(agentsf.evaluate(tmp_path / f"{name}.csv", 7, **options))
    a, b = (1 - run["skill"].iloc[1] for run in runs)
    assert b < a and runs[1]["mse"].iloc[1] > runs[0]["mse"].iloc[1]

    expect(compare(page, *runs)).to_contain_text(re.compile(f"B is better.* {1 - b / a:.1%} less scaled MSE"))

    drawn = bars(page)
    assert drawn["B: hybrid"] / drawn["A: hybrid"] == pytest.approx(b / a)
    assert first_table(page)["hybrid"] == near([drawn["A: hybrid"], drawn["B: hybrid"], 100 * (b / a - 1)])
    expect(page.get_by_role("row", name="hash of --notes").locator("mark")).to_have_count(2)
    expect(page.get_by_role("row", name="cost with no cache")).to_be_visible()


def test_a_users_metric_decides_between_two_runs_and_is_named_where_it_disagrees(page):
    shared = {"metric": shortfall, "max_windows": 4}
    runs = [agentsf.evaluate(sales(), 7, methods=method, **shared) for method in ("seasonal-naive", High())]
    a, b = (run["shortfall"].iloc[1] for run in runs)
    assert b < a and runs[1]["skill"].iloc[1] < runs[0]["skill"].iloc[1]

    expect(compare(page, *runs)).to_contain_text(re.compile(f"B is better.* {1 - b / a:.1%} less shortfall"))

    drawn, rows = bars(page), first_table(page)
    assert [drawn["A: seasonal-naive"], drawn["B: High"]] == pytest.approx([a, b])
    assert rows["seasonal-naive"] + rows["High"] == near([a, b])

    agentsf.evaluate(sales(), 7, methods=["seasonal-naive", High()], **shared)
    page.open()
    expect(page.locator("#verdict")).to_contain_text(re.compile(f"By shortfall.*High did better: {1 - b / a:.1%}"))
    page.open("windows")
    expect(page.get_by_label("Method")).to_have_value("seasonal-naive")


@pytest.mark.parametrize(
    ("script", "cap", "why"),
    [(helpful, {"max_calls": 3}, "a cap or an outage stopped it"), (lambda _: "Hm.", {}, "replies could not be read")],
    ids=["capped", "unreadable"],
)
def test_an_llm_that_had_no_say_was_not_tested_and_every_call_is_counted(page, script, cap, why):
    with scripted_llm(script) as llm, suppress(agentsf.IncompleteRun):
        agentsf.evaluate(paydays(200), 7, methods="hybrid", max_windows=2, **HYBRID, **cap, **llm.options)
    facts, calls = latest_run().facts(), len(llm.requests)

    page.open()

    expect(page.locator("#verdict")).to_contain_text(re.compile(f"not tested in hybrid, as.*{why}.*Its {calls} LLM"))
    expect(page.locator("main")).not_to_contain_text("did not help")
    expect(page.locator(".figures")).to_contain_text(f"Calls{calls}Tokens")
    errors = [row["mse"] for row in facts["summary"]]
    assert list(bars(page).values()) == pytest.approx(errors)
    assert [error for [error] in first_table(page).values()] == near(errors)
    if not cap:  # each window had a second try
        expect(page.locator(".prose")).to_contain_text(f"replies on {calls // 2} of {calls // 2} past windows")
    page.open("trace")
    expect(page.locator(".list-head")).to_contain_text(f" {calls} LLM calls")


def test_a_lost_reply_is_an_allowance_and_no_cost_on_every_page(page):
    script, lost, lock = playing(), [Fault(hang_up=True)], threading.Lock()

    def loses_one(prompt):
        with lock:
            return lost.pop() if lost else script(prompt)

    with scripted_llm(loses_one) as llm:
        options = llm.options | {"price": (10, 20), "top_k": 0, "refine": "off", "context": 14, "max_windows": 2}
        agentsf.evaluate(sales(["only"]), 3, methods="ragpot", **options)
    facts = latest_run().facts()
    paid = (10 * facts["tokens_in"] + 20 * facts["tokens_out"]) / 1e6
    cost = re.compile(rf"\${paid:.4f}.* at most \${facts['cost_usd'] - paid:.4f} for")

    page.open()
    expect(page.locator("#verdict")).to_contain_text(cost)
    expect(page.locator(".figures")).to_contain_text(cost)
    expect(page.locator(".figures")).to_contain_text("Calls2 + 1 lost")
    page.open("trace")
    expect(page.locator(".list-head")).to_contain_text(cost)
    expect(page.locator(".list-head")).to_contain_text("2 LLM calls · 1 lost")
    page.goto(page.home)
    expect(page.locator("[data-label=Cost]")).to_contain_text(cost)


def test_blocks_and_quantiles_are_shown_as_the_command_gave_them_and_add_up_to_the_chart(page):
    frame = agentsf.forecast(sales(["only"], rows=119), 14, method="seasonal-naive", sum_over="week", quantile=0.9)
    figures = frame[["forecast", "forecast-lo-80", "forecast-hi-80", "forecast-q-90"]].to_numpy()
    weeks = {f"{day:%Y-%m-%d}": near(list(row)) for day, row in zip(frame["ds"], figures, strict=True)}

    def shown(table):
        return {day: numbers(" ".join(cells)) for day, cells in table_rows(page.locator(table)).items()}

    page.open()
    assert shown("table.forecast") == weeks
    assert numbers(page.locator("#verdict h1").text_content().partition("range:")[2])[0] == near(figures[:, 0].sum())
    expect(page.locator(".card:has(table.forecast)")).to_contain_text("Each row is the total of a week")
    expect(page.get_by_text("Each row is the total")).to_have_count(1)

    page.open("windows")
    assert shown(".blocks table") == weeks
    days = chart_traces(page)["seasonal-naive"]["y"][1:]
    assert [sum(days[:7]), sum(days[7:])] == near(list(figures[:, 0]))
    expect(page.locator(".values thead")).to_contain_text("90% quantile")


def test_a_score_leads_with_its_result_and_opens_on_the_forecasts_worst_series_with_its_notes(page):
    data = sales(["a", "b", "c"])
    notes = pd.DataFrame({"date": ["2024-04-25"], "note": ["Fair"], "effect": ["+300"], "unique_id": ["a"]})
    options = {"tools": "seasonal-naive", "holidays": "none", "notes": notes, "totals": "all"}
    made = agentsf.forecast(data[data["ds"] < "2024-04-23"], 7, **options)
    page.open("windows?q=total")
    expect(page.locator(".edits")).to_contain_text("Fair2024-04-25: +300")

    scores = agentsf.score("latest", data)
    assert scores["unique_id"][0] == "a" != scores["unique_id"][scores["seasonal_naive_mae"].idxmax()]

    page.open()
    assert numbers(page.locator("#verdict h1").text_content())[:2] == near([21, scores.attrs["mae"]])
    expect(page.locator("#verdict a")).to_have_attribute("href", f"/runs/{made.attrs['run']}")
    errors = {name: figures[3] for name, figures in first_table(page).items()}
    assert list(errors) == list(scores["unique_id"]) and list(errors.values()) == near(list(scores["mae"]))

    page.open("windows")
    expect(page.get_by_label("Method")).to_have_value("hybrid")
    expect(page.locator("[role=option] .name")).to_have_text([*errors, "total"])
    traces = chart_traces(page)
    assert np.abs(np.subtract(traces["hybrid"]["y"], traces["truth"]["y"]))[1:].mean() == near(errors["a"])
    for series in ("a", "total"):
        page.locator("[role=option] .name").get_by_text(series, exact=True).click()
        expect(page.locator(".window-detail figcaption span").first).to_have_text(series)
        expect(page.locator(".edits")).to_contain_text("Fair2024-04-25: +300")


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_on_a_phone_each_bar_has_its_whole_figure_and_a_tap_leaves_a_chart_as_it_was(page):
    scores = agentsf.evaluate(mixed_sizes(), 7, methods="seasonal-naive")
    page.open()
    page.get_by_label("Metric").select_option(label="MSE")

    expect(page.locator(".bartext")).to_have_text([f"{error:,.0f}" for error in scores["mse"]])
    box = page.locator(".chart").bounding_box()
    for label in (label.bounding_box() for label in page.locator(".bartext").all()):
        assert label["x"] + label["width"] <= box["x"] + box["width"]
    assert off_screen(page) == []

    page.get_by_role("link", name="Windows").tap()
    expect(page.get_by_label("Method", exact=True)).to_be_visible()
    chart_traces(page)
    chart = page.locator(".chart")
    view = "chart => [chart.layout.xaxis.range, chart.data.map(trace => trace.visible ?? true)]"
    before = chart.evaluate(view)
    chart.locator(".nsewdrag").tap()
    expect(chart.locator(".hoverlayer")).to_contain_text("history")
    page.wait_for_timeout(400)  # longer than a double click
    assert chart.evaluate(view) == before

    chart.locator(".legend .traces", has_text="truth").locator(".legendtoggle").tap()
    page.wait_for_timeout(600)
    assert chart.evaluate("chart => chart.data.filter(one => one.visible === 'legendonly').map(one => one.name)") == [
        "truth"
    ]


def test_each_edit_of_the_reviewer_is_shown_with_what_became_of_it(page):
    def edits(days, prompt):
        if days[-1] < pd.Timestamp("2021-05-21"):
            return on_paydays(100)(days, prompt)
        named = {"Payday": "05-15", "Twice": "05-15", "Late": "06-30", "Shut": "05-17"}
        return [edit(f"2021-{day}", 100, why=why) for why, day in named.items()]

    notes = pd.DataFrame({"date": ["2021-05-17"], "note": ["Closed"], "effect": ["=0"]})
    without = agentsf.forecast(paydays(), 7, notes=notes, tools="theta", holidays="none")["forecast"]
    with scripted_llm(reviewing(edits)) as llm:
        frame = agentsf.forecast(paydays(), 7, notes=notes, **{**HYBRID, "top_k": 3}, **llm.options)
    share = frame["forecast"][0] / without[0] - 1
    assert frame["ds"][0].day in PAYDAYS and 0.3 < share < 0.9

    page.open()

    rows = {why: cells[2:] for why, cells in table_rows(page.locator("table.proposals")).items()}
    assert rows.pop("Payday")[:2] == ["+100%", f"{share:+.0%}"]
    assert rows == {
        "Twice": ["+100%", "+0%", "Dropped, as an earlier edit covers those dates."],
        "Late": ["+100%", "+0%", "Dropped, as it names no date of the forecast."],
        "Shut": ["+100%", "+0%", "Dropped, as a note states the effect there."],
    }
    assert "Of 4 edits that the LLM proposed, 4 did not apply in full:" in frame.attrs["messages"]

    page.open("windows")
    assert chart_traces(page)["LLM edit"]["x"] == ["2021-05-15"]
    memories = chart_traces(page, 1)
    assert memories.keys() == {"usual", "happened"} and min(memories["usual"]["y"]) > 50


@pytest.mark.parametrize("page", [LAPTOP], indirect=True)
def test_a_refused_reviewers_graph_says_no_review_and_leaves_the_spans_in_view(page):
    with scripted_llm(harmful) as llm:
        agentsf.forecast(paydays(200), 7, top_k=0, holidays="none", **llm.options)

    page.open("trace")
    graphs = page.get_by_label("Graph", exact=True)
    graphs.wait_for()
    graphs.select_option(index=graphs.locator("option").count() - 1)

    expect(page.locator(".edge.taken[data-edge='blend>intervals'] text")).to_have_text("no review")
    expect(page.locator(".edge[data-edge$='>next_tool']:not(.taken)")).to_have_count(0)
    expect(page.get_by_role("treeitem", selected=True)).to_be_in_viewport(ratio=1)


def test_a_method_that_uses_no_notes_says_so(page):
    notes = pd.DataFrame({"date": ["2024-05-01"], "note": ["Closed"], "effect": ["=0"]})
    agentsf.forecast(sales(["only"]), 3, method="seasonal-naive", notes=notes)

    page.open("windows")

    expect(page.locator(".edits")).to_contain_text("Closed2024-05-01: this method uses no notes")


def test_a_lesson_that_a_cap_left_unproven_is_undecided(page):
    script = playing({"Aim lower.": -25.0}, bias=30.0)
    with scripted_llm(script) as llm, suppress(agentsf.AgentsfError):
        agentsf.forecast(sales(["only"], 400), 3, method="ragpot", top_k=0, context=14, max_calls=14, **llm.options)
    assert any(is_forecast(prompt) and "Aim lower." in prompt for prompt in llm.prompts)

    page.open("prompt")

    outcome, *_, change = table_rows(page.locator("table.lessons"))["Aim lower."]
    assert outcome == "undecided The budget ran out before it was proven." and numbers(change)[0] < 0


def test_a_listings_questions_are_shown_by_round_and_its_saved_kinds_with_their_test(page):
    loud, idle = "Is it loud?", "Is its number even?"
    rng, days = np.random.default_rng(0), pd.date_range("2022-01-01", periods=420)
    events = pd.DataFrame(
        {"date": days[rng.choice(len(days), 120, replace=False)], "note": [f"Act{n}" for n in range(120)]}
    )
    is_loud = days.isin(events["date"][::3])
    data = pd.DataFrame({"ds": days, "y": 100 + 60 * is_loud + rng.normal(0, 3, len(days))})

    def reply(prompt):
        if "Entries:" not in prompt:
            return json.dumps({"lessons": [loud, idle], "done": True})
        questions = re.findall(r"^\d+\. (.*\?)$", prompt, re.MULTILINE)
        acts = map(int, re.findall(r'"Act(\d+)"', prompt))
        grades = ([9 * {loud: n % 3 == 0, idle: n % 2 == 0}.get(one, 0) for one in questions] for n in acts)
        return "\n".join(f"{line}: {' '.join(map(str, own))}" for line, own in enumerate(grades, start=1))

    with scripted_llm(reply) as llm:
        agentsf.optimize(data, 7, method="hybrid", tools="naive", holidays="none", notes=events, **llm.options)
    saved = latest_run().facts()["prompt"]["listing"]
    test = one_of(latest_run().facts()["findings"], "listing_test")

    page.open("prompt")

    first = re.compile("How much will this event raise")
    for number, shown in enumerate([[first], [loud, first, f"Tried: {idle}"]], start=1):
        page.get_by_role("option", name=f"Round {number}").click()
        expect(page.locator(".changes li")).to_have_text(shown)
    tried = table_rows(page.get_by_role("table", name="Every question that was tried"))
    assert tried[loud][0].startswith("kept") and tried[idle][0].startswith("rejected")
    kinds = table_rows(page.get_by_role("table", name="Kinds of listed event"))
    assert list(kinds) == [kind["text"] for kind in saved["kinds"]]
    [kind] = [kind for kind in saved["kinds"] if kind["text"] == loud]
    assert kinds[loud] == [f"{kind['sizes']['y']} for y", f"{kind['effect']:.1%}", str(kind["windows"])]
    expect(page.locator(".held-out")).to_contain_text(f"from {test['starting_error']:.3f} to {test['error']:.3f}")


def test_the_parts_are_drawn_as_the_table_has_them(page):
    notes = pd.DataFrame({"date": [sales()["ds"].max() + pd.Timedelta(days=2)], "note": "Sale", "effect": "+50%"})
    made = agentsf.forecast(sales(), 7, notes=notes, explain=True, **HYBRID)
    made = made[made["unique_id"] == made.groupby("unique_id")["forecast"].sum().idxmax()]

    page.open("windows")

    drawn = chart_traces(page, 1)
    assert list(drawn) == ["trend", "season", "notes", "forecast"]
    for part in ("trend", "season", "notes"):
        assert drawn[part]["y"] == pytest.approx(made[f"forecast-part-{part}"].tolist(), abs=0.1)
    expect(page.get_by_text("are not causes")).to_be_visible()


def test_the_nights_of_a_name_are_drawn_as_they_were_scored(page):
    data = sales()
    for back in (5, 4, 3):
        past = data[data["ds"] <= data["ds"].max() - pd.Timedelta(days=back)]
        agentsf.forecast(past, 2, method="naive", name="nightly")
    nights = next(found for found in agentsf.score("nightly", data).attrs["findings"] if found["kind"] == "nights")

    page.open()

    for number, rows in enumerate((nights["by_night"], nights["by_lead"])):
        drawn = chart_traces(page, number)
        assert drawn["MAE"]["y"] == pytest.approx([row["mae"] for row in rows])
        assert drawn["inside the 80% range"]["y"] == pytest.approx([row["coverage"] for row in rows])
