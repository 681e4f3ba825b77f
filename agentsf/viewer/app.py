"""The viewer's routes and its guards. It answers only GET and HEAD, only to a loopback name, and only its owner."""

import mimetypes
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agentsf.report import assets
from agentsf.runs.catalog import Catalog
from agentsf.viewer.data import data_routes
from agentsf.viewer.owner import is_own

_STATIC = Path(__file__).with_name("static")
_PAGES = ("/", "/compare", "/runs/{id}", "/runs/{id}/{tab}")
_IMPORT_MAP = '{"imports": {"report/": "/static/report/"}}'
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self' {assets.script_hash(_IMPORT_MAP)}; connect-src 'self'; "
        "style-src 'self' 'unsafe-inline'; img-src data: blob:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def make_app(catalog: Catalog) -> Starlette:
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may call it plain text, which no browser runs
    page = (_STATIC / "index.html").read_text(encoding="utf-8").replace("{{ import_map }}", _IMPORT_MAP)
    routes = [
        *(Route(path, lambda _: HTMLResponse(page)) for path in _PAGES),
        Mount("/api", routes=data_routes(catalog), middleware=[Middleware(_only_for_its_owner)]),
        Route("/static/plotly.js", lambda _: FileResponse(assets.plotly_script())),
        Route("/static/stops.json", lambda _: FileResponse(assets.STOPS)),
        Mount("/static/report", StaticFiles(directory=assets.STATIC)),
        Mount("/static/viewer", StaticFiles(directory=_STATIC)),
    ]
    # A page elsewhere can point its own name at 127.0.0.1, and would then count as the same origin.
    only_loopback = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"], www_redirect=False)
    return Starlette(routes=routes, middleware=[Middleware(_with_headers), only_loopback])


def _only_for_its_owner(app: ASGIApp) -> ASGIApp:
    """Loopback is open to every account on the machine, and runs hold the user's data."""
    refusal = PlainTextResponse("This viewer belongs to another account. Start your own with agentsf view.", 403)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        await (app if is_own(scope["client"], scope["server"]) else refusal)(scope, receive, send)

    return guarded


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return guarded
