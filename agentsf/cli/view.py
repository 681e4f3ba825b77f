"""`agentsf view`."""

from typing import Annotated

import typer

from agentsf.cli.console import FLAG, Json, Quiet, messages, say, terminal


def view(
    run: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run's id, a start or end of it, or latest.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65_535, help="Default: 7431, or any free port if that is taken.")
    ] = None,
    browser: Annotated[bool, typer.Option(metavar=FLAG, help="Open the page, if this is a terminal.")] = True,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Browse stored runs and their traces, on this machine only."""
    with terminal(as_json=as_json, quiet=quiet) as show_json:
        import threading
        import webbrowser
        from urllib.parse import quote

        from agentsf.runs.catalog import Catalog
        from agentsf.viewer.server import address, listen, serve

        catalog = Catalog()
        id = catalog.find(run).id if run else None
        page = f"runs/{quote(id)}" if id else ""
        with listen(port) as listener:
            url = address(listener) + page
            if as_json:
                show_json({"run": id, "url": url})
            else:
                print(url, flush=True)
            say(f"Showing the runs in {catalog.folder}. Ctrl-C stops the viewer.")
            if browser and messages.is_terminal:
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            serve(catalog, listener)
