"""The viewer in Chromium, on runs of the real graphs with a scripted LLM."""

import re
import shutil
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import agentsf
from agentsf.runs.catalog import Catalog
from agentsf.runs.store import start_run
from agentsf.runs.trace import Kind, Span, span
from examples import own_agent
from tests.support.browser import chart_traces, chromium, needs_chromium, off_screen, table_rows, viewer, watched_page
from tests.support.llm_server import scripted_llm
from tests.support.ragpot_llm import is_description, is_refinement, playing
from tests.support.router_llm import HABITS, routing
from tests.support.stored_runs import latest_run, sales, waiting_job

pytestmark = needs_chromium

MARKUP = "<img src=x onerror=alert(1)><b>%{y}</b>"
LESSONS = {"Aim lower.": -1.0, f"Lower still {MARKUP}": -1.0}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home, script = tmp_path_factory.mktemp("home"), playing(LESSONS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AGENTSF_HOME", str(home))
        patch.setenv("LANGSMITH_TRACING_V2", "false")
        with scripted_llm(lambda prompt: f"Like {MARKUP}" if is_description(prompt) else script(prompt)) as llm:
            options = llm.options | {"price": (1, 2), "context": 14, "max_windows": 4, "out": home / "out"}
            agentsf.evaluate(sales([MARKUP, "south"]), [2, 4], methods="ragpot", policy="append", **options)
        agents = latest_run()
        agentsf.evaluate(sales([MARKUP, "south"]), [2, 4], methods="analog", context=14, max_windows=4)
        plain = latest_run()
    with viewer(home / "runs") as url, chromium() as browser:
        predictions = pd.read_csv(home / "out" / "predictions.csv")
        yield SimpleNamespace(url=url, browser=browser, agents=agents, plain=plain, llm=llm, predictions=predictions)


@pytest.fixture
def page(site):
    with watched_page(site.browser, site.url) as page:
        yield page


@pytest.fixture
def own(site):
    """A viewer on this test's own store, and a page."""
    with viewer() as url, watched_page(site.browser, url) as page:
        yield url, page


def test_clicks_lead_from_the_list_to_a_prompt_a_chart_and_a_prompt_change(site, page):
    page.goto(site.url)
    page.get_by_role("link", name=site.agents.id[-6:]).click()
    expect(page.locator("#verdict")).to_contain_text("lowest error")

    page.get_by_role("link", name="Trace").click()
    page.get_by_role("button", name="forecaster, 3 visits").click()
    page.get_by_label("Show").select_option("llm")
    page.get_by_role("treeitem").filter(has_text="Forecasting").first.click()
    texts = page.locator(".span-detail pre")
    expect(texts).to_have_count(3)
    assert "\n".join(texts.all_text_contents()[:2]) in site.llm.prompts
    expect(page.locator(".span-detail .figures")).to_contain_text(re.compile(r"Latency.*Tokens.*Cost\$0\.000.*miss"))

    page.get_by_role("link", name="Windows").click()
    page.get_by_role("listbox", name="Windows").get_by_role("option").nth(2).click()
    expect(page.locator(".memories li").first).to_contain_text(f"Like {MARKUP}")
    assert {"history", "truth", "naive", "ragpot", "80% interval"} <= chart_traces(page).keys()
    assert {"context", "memory 1"} <= chart_traces(page, 1).keys()

    page.get_by_role("link", name="Prompt changes").click()
    expect(page.locator(".changes ins")).to_have_text(f"Lower still {MARKUP}")
    page.get_by_role("option", name="Round 2").click()
    expect(page.locator(".changes ins")).to_have_text("Aim lower.")
    first, second, third = chart_traces(page)["against the starting prompt"]["y"]
    assert first == 0 > second > third


def test_the_diagram_shows_the_path_taken_and_why_the_loop_stopped(site, page):
    def taken():
        return set(page.locator(".edge.taken").evaluate_all("edges => edges.map(edge => edge.dataset.edge)"))

    page.goto(f"{site.url}runs/{site.agents.id}/trace")
    expect(page.locator(".ending")).to_contain_text("loop stopped the prompt or its error stopped changing")
    expect(page.locator("[data-edge='judge>keep_best'] text")).to_have_text("converged")
    loop = {"judge>memory_bank", "memory_bank>forecaster", "forecaster>judge", "judge>refiner", "refiner>judge"}
    assert taken() == {"__start__>judge", *loop, "judge>keep_best", "keep_best>__end__"}

    page.get_by_label("Graph", exact=True).select_option(index=1)
    expect(page.locator(".ending")).to_contain_text("finished")
    assert taken() == {"__start__>memory_bank", "memory_bank>forecaster", "forecaster>__end__"}


def test_the_worst_window_comes_first_and_leads_to_its_own_prompt_and_back(site, page):
    page.goto(f"{site.url}runs/{site.agents.id}/windows")
    scores = page.locator("[role=option] .number")
    expect(scores).to_have_count(8)
    errors = [float(text) for text in scores.all_text_contents()]
    assert errors == sorted(errors, reverse=True)

    traces, series = chart_traces(page), page.locator(".window-detail figcaption span").first.text_content()
    rows = site.predictions.query("unique_id == @series and cutoff == @traces['truth']['x'][0]")
    assert traces["truth"]["x"][1:] == rows["ds"].tolist()
    assert traces["truth"]["y"][1:] == rows["y"].tolist()
    assert traces["ragpot"]["y"][1:] == pytest.approx(rows["ragpot"].tolist(), abs=0.005)

    page.get_by_role("link", name="The prompt and reply").click()
    page.locator(".span-detail .figures").get_by_role("link", name=series).click()
    expect(page.locator("[role=option][aria-selected=true]")).to_contain_text(rows["ds"].iloc[0])


def test_markup_in_ids_shows_as_text(site, page):
    page.goto(f"{site.url}runs/{site.agents.id}/windows?q=img")
    expect(page.locator("[role=option] .name")).to_have_text([MARKUP] * 4)
    chart_traces(page)
    expect(page.locator("main img")).to_have_count(0)


def test_the_keyboard_walks_the_tree_and_every_choice_is_in_the_address(site, page):
    page.goto(f"{site.url}runs/{site.agents.id}/trace")
    heading = page.locator(".span-detail h2")
    expect(heading).to_have_text("ragpot")
    page.keyboard.press("/")
    for key in ("Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(heading).to_have_text("Forecasting")

    page.reload()
    expect(heading).to_have_text("Forecasting")
    page.get_by_role("button", name="refiner").press("Enter")
    expect(heading).to_have_text("refiner")
    page.get_by_role("link", name="Runs").press("Enter")
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    page.go_back()
    expect(heading).to_have_text("refiner")


def test_runs_can_be_searched_filtered_and_compared(site, page):
    rows = page.locator(".runs tbody tr")
    page.goto(f"{site.url}?q=analog")
    expect(rows).to_have_text([re.compile(site.plain.id[-6:])])
    page.get_by_label("Search runs").fill("")
    page.get_by_label("LLM").select_option("scripted")
    expect(rows).to_have_text([re.compile(rf"{site.agents.id[-6:]}.*naive, ragpot.*\$0\.0.*finished")])

    page.get_by_label("LLM").select_option("")
    for run in (site.agents, site.plain):
        page.get_by_label(f"Compare {run.id}").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("row", name="--methods").locator("mark")).to_have_text(["ragpot", "analog"])
    expect(page.get_by_role("row", name=re.compile("^naive"))).to_contain_text("0.0%")
    assert chart_traces(page).keys() == {"A: naive", "A: ragpot", "B: naive", "B: analog"}


def test_a_flags_number_is_searched_as_its_value_and_a_ticked_run_stays_in_sight(site, page):
    page.goto(f"{site.url}?q=--horizons 4")
    rows, search = page.locator(".runs tbody tr"), page.get_by_label("Search runs")
    expect(rows).to_have_count(2)
    page.get_by_label(f"Compare {site.plain.id}").check()

    search.fill("--context 4")  # both have --context 14 and --max-windows 4

    expect(page.get_by_text("No run matches")).to_be_visible()
    expect(rows).to_have_text([re.compile(site.plain.id[-6:])])


def test_searches_reach_dates_options_prompts_and_replies(site, page):
    page.goto(site.url)
    rows, search = page.locator(".runs tbody tr"), page.get_by_label("Search runs")
    search.fill(f"{rows.first.locator('th .under').text_content()} --methods analog")
    expect(rows).to_have_text([re.compile(site.plain.id[-6:])])

    page.goto(f"{site.url}runs/{site.agents.id}/trace")
    page.get_by_label("Find spans").fill("YOU COACH a time")
    calls = page.get_by_role("treeitem").filter(has=page.locator(".badge.llm"))
    expect(calls.locator(".label")).to_have_text(["Refining the prompt"] * sum(map(is_refinement, site.llm.prompts)))
    page.get_by_label("Find spans").fill('"lessons": ["Aim lower."]')
    expect(calls).to_have_count(1)


def test_arrow_keys_move_between_runs_and_going_back_restores_ticks_and_focus(site, page):
    page.goto(site.url)
    for run in (site.agents, site.plain):
        page.get_by_label(f"Compare {run.id}").check()
    page.get_by_label("Search runs").focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".page-head")).to_contain_text(site.agents.id)

    page.go_back()

    expect(page.get_by_role("link", name=site.agents.id[-6:])).to_be_focused()
    expect(page.locator(".runs :checked")).to_have_count(2)


