"""`agentsf view`."""

from typing import Annotated

import typer

from agentsf.cli.console import messages, say, terminal


def view(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run's id, a start or end of it, or latest.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65_535, help="Default: 7431, or any free port if that is taken.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, if this is a terminal.")] = True,
) -> None:
    """Browse stored runs and their traces, on this machine only."""
    with terminal():
        import threading
        import webbrowser
        from urllib.parse import quote

        from agentsf.runs.catalog import Catalog
        from agentsf.viewer.server import address, listen, serve

        catalog = Catalog()
        page = f"runs/{quote(catalog.find(run).id)}" if run else ""
        with listen(port) as listener:
            url = address(listener) + page
            print(url, flush=True)
            say(f"Showing the runs in {catalog.folder}. Ctrl-C stops the viewer.")
            if browser and messages.is_terminal:
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            serve(catalog, listener)
