"""What the viewer says of a refused, a capped, a killed and a helpful LLM, beside the run's own data."""

import re
import subprocess
import sys
import threading
from contextlib import suppress

import pytest
from playwright.sync_api import expect

import agentsf
from agentsf.core.errors import AgentsfError
from agentsf.runs.store import start_run
from agentsf.runs.trace import span
from tests.support.browser import chart_traces, compare, needs_chromium
from tests.support.findings import one_of
from tests.support.llm_server import Fault, scripted_llm
from tests.support.ragpot_llm import is_refinement, playing
from tests.support.reviewers import harmful, helpful
from tests.support.stored_runs import latest_run, paydays, sales

pytestmark = needs_chromium

LESSONS = {"Aim higher.": 1.0, "Aim lower.": -2.0}
RAGPOT = {"top_k": 0, "context": 14}
HYBRID = {"tools": "theta", "top_k": 0, "refine": "off", "holidays": "none"}


@pytest.mark.parametrize("script", [harmful, helpful], ids=["refused", "helpful"])
def test_the_llm_is_credited_with_its_own_gain_and_no_more(page, script):
    shared = {"methods": "hybrid", "max_windows": 6}
    without = agentsf.evaluate(paydays(), 7, tools="theta", holidays="none", **shared)
    with scripted_llm(script) as llm:
        scores = agentsf.evaluate(paydays(), 7, **shared, **HYBRID, **llm.options)
    gain = 1 - scores["mse"].iloc[1] / without["mse"].iloc[1]

    page.open()
    said = f"With the LLM, hybrid had {gain:.0%} less error" if script is helpful else "The LLM did not help"
    expect(page.locator("#verdict")).to_contain_text(said)
    said = f"B is better on the same 6 windows. Its hybrid had {gain:.1%} less" if script is helpful else "neither run"
    expect(compare(page, without, scores)).to_contain_text(said)


@pytest.mark.parametrize(
    "command",
    [
        lambda **llm: agentsf.evaluate(paydays(), 7, methods="hybrid", max_windows=3, **HYBRID, **llm),
        lambda **llm: agentsf.forecast(paydays(), 7, **HYBRID, **llm),
        lambda **llm: agentsf.forecast(sales(), 3, method="ragpot", **RAGPOT, **llm),
    ],
    ids=["evaluate", "hybrid", "ragpot"],
)
def test_a_capped_run_is_incomplete_and_its_trace_counts_the_calls_that_were_paid_for(page, command):
    script = playing()
    with scripted_llm(lambda prompt: (helpful if "You review" in prompt else script)(prompt), delay=0.02) as llm:
        with suppress(AgentsfError):
            command(max_calls=5, **llm.options)
        assert len(llm.requests) == latest_run().facts()["llm_calls"] == 5

    page.open("trace")
    expect(page.locator(".page-head .badge")).to_have_text("incomplete")
    expect(page.locator("main > .notice")).to_contain_text("--max-calls")
    expect(page.locator(".list-head")).to_contain_text(" 5 LLM calls")
    page.get_by_label("Show").select_option("errors")
    expect(page.locator(".list-head")).to_contain_text("No span matches")


def test_a_search_whose_second_tries_meet_the_cap_is_incomplete(page):
    script = playing({f"Step {number}.": -0.1 for number in range(30)})
    with scripted_llm(lambda prompt: script(prompt) if "cannot be used" in prompt else "Hm.") as llm:
        agentsf.optimize(sales(["only"], rows=400), 3, max_calls=60, **RAGPOT, **llm.options)

    page.open()

    expect(page.locator(".page-head .badge")).to_have_text("incomplete")
    expect(page.locator("main > .notice")).to_contain_text("--max-calls 60")


def test_a_killed_search_keeps_no_prompt_and_a_waiting_call_shows_its_model_and_why_it_is_retried(page, tmp_path):
    sales(["only"], rows=400).to_csv(tmp_path / "sales.csv", index=False)
    script, asked, released = playing(LESSONS), [], threading.Event()

    def stalls(prompt):
        asked.extend([prompt] * is_refinement(prompt))
        if is_refinement(prompt) and len(asked) == 3:
            return Fault(503, text="the line is busy", headers={"Retry-After": "0"})
        if len(asked) > 3:
            released.wait(60)
        return script(prompt)

    with scripted_llm(stalls) as llm:
        command = [sys.executable, "-m", "agentsf", "optimize", "--dataset", "sales.csv", "--horizon", "3"]
        command += ["--llm", "scripted", "--llm-url", llm.url, "--top-k", "0", "--context", "14", "--out", "p.toml"]
        with subprocess.Popen(command, cwd=tmp_path) as job:
            try:
                page.goto(page.home)
                expect(page.locator(".runs .badge")).to_have_text("running")
                page.open("trace?only=errors")
                page.get_by_role("treeitem").filter(has_text="retried").click()
                figures = page.locator(".span-detail .figures")
                expect(figures).to_contain_text(re.compile("Modelscripted.*so far.*Retries1"))
                expect(page.locator(".span-detail")).to_contain_text(re.compile("Attempt 1 failed.*503"))
                expect(figures).not_to_have_text(figures.text_content())
                expect(page.locator(".list-head")).to_contain_text("1 in flight")

                page.get_by_role("link", name="Prompt changes").click()
                expect(page.get_by_text("The search is still running")).to_be_visible()
            finally:
                job.kill()
                released.set()

    expect(page.get_by_text("The search was cut off, so no prompt has been kept.")).to_be_visible()
    expect(page.locator(".page-head .badge")).to_have_text("interrupted")
    expect(page.locator(".learning .badge")).to_have_text(["undecided"] * 2)


