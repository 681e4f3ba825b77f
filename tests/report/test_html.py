"""The report, opened as a file in Chromium."""

import gzip
import re
import shutil
import subprocess
from base64 import b64decode

import holidays
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import agentsf
from agentsf.report import html, pages
from tests.support.browser import chart_traces, chromium, hover_text, needs_chromium, watched_page
from tests.support.findings import one_of
from tests.support.llm_server import Fault, scripted_llm
from tests.support.ragpot_llm import playing
from tests.support.reviewers import harmful, helpful
from tests.support.stored_runs import paydays, sales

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
        options["policy"] = "append"
        metrics = agentsf.evaluate(tmp_path / "shop.csv", [2, 4], methods="seasonal-naive,ragpot", **options)

    page.open_report()

    expect(page.locator("h1")).to_contain_text("On shop, seasonal-naive had the lowest error")
    expect(page.locator("h2")).to_have_text(["Forecasts", "Scores", "What was learned", "The input", "Repeat this run"])
    page.get_by_label("Metric").select_option(label="MSE")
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
    assert traces["80% interval"]["y"] == pytest.approx(frame["forecast-hi-80"].tolist(), abs=0.005)
    assert traces["note"]["x"] == ["2024-05-02"]
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator(".note b")).to_have_text(MARKUP)
    expect(page.locator(".ytitle")).to_have_text(f"y {MARKUP}")
    assert MARKUP in hover_text(page, "2024-05-02")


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
    expect(page.get_by_text(re.compile(r"holds \d+ of 300 charts: the largest series"))).to_be_visible()
    expect(page.locator(".window-detail figcaption").first).to_contain_text(frame["forecast"].idxmax())


def listed_changes(page):
    """By an edit's text and first date: the change that the list under the chart gives."""
    chart_traces(page)
    changes = {}
    for line in page.locator(".edits li").all():
        for stretch in line.locator(".stretch").all_text_contents():
            dates, change = stretch.rsplit(": ", 1)
            number = 0 if change == "no change" else float(change.replace(",", ""))
            changes[line.locator("b").text_content(), dates.split(" to ")[0]] = number
    return changes


@needs_chromium
def test_a_refused_llm_has_its_evidence_shown_and_no_edit_drawn(page, tmp_path):
    notes = pd.DataFrame({"date": ["2025-02-05"], "note": ["Fair"], "effect": ["+50%"]})
    with scripted_llm(harmful) as llm:
        options = llm.options | {"top_k": 0, "refine": "off", "notes": notes, "report": tmp_path / "report.html"}
        frame = agentsf.forecast(sales(["only"], rows=400), 3, tools="seasonal-naive,analog", **options)
    review = one_of(frame.attrs["findings"], "review")

    page.open_report()

    expect(page.locator("#verdict")).to_contain_text(
        re.compile(r"a year before.*Fair \+.*past windows the error was.*did not help", re.DOTALL)
    )
    expect(page.locator(".prose")).to_contain_text("'Fair' on 2025-02-05: +50%, as stated.")
    traces = chart_traces(page)
    assert {"hybrid", "seasonal-naive", "analog", "baseline", "note"} <= traces.keys() and "LLM edit" not in traces
    expect(page.locator(".key")).to_contain_text(re.compile("analog.*draws on.*baseline: the forecast before"))
    expect(page.locator(".totals tbody td").first).to_have_text(f"{frame['forecast'].sum():.2f}")
    expect(page.locator(".review tbody td")).to_have_text([str(review["causes"][0]["edits"]), "0", "0%"])
    changes = np.divide(review["test"]["llm_errors"], review["test"]["blend_errors"]) - 1
    assert chart_traces(page, 1)["no better"]["y"] == pytest.approx(changes)


@needs_chromium
def test_a_helpful_llms_edit_is_drawn_on_its_date_with_what_it_changed(page, tmp_path):
    shared = {"tools": "theta", "holidays": "none"}
    without = agentsf.forecast(paydays(), 7, **shared).set_index("ds")["forecast"]
    with scripted_llm(helpful) as llm:
        options = llm.options | {"top_k": 0, "refine": "off", "report": tmp_path / "report.html"}
        change = agentsf.forecast(paydays(), 7, **shared, **options).set_index("ds")["forecast"] - without

    page.open_report()

    assert chart_traces(page)["LLM edit"]["x"] == ["2021-05-15"]
    assert listed_changes(page) == {("Payday", "2021-05-15"): pytest.approx(change["2021-05-15"], rel=1e-3)}
    assert "Payday" in hover_text(page, "2021-05-15")
    assert not re.search("Payday|interval", hover_text(page, "2021-05-14"))
    assert not re.search("Payday|history", hover_text(page, "2021-05-16"))


