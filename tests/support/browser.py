"""A real Chromium, and the viewer in a thread. A page fails its test on a console error or an outside request."""

import re
import shutil
import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from agentsf.runs.catalog import Catalog
from agentsf.viewer.server import address, listen, make_server

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")


@contextmanager
def chromium():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET) as browser:
        yield browser


@contextmanager
def watched_page(browser, home, **options):
    """`page.faults` holds console errors, and requests for anything but `home`. It must end empty."""
    with browser.new_context(**{"viewport": {"width": 1360, "height": 860}, **options}) as context:
        page = context.new_page()
        page.faults = []
        page.on("console", lambda line: line.type == "error" and page.faults.append(line.text))
        page.on("pageerror", lambda error: page.faults.append(error.stack))
        allowed = (home, "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(allowed) or page.faults.append(request.url))
        yield page
        assert page.faults == []


@contextmanager
def viewer(folder=None):
    """Yields its address."""
    server = make_server(Catalog(folder))
    with listen(0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield address(listener)
        finally:
            server.should_exit = True
            thread.join()


def chart_traces(page, number=0):
    """The named traces of a chart, once it is drawn."""
    chart = page.locator(".chart").nth(number)
    chart.locator(".main-svg .trace").first.wait_for(state="attached")
    traces = chart.evaluate("chart => chart.data.filter(trace => trace.showlegend !== false)")
    return {trace.get("name", "").replace("&#37;", "%"): trace for trace in traces}


def hover_text(page, date):
    """What the first chart says with the pointer on a date."""
    chart = page.locator(".chart").first
    chart.scroll_into_view_if_needed()
    x = chart.evaluate("(chart, date) => chart._fullLayout.xaxis.d2p(date) + chart._fullLayout.xaxis._offset", date)
    page.mouse.move(0, 0)
    expect(chart.locator(".hoverlayer")).to_be_empty()
    chart.hover(position={"x": x, "y": 200})
    expect(chart.locator(".hoverlayer")).not_to_be_empty()
    return chart.locator(".hoverlayer").text_content()


def off_screen(page):
    """The text of each figure, badge and control that lies past the window's edge or is scrolled out of its box."""
    return page.locator("main :is(th, td, dd, .badge, button, select):visible").evaluate_all(
        """all => {
            const right = one => one.getBoundingClientRect().right;
            const edge = one => Math.min(right(one.closest(".card") ?? document.body), innerWidth);
            return all.filter(one => right(one) > edge(one) + 1).map(one => one.textContent);
        }"""
    )


def compare(page, *frames):
    """Opens the comparison of two results, and gives its verdict."""
    page.goto(f"{page.home}compare?a={frames[0].attrs['run']}&b={frames[1].attrs['run']}")
    return page.locator("section .notice")


def table_rows(table):
    """Each row's cells, by its first."""
    table.wait_for(state="attached")
    rows = table.evaluate("table => [...table.tBodies[0].rows].map(row => [...row.cells].map(one => one.textContent))")
    return {name: cells for name, *cells in rows}


def numbers(text):
    return [float(number.replace(",", "")) for number in re.findall(r"-?\d[\d,]*(?:\.\d+)?", text)]