def test_a_phone_shows_every_figure_and_a_swipe_on_a_chart_scrolls(site):
    phone = {"viewport": {"width": 390, "height": 420}, "has_touch": True, "is_mobile": True}
    with watched_page(site.browser, site.url, **phone) as page:
        page.goto(site.url)
        for run in (site.plain, site.agents):
            page.get_by_label(f"Compare {run.id}").check()
        assert off_screen(page) == []
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        expect(page.get_by_role("button", name="Compare")).to_be_in_viewport()

        run = f"runs/{site.agents.id}"
        for address in (f"compare?a={site.agents.id}&b={site.plain.id}", run, f"{run}/prompt", f"{run}/windows"):
            page.goto(site.url + address)
            chart_traces(page)
            page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
            assert off_screen(page) == []

        chart = page.locator(".chart").first
        chart.scroll_into_view_if_needed()
        shown, scrolled = chart.evaluate("chart => chart.layout.yaxis.range"), page.evaluate("scrollY")
        touch = page.context.new_cdp_session(page)
        for kind, y in [("touchStart", 300), *(("touchMove", y) for y in range(280, 140, -20)), ("touchEnd", None)]:
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 200, "y": y}] if y else []})
        for _ in range(2):
            page.evaluate("new Promise(requestAnimationFrame)")
        assert page.evaluate("scrollY") > scrolled + 50
        assert chart.evaluate("chart => chart.layout.yaxis.range") == shown


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_badge_has_the_contrast_that_small_text_needs(site, scheme):
    tones = ["", "good", "warn", "bad", "live", *(f"kind {kind}" for kind in get_args(Kind))]
    colours = """tone => {
        const badge = document.body.appendChild(document.createElement("span"));
        badge.className = `badge ${tone}`;
        const pen = new OffscreenCanvas(1, 1).getContext("2d"), style = getComputedStyle(badge);
        return [style.color, style.backgroundColor].map(colour => {
            pen.fillStyle = colour;
            pen.fillRect(0, 0, 1, 1);
            return [...pen.getImageData(0, 0, 1, 1).data].slice(0, 3);
        });
    }"""
    with watched_page(site.browser, site.url, color_scheme=scheme) as page:
        page.goto(site.url)
        channels = np.array([page.evaluate(colours, tone) for tone in tones]) / 255

    # WCAG 2's relative luminance.
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    dark, light = np.sort(linear @ [0.2126, 0.7152, 0.0722]).T
    assert ((light + 0.05) / (dark + 0.05)).min() >= 4.5