@needs_chromium
def test_a_report_says_that_a_cap_left_its_run_incomplete(page, tmp_path):
    with scripted_llm(helpful) as llm:
        agentsf.forecast(paydays(), 7, tools="naive", max_calls=2, report=tmp_path / "report.html", **llm.options)

    page.open_report()

    expect(page.locator("main > .notice")).to_contain_text(re.compile("Incomplete.*--max-calls 2"))


@needs_chromium
def test_every_note_is_listed_with_each_dates_own_change_after_the_floor(page, tmp_path):
    days = pd.date_range("2024-04-30", periods=30).strftime("%Y-%m-%d")
    texts = [f"Fair {number}" for number in range(12)] + ["Flyer", "flyer", "Flood"]
    notes = pd.DataFrame({"date": days[::2], "note": texts, "effect": [f"+{n + 1}" for n in range(14)] + ["-120"]})
    without = agentsf.forecast(sales(["only"]), 30, tools="seasonal-naive")["forecast"]
    frame = agentsf.forecast(sales(["only"]), 30, tools="seasonal-naive", notes=notes, report=tmp_path / "report.html")

    page.open_report()

    changes = (frame["forecast"] - without)[::2]
    assert changes.iloc[-1] > -30
    assert list(listed_changes(page).values()) == pytest.approx(changes.tolist(), abs=0.02)
    assert chart_traces(page)["note"]["x"] == list(days[::2])


@needs_chromium
def test_a_holiday_in_hourly_data_is_drawn_with_what_it_did(page, tmp_path):
    hours = pd.date_range("2022-10-01", "2023-12-31 23:00", freq="h")
    usual = 100 + 50 * np.sin(2 * np.pi * hours.hour / 24) + np.random.default_rng(0).normal(0, 2, len(hours))
    is_holiday = hours.normalize().isin(pd.to_datetime(list(holidays.US(years=[2022, 2023]))))
    data = pd.DataFrame({"ds": hours, "y": np.where(is_holiday, 0.5, 1) * usual})
    frame = agentsf.forecast(data, 48, tools="seasonal-naive", holidays="US", report=tmp_path / "report.html")

    page.open_report()

    [edit] = [edit for edit in one_of(frame.attrs["findings"], "edits")["edits"] if edit["note"] == "New Year's Day"]
    assert edit["change"] < -500
    assert listed_changes(page)["New Year's Day", "2024-01-01 00:00"] == pytest.approx(edit["change"], rel=1e-3)
    assert "2024-01-01 11:00" in chart_traces(page)["calendar"]["x"]


@needs_chromium
def test_a_search_finds_the_series_that_was_meant(page, tmp_path):
    names = ["Store 21", "Store 218", "Store 12", "Crème", "Łódź", *(f"Kiosk {letter}" for letter in "ABCDEFGHIJ")]
    agentsf.forecast(sales(names, rows=345), 3, method="naive", report=tmp_path / "report.html")  # to 2024-12-13
    page.open_report()

    searches = {"12": ["Store 12"], "store 21": ["Store 21", "Store 218"], "creme": ["Crème"], "lodz": ["Łódź"]}
    for query, found in searches.items():
        page.get_by_label("Find a series", exact=True).fill(query)
        page.get_by_label("Find a series' total").fill(query)
        expect(page.locator("[role=option] .name")).to_have_text(found)
        expect(page.locator(".window-detail figcaption span").first).to_have_text(found[0])
        expect(page.locator(".totals tbody th")).to_have_text(found)


@needs_chromium
def test_a_figure_after_an_arabic_note_keeps_its_sign_in_front(page, tmp_path):
    notes = pd.DataFrame({"date": ["2024-05-01"], "note": ["عطلة رسمية"], "effect": ["-7"]})
    agentsf.forecast(sales(["only"]), 3, tools="seasonal-naive", notes=notes, report=tmp_path / "report.html")
    page.open_report()

    places = """element => {
        const text = [...element.childNodes].find(node => node.data?.includes("-7")), at = text.data.indexOf("-7");
        const range = new Range();
        const x = i => (range.setStart(text, i), range.setEnd(text, i + 1), range.getBoundingClientRect().x);
        return [x(at), x(at + 1)];
    }"""
    for line in (page.locator(".effects"), page.locator("#verdict p", has_text="baseline")):
        sign, digit = line.evaluate(places)
        assert sign < digit


@needs_chromium
def test_a_hebrew_id_or_note_is_set_apart_whole_wherever_it_stands(page, tmp_path):
    shop, note = "תל-אביב: סניף 3", "סגור, חג-2"
    notes = pd.DataFrame({"date": ["2024-05-01"], "note": [note], "effect": ["-7"]})
    agentsf.forecast(sales([shop, "b"]), 3, tools="naive", notes=notes, report=tmp_path / "report.html")
    page.open_report()
    page.get_by_role("option", name=shop).click()

    assert f"\u2068{note}\u2069" in hover_text(page, "2024-05-01")
    assert set(page.locator("bdi").all_text_contents()) == {shop, note}
    expect(page.locator("#verdict bdi")).to_contain_text([shop, note])