def test_ctrl_c_is_named_in_words(page):
    with suppress(KeyboardInterrupt), start_run("forecast"), span("naive", "method"):
        raise KeyboardInterrupt

    page.open("trace")

    expect(page.get_by_role("treeitem")).to_contain_text("stopped")
    expect(page.locator("main > .notice")).to_contain_text("Ctrl-C")
    expect(page.locator("main")).not_to_contain_text("KeyboardInterrupt")


def test_the_learning_curve_is_of_measured_errors_and_names_the_rejected_lessons(page):
    with scripted_llm(playing(LESSONS, bias=3.0)) as llm:
        agentsf.optimize(sales(["only"], rows=400), 3, max_calls=100, **RAGPOT, **llm.options)
    search = one_of(latest_run().facts()["findings"], "lesson_search")

    page.open("prompt")

    measured = [point["measured"] for point in search["rounds"]]
    changes = [both and both["error"] / both["error_without"] - 1 for both in measured]
    assert chart_traces(page)["against the starting prompt"]["y"] == changes
    assert changes[0] == 0 > changes[-1]
    rows = page.locator(".lessons tbody tr")
    expect(rows.filter(has_text="Aim higher.")).to_have_text(re.compile(r"rejected It did not lower.*\+[\d.]+%$"))
    expect(rows.filter(has_text="Aim lower.")).to_have_text(re.compile(r"kept.*-[\d.]+%$"))
    page.open()
    expect(rows.locator("th")).to_have_text([lesson["text"] for lesson in search["tried"]])
    expect(page.locator("main")).not_to_contain_text("##")


def test_an_unreadable_refiner_is_given_as_the_reason_to_stop(page):
    with scripted_llm(lambda prompt: "Hm." if is_refinement(prompt) else playing()(prompt)) as llm:
        agentsf.optimize(sales(["only"], rows=400), 3, max_calls=100, **RAGPOT, **llm.options)

    for tab in ("", "prompt", "trace"):
        page.open(tab)
        expect(page.locator("main")).to_contain_text("the refiner's reply could not be read")


def test_every_rolling_search_is_listed_under_a_name_of_its_own(page):
    with scripted_llm(playing(LESSONS)) as llm:
        options = {"refine": "rolling", "rounds": 1, "max_windows": 22, "per_horizon": True, **RAGPOT, **llm.options}
        agentsf.evaluate(sales(["only"], rows=400), [2, 3], methods="ragpot", **options)

    page.open("prompt")

    options = page.get_by_label("Search", exact=True).locator("option")
    expect(options).to_have_count(44)
    assert len({text.partition(". ")[2] for text in options.all_text_contents()}) == 44


def test_the_hybrids_trace_marks_only_the_tools_that_ran_and_names_each_forecast(page):
    agentsf.forecast(sales(), 3, tools="theta")

    page.open("trace")
    page.get_by_label("Graph", exact=True).select_option(index=1)
    page.get_by_role("button", name="intervals").click()

    expect(page.locator(".span-detail")).to_contain_text(re.compile("north, row 120.*south, row 120"))
    taken = page.locator(".node.taken[data-node]").evaluate_all("nodes => nodes.map(node => node.dataset.node)")
    assert set(taken) == {"events", "next_tool", "theta", "blend", "intervals"}


def test_runs_are_compared_by_the_windows_that_they_used(page):
    data = sales(["only"], rows=400)
    usual = agentsf.evaluate(data, 7, methods="theta")
    same_windows = agentsf.evaluate(data, 7, methods="seasonal-naive", step=7, context=48)
    fewer = agentsf.evaluate(data, 7, methods="theta", max_windows=3)
    earlier = agentsf.evaluate(data[:-5], 7, methods="theta", max_windows=3)

    side = "A" if usual["mse"].iloc[1] < same_windows["mse"].iloc[1] else "B"
    expect(compare(page, usual, same_windows)).to_contain_text(f"{side} is better")
    windows = usual["windows"].iloc[0]
    expect(compare(page, fewer, usual)).to_contain_text(f"A was scored on 3 windows and B on {windows}")
    expect(compare(page, fewer, earlier)).to_contain_text("cannot be compared")
    expect(page.get_by_role("row", name=re.compile("^theta")).locator("td").last).to_have_text("\N{EN DASH}")


def test_the_list_names_the_best_method_by_the_error_that_ranks_them(page):
    scores = agentsf.evaluate(sales(), 7, methods="seasonal-naive").set_index("method")

    page.goto(page.home)

    said = f"seasonal-naive{scores['skill']['seasonal-naive']:.0%} less error than naive"
    expect(page.locator("[data-label='Best method']")).to_have_text(said)


@pytest.mark.skipif(sys.platform == "win32", reason="the command is for a POSIX shell")
def test_the_command_that_repeats_a_run_works_from_another_folder(page, tmp_path, monkeypatch):
    (folder := tmp_path / "Ann's shop").mkdir()
    monkeypatch.chdir(folder)
    sales().to_csv("sales.csv", index=False)
    agentsf.forecast("sales.csv", 3, method="naive", out="next.csv")
    first = (folder / "next.csv").rename("first.csv").read_text()

    page.open()
    command = f'agentsf() {{ "{sys.executable}" -m agentsf "$@"; }}\n{page.locator("pre").text_content()}'
    subprocess.run(command, shell=True, cwd=tmp_path, check=True)

    assert (folder / "next.csv").read_text() == first