def test_pages_fit_a_narrow_window_and_follow_the_colour_scheme(site):
    narrow = {"viewport": {"width": 380, "height": 700}, "color_scheme": "dark"}
    with watched_page(site.browser, site.url, **narrow) as page:
        page.goto(f"{site.url}runs/{site.agents.id}/prompt")
        for name, content in {
            "Windows": ".memories",
            "Overview": ".learning",
            "Trace": ".diagram",
            "Runs": ".runs",
        }.items():
            page.get_by_role("link", name=name).click()
            expect(page.locator(content)).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == 380
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")
        page.get_by_role("button", name="Light / dark").click()
        page.reload()
        expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")


def test_a_job_appears_live_and_shows_as_interrupted_once_killed(own):
    url, page = own
    page.goto(url)
    expect(page.get_by_text("No runs yet")).to_be_visible()
    with waiting_job() as job:
        expect(page.locator(".runs .badge")).to_have_text("running")
        page.goto(f"{url}runs/{job.run_id}/trace")
        expect(page.get_by_role("treeitem")).to_have_text([re.compile("patient.*running")])
        job.stdin.write("a later step\n")
        expect(page.get_by_role("treeitem").last).to_contain_text("a later step")

    expect(page.locator(".page-head .badge")).to_have_text("interrupted")
    expect(page.get_by_role("treeitem").first).to_contain_text("cut off")


