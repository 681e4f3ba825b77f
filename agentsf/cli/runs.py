"""`agentsf runs`."""

import sys
import time
from typing import TYPE_CHECKING, Annotated

import typer

from agentsf.cli.console import FLAG, Json, Quiet, say, show_tables, terminal
from agentsf.cli.help import Command, CommandGroup
from agentsf.core.errors import InputError
from agentsf.core.wording import counted, listing

if TYPE_CHECKING:
    from agentsf.runs.catalog import Summary

_DAY = 86_400

app = typer.Typer(cls=CommandGroup, help="List or delete stored runs.")


@app.callback(invoke_without_command=True)
def runs(context: typer.Context, as_json: Json = False, quiet: Quiet = False) -> None:
    """List stored runs with their size, or delete some."""
    if context.invoked_subcommand is None:
        list_runs(as_json, quiet)
    elif as_json or quiet:  # given before the subcommand
        context.default_map = {context.invoked_subcommand: {"as_json": as_json, "quiet": quiet}}


@app.command("list", cls=Command)
def list_runs(as_json: Json = False, quiet: Quiet = False) -> None:
    """List stored runs with their size, newest first."""
    with terminal(as_json=as_json, quiet=quiet) as show_json:
        from rich.filesize import decimal

        from agentsf.report.table import TextTable
        from agentsf.runs.catalog import Catalog

        catalog = Catalog()
        sizes = {run.id: run.size() for run in catalog.runs()}
        if as_json:
            show_json(
                {"runs": [vars(summary) | {"bytes": sizes.get(summary.id, 0)} for summary in catalog.summaries()]}
            )
            return
        rows = [[*_cells(summary), decimal(sizes.get(summary.id, 0))] for summary in catalog.summaries()]
        if not rows:
            say(f"No runs in {catalog.folder}. Every other command but view stores one.")
            return
        header = ["run", "command", "dataset", "methods", "status", "time", "size"]
        show_tables(
            [
                TextTable(
                    f"{counted(len(rows), 'run')} in {catalog.folder}, {decimal(sum(sizes.values()))}", header, rows
                )
            ]
        )


@app.command(cls=Command)
def delete(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="RUN...", help="Ids, a start or end of each, or latest.")
    ] = None,
    older_than: Annotated[
        float | None, typer.Option(metavar="DAYS", min=0, help="Every run that began longer ago than this.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", metavar=FLAG, help="Every run.")] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", metavar=FLAG, help="Do not ask before --all or --older-than.")
    ] = False,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Delete runs and their traces. Caches, memories and --out files stay, and so does a running job."""
    with terminal(as_json=as_json, quiet=quiet) as show_json:
        from rich.filesize import decimal

        from agentsf.runs.catalog import Catalog

        if bool(names) + (older_than is not None) + everything != 1:
            raise InputError("Give one of: the runs to delete, --older-than DAYS, or --all.")
        catalog = Catalog()
        if names:
            chosen = list({run.id: run for run in map(catalog.find, names)}.values())
            if live := [run.id for run in chosen if run.is_live()]:
                raise InputError(f"{listing(live)} is still running, so nothing was deleted. Stop it first.")
        else:
            before = time.time() - (older_than or 0) * _DAY
            old = [run for run in catalog.runs() if everything or run.summary().started < before]
            chosen = [run for run in old if not run.is_live()]
        what = f"{counted(len(chosen), 'run')} ({decimal(sum(run.size() for run in chosen))})"
        if chosen and not (names or yes):
            if not sys.stdin.isatty():
                raise InputError(f"That would delete {what}. Add --yes to go ahead.")
            typer.confirm(f"Delete {what}?", abort=True, err=True)
        for run in chosen:
            run.delete()
        if as_json:
            show_json({"deleted": [run.id for run in chosen]})
        say(f"Deleted {what}.")


def _cells(run: "Summary") -> list[str]:
    seconds = "-" if run.seconds is None else f"{run.seconds:,.1f} s"
    return [run.id, run.command, listing(run.datasets, 2), listing(run.methods, 2), run.status, seconds]
