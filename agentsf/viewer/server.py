"""Runs the viewer on loopback."""

import socket
from contextlib import suppress

import uvicorn

from agentsf.core.errors import SetupError
from agentsf.runs.catalog import Catalog
from agentsf.viewer.app import make_app

_HOST, _USUAL_PORT = "127.0.0.1", 7431


def listen(port: int | None = None) -> socket.socket:
    try:
        return socket.create_server((_HOST, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        reason = str(error.strerror).partition(" (")[0]
        raise SetupError(f"Cannot listen on port {port}: {reason}. Give --port another, or leave it out.") from None


def address(listener: socket.socket) -> str:
    return f"http://{_HOST}:{listener.getsockname()[1]}/"


def make_server(catalog: Catalog) -> uvicorn.Server:
    config = uvicorn.Config(make_app(catalog), log_level="warning", lifespan="off", ws="none", proxy_headers=False)
    return uvicorn.Server(config)


def serve(catalog: Catalog, listener: socket.socket) -> None:
    """Until Ctrl-C, which is the usual way to end it."""
    with suppress(KeyboardInterrupt):
        make_server(catalog).run([listener])