@needs_chromium
def test_hourly_rows_keep_midnight_and_the_offsets_of_a_repeated_hour(page, tmp_path):
    hours = pd.date_range(end="2024-10-26 23:00", periods=200, freq="h", tz="Europe/Madrid")
    data = pd.DataFrame({"ds": hours, "y": 50 + hours.hour})
    agentsf.forecast(data, 5, method="naive", report=tmp_path / "report.html")
    page.open_report()

    times = ["00:00", "01:00", "02:00+02:00", "02:00+01:00", "03:00"]
    expect(page.locator(".values tbody th")).to_have_text([f"2024-10-27 {time}" for time in times])


@needs_chromium
def test_a_report_names_no_folder_of_the_user_and_offers_no_frame_as_a_file(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sales().to_csv("sales.csv", index=False)
    agentsf.forecast(sales(rows=110), 3, method="naive", report="report.html")
    page.open_report()
    expect(page.get_by_text("No command repeats it")).to_be_visible()
    expect(page.locator("pre")).to_have_count(0)

    agentsf.score("latest", tmp_path / "sales.csv", out="scores.csv", report=tmp_path / "report.html")
    page.open_report()

    expect(page.locator("pre")).to_contain_text("--actuals sales.csv --out scores.csv --report report.html")
    [run] = re.findall(r'id="data-run">(.*?)<', (tmp_path / "report.html").read_text())
    assert tmp_path.name.encode() not in gzip.decompress(b64decode(run))


@needs_chromium
@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="no poppler on PATH")
def test_paper_holds_the_whole_forecast_in_dark_ink_and_says_what_it_leaves_out(browser, tmp_path):
    data = sales([f"item {number}" for number in range(14)])
    frame = agentsf.forecast(data, 7, method="seasonal-naive", report=tmp_path / "report.html")
    with watched_page(browser, tmp_path.as_uri(), color_scheme="dark") as page:
        page.goto((tmp_path / "report.html").as_uri())
        chart_traces(page)
        page.pdf(path=tmp_path / "report.pdf", format="A4")

    def poppler(tool, *options):
        return subprocess.run([tool, *options], cwd=tmp_path, capture_output=True, check=True).stdout

    text, last = (
        poppler("pdftotext", "-layout", "report.pdf", "-").decode(),
        frame.query("unique_id == 'item 13'").iloc[-1],
    )
    assert re.search(rf"{last['ds']:%Y-%m-%d} +{last['forecast']:g} ", text)
    assert "This is 1 of 14 charts." in text and "This shows 12 of 14 series." in text

    _, size, _, pixels = poppler("pdftoppm", "-r", "144", "-singlefile", "report.pdf").split(b"\n", 3)
    image = np.frombuffer(pixels, np.uint8).reshape(*map(int, size.split()[::-1]), 3).astype(int)
    boxes = poppler("pdftotext", "-bbox", "-l", "1", "report.pdf", "-").decode()
    legend = re.search(r'xMin="(\S+)" yMin="(\S+)" xMax="(\S+)" yMax="(\S+)">history<', boxes)
    left, top, right, bottom = (round(2 * float(edge)) for edge in legend.groups())
    assert image[top:bottom, left:right].min() < 100
    # Below the legend, the forecast's own blue spans a seventh of the chart, and ends inside the page.
    blue = np.flatnonzero((np.abs(image[bottom:] - [0x3B, 0x6F, 0xE0]).sum(axis=2) < 30).any(axis=0))
    assert np.ptp(blue) > 0.1 * image.shape[1] and blue[-1] < image.shape[1] - 20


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


@needs_chromium
def test_a_forecast_leads_with_its_total_and_its_score_shows_what_happened(page, tmp_path):
    data = sales(["a", "b"])
    past = data[data["ds"] <= data["ds"].max() - pd.Timedelta(days=7)]
    made = agentsf.forecast(past, 7, method="naive", totals="all", sum_over=7, report=tmp_path / "report.html")
    total, low, high = made.iloc[-1][["forecast", "forecast-lo-80", "forecast-hi-80"]]
    page.open_report()

    expect(page.locator("h1")).to_contain_text(f"80% range: {total:,.0f} ({low:,.0f} to {high:,.0f})")
    expect(page.locator(".totals")).to_contain_text("80% range")

    agentsf.score("latest", data, report=tmp_path / "report.html")
    page.open_report()

    expect(page.locator("main")).to_contain_text("Each series, worst first")
    assert {"naive", "seasonal-naive"} <= chart_traces(page).keys()
