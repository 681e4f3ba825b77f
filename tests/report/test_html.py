"""The report, opened as a file in Chromium."""

import gzip
import re
from base64 import b64decode

import pandas as pd
import pytest
from playwright.sync_api import expect

import agentsf
from agentsf.report import html, pages
from tests.support.browser import chart_traces, chromium, needs_chromium, watched_page
from tests.support.llm_server import Fault, scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.stored_runs import sales

MARKUP = "</script><b>%{y}</b>&lt;"
KEY = "sk-kept-out-0123456789"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, tmp_path):
    with watched_page(browser, (tmp_path / "report.html").as_uri(), offline=True) as page:
        page.open_report = lambda: page.goto((tmp_path / "report.html").as_uri())
        yield page


@needs_chromium
def test_an_evaluation_opens_with_its_verdict_and_holds_every_part(page, tmp_path):
    sales().drop(index=50).to_csv(tmp_path / "shop.csv", index=False)
    with scripted_llm(playing({"Aim lower.": -2.0})) as llm:
        options = llm.options | {"price": (1, 2), "context": 14, "top_k": 0, "max_windows": 3, "out": tmp_path}
        metrics = agentsf.evaluate(tmp_path / "shop.csv", [2, 4], methods="seasonal-naive,ragpot", **options)

    page.open_report()

    expect(page.locator("h1")).to_contain_text("On shop, seasonal-naive had the lowest error")
    expect(page.locator("h2")).to_have_text(["Forecasts", "Scores", "What was learned", "The input", "Repeat this run"])
    assert chart_traces(page, 1)["ragpot"]["y"] == metrics.query("method == 'ragpot'")["mse"].tolist()
    expect(page.locator(".changes ins")).to_have_text("Aim lower.")
    expect(page.locator(".figures")).to_contain_text(re.compile(rf"Calls{len(llm.requests)}Tokens.*Cost\$0\.0"))
    expect(page.locator(".repairs")).to_contain_text(re.compile("gap|missing", re.IGNORECASE))
    expect(page.locator("pre")).to_contain_text("--methods seasonal-naive,ragpot")


@needs_chromium
def test_a_forecast_shows_its_intervals_and_events_and_keeps_markup_as_text(page, tmp_path):
    data = sales([MARKUP]).rename(columns={"y": f"y {MARKUP}"})
    notes = pd.DataFrame({"date": ["2024-05-02"], "note": [MARKUP]})
    options = {"level": (80, 95), "notes": notes, "target": f"y {MARKUP}", "report": tmp_path / "report.html"}
    frame = agentsf.forecast(data, 7, method="seasonal-naive", **options)

    page.open_report()

    traces = chart_traces(page)
    assert traces["95% interval"]["y"] == pytest.approx(frame["forecast-hi-95"].tolist(), abs=0.005)
    assert traces["80% interval"]["customdata"] == pytest.approx(frame["forecast-lo-80"].tolist(), abs=0.005)
    assert traces["event"]["x"] == ["2024-05-02"]
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator(".note b")).to_have_text(MARKUP)
    expect(page.locator(".ytitle")).to_have_text(f"y {MARKUP}")
    page.locator(".scatterlayer .trace").last.locator(".point").hover(force=True)
    expect(page.locator(".hoverlayer")).to_contain_text(MARKUP)


@needs_chromium
def test_a_series_among_many_is_found_and_a_full_report_says_what_it_left_out(page, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "_PAGE_VALUES", 10_000)
    data = sales([f"item {number}" for number in range(300)], rows=30)
    frame = agentsf.forecast(data, 3, method="naive", report=tmp_path / "report.html").set_index("unique_id")

    page.open_report()
    page.get_by_label("Find a series", exact=True).fill("item 217")

    expect(page.locator(".window-detail figcaption").first).to_contain_text("item 217")
    assert chart_traces(page)["naive"]["y"][1:] == frame.loc["item 217", "forecast"].tolist()

    monkeypatch.setattr(html, "MOST_WINDOW_BYTES", 1)
    agentsf.forecast(data, 3, method="naive", report=tmp_path / "report.html")
    page.open_report()
    expect(page.locator("section .notice")).to_contain_text(re.compile(r"holds \d+ of 300 charts"))


@needs_chromium
def test_the_hybrid_shows_its_tools_events_totals_and_the_gates_evidence(page, tmp_path):
    notes = pd.DataFrame({"date": ["2025-02-05"], "note": ["Fair"], "effect": ["+50%"]})
    with scripted_llm(playing(bias=2.0)) as llm:
        options = llm.options | {"top_k": 0, "refine": "off", "notes": notes, "report": tmp_path / "report.html"}
        frame = agentsf.forecast(sales(["only"], rows=400), 3, tools="seasonal-naive,analog", **options)

    page.open_report()

    expect(page.locator("#verdict")).to_contain_text(
        re.compile(r"a year before.*Fair \+.*past windows the error was.*did not help", re.DOTALL)
    )
    expect(page.locator(".prose")).to_contain_text("'Fair' on 2025-02-05: +50%, as stated.")
    assert {"hybrid", "seasonal-naive", "analog", "baseline", "event"} <= chart_traces(page).keys()
    expect(page.locator(".totals tbody td").first).to_have_text(f"{frame['forecast'].sum():.2f}")
    expect(page.locator(".gate")).to_contain_text(re.compile(r"0 of (\d+) origins"))
    assert min(chart_traces(page, 1)["no better"]["y"]) > 0


def test_neither_a_report_nor_a_stored_run_holds_a_key(tmp_path, monkeypatch, isolated_home):
    monkeypatch.setenv("AGENTSF_LLM_KEY", KEY)
    script, faults = playing(), [Fault(500, text=f"key {KEY} upset me", headers={"Retry-After": "0"})]
    with scripted_llm(lambda prompt: faults.pop() if faults else script(prompt)) as llm:
        options = llm.options | {"top_k": 0, "refine": "off"}
        agentsf.forecast(sales(["only"]), 3, method="ragpot", report=tmp_path / "report.html", **options)

    text = (tmp_path / "report.html").read_text()
    packed = [gzip.decompress(b64decode(one)) for one in re.findall(r'id="data-[\w-]+">(.*?)<', text)]
    stored = [path.read_bytes() for path in (isolated_home / "runs").rglob("*.json*")]
    assert any(b"--llm-url" in one for one in packed)
    assert not any(KEY.encode() in one for one in [text.encode(), *packed, *stored])
