"""Serves the parts of stored runs, mostly as they lie on disk. The page makes sense of them."""

from collections.abc import Callable
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from agentsf.core.storage import to_json
from agentsf.runs.catalog import Catalog, StoredRun
from agentsf.runs.store import OVERVIEW, PAYLOADS, SPANS
from agentsf.runs.windows import read_windows, windows_file
from agentsf.viewer.search import calls_saying


def data_routes(catalog: Catalog) -> list[Route]:
    def route(path: str, read: Callable[..., bytes], *query: str) -> Route:
        def endpoint(request: Request) -> Response:
            parameters = {**request.path_params, **{name: request.query_params.get(name, "") for name in query}}
            run = catalog.get(parameters.pop("id"))
            if run is None:
                raise HTTPException(404, "There is no such run. It may have been deleted.")
            try:
                return _json(read(run, **parameters))
            except FileNotFoundError as error:
                raise HTTPException(404, f"{error}.") from None
            except (OSError, ValueError) as error:
                raise HTTPException(422, f"This run is damaged: {error}.") from None

        return Route("/runs/{id}" + path, endpoint)

    return [
        Route("/runs", lambda _: _json(to_json(catalog.summaries()))),
        route("", lambda run: to_json(run.facts())),
        route("/overview", _overview),
        route("/windows/{name}", lambda run, name: read_windows(run.file(windows_file(name)))),
        route("/spans/{start:int}", _spans),
        route("/calls", lambda run, q: to_json(calls_saying(run, q)), "q"),
        route("/payloads/{start:int}/{size:int}", lambda run, start, size: _slice(run.file(PAYLOADS), start, size)),
    ]


def _overview(run: StoredRun) -> bytes:
    """A run has none until its work is done."""
    return run.file(OVERVIEW).read_bytes() if (run.folder / OVERVIEW).exists() else b"null"


def _spans(run: StoredRun, start: int) -> bytes:
    """Whole lines only, since a running job may be halfway through the last."""
    lines = _slice(run.file(SPANS), start)
    return lines[: lines.rfind(b"\n") + 1]


def _slice(path: Path, start: int, size: int | None = None) -> bytes:
    left = max(path.stat().st_size - start, 0)
    with path.open("rb") as file:
        file.seek(start if left else 0)
        return file.read(left if size is None else min(size, left))


def _json(content: bytes) -> Response:
    return Response(content, media_type="application/json")
