import pytest

from tests.support.browser import chromium, viewer, watched_page
from tests.support.stored_runs import latest_run


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, request):
    """`page.open(tab)` shows the latest run. An indirect parameter holds the device's options."""
    with viewer() as url, watched_page(browser, url, **getattr(request, "param", {})) as page:
        page.home = url
        page.open = lambda tab="": page.goto(f"{url}runs/{latest_run().id}/{tab}".rstrip("/"))
        yield page