def test_the_prompt_that_is_being_read_keeps_its_place_when_its_reply_comes_and_the_run_ends(own):
    url, page = own
    with (
        start_run("forecast") as run,
        span("Forecasting", "llm", [{"role": "user", "content": "line\n" * 300}]) as call,
    ):
        page.goto(f"{url}runs/{run.folder.name}/trace")
        detail = page.locator(".span-detail")
        expect(detail).to_contain_text("None has come")
        detail.evaluate("detail => detail.scrollTop = 900")
        call.outputs = "The reply."

    expect(page.locator(".page-head .badge")).to_have_text("finished")
    expect(detail).to_contain_text("The reply.")
    assert detail.evaluate("detail => detail.scrollTop") == 900


def test_a_tools_span_links_to_the_run_that_it_made(own):
    url, page = own
    made = agentsf.forecast(sales(), 3, method="naive").attrs["run"]
    with start_run("ask") as run, span("forecast", "tool") as call:
        call.outputs = {"run": made}

    page.goto(f"{url}runs/{run.folder.name}/trace")
    page.get_by_role("link", name=made).click()

    expect(page.locator("#verdict")).to_contain_text("Forecast of y in 2 series")


def test_damage_is_marked_and_the_rest_still_shows(site, own):
    url, page = own
    store = Catalog().folder
    for name in ("unreadable", "torn"):
        shutil.copytree(site.agents.folder, store / name)
    (store / "unreadable" / "run.json").write_text("{")
    lines = (store / "torn" / "spans.jsonl").read_text().splitlines(keepends=True)
    (store / "torn" / "spans.jsonl").write_text("".join([*lines[:9], "\0\0 lost\n", *lines[10:]]))
    (store / "torn" / "payloads.jsonl").write_text("")

    page.goto(url)
    expect(page.locator(".runs .badge")).to_have_text(["damaged", "finished"])
    page.goto(f"{url}runs/unreadable")
    expect(page.locator(".notice")).to_contain_text("run.json cannot be read")
    page.goto(f"{url}runs/torn/trace")
    expect(page.get_by_text("1 line cannot be read")).to_be_visible()
    expect(page.locator(".span-detail")).to_contain_text("This part of the run is damaged")
    expect(page.get_by_role("treeitem").first).to_contain_text("ragpot")


def test_a_long_trace_draws_only_the_rows_in_sight_and_totals_them_all(own):
    url, page = own
    with start_run("evaluate") as run:
        root = Span("method", "method", start=0.0, end=9.0)
        for number in range(5_000):
            facts = {"outputs": "reply", "tokens_in": 2, "cost_usd": 0.001 if number else None, "retries": number == 70}
            run.record(Span(f"call {number}", "llm", root.id, start=number / 1e3, end=9.0, **facts))
        run.record(root)

    page.goto(f"{url}runs/{run.folder.name}/trace")
    expect(page.locator(".list-head")).to_contain_text("5,001 spans · 5,000 LLM calls · 10,000 tokens · cost unknown")
    page.get_by_role("tree").press("End")
    expect(page.locator("[aria-selected=true]")).to_contain_text("call 4999")
    assert page.get_by_role("treeitem").count() < 60
    page.get_by_label("Show").select_option("errors")
    expect(page.locator("[role=treeitem] .label")).to_have_text(["method", "call 70"])


def test_the_prompt_tab_shows_the_search_of_a_users_own_agent_and_that_for_rules(own):
    url, page = own
    with scripted_llm(routing) as llm:
        own_agent.learn(**llm.options)
    page.goto(url)
    page.get_by_role("link", name=latest_run().id[-6:]).click()
    expect(page.locator("#verdict")).to_contain_text("held-out")
    page.get_by_role("link", name="Prompt changes").click()
    expect(page.locator(".changes li")).to_have_text(list(map(re.compile, ["|".join(HABITS.values())] * 3)))

    days = pd.date_range("2020-01-01", periods=600)
    noise = np.random.default_rng(0).normal(0, 3, len(days))
    agentsf.optimize(
        pd.DataFrame({"ds": days, "y": 100 + 50 * (days.day == 25) + noise}),
        7,
        method="hybrid",
        tools="theta",
        holidays="none",
    )
    page.goto(f"{url}runs/{latest_run().id}/prompt")
    expect(page.locator(".changes ins")).to_contain_text("Day 25 of the month")
    saved = latest_run().facts()["prompt"]
    [rule], held_out = saved["rules"], saved["held_out"]
    cells = [rule["size"], f"{rule['effect']:.1%}", str(rule["windows"])]
    assert table_rows(page.get_by_role("table", name="Rules")) == {rule["name"]: cells}
    expect(page.locator(".held-out")).to_contain_text(f"{held_out['starting_error']:.3f} to {held_out['error']:.3f}")
