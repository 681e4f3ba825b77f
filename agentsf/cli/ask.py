"""`agentsf ask`."""

from typing import Annotated, Any

import typer
from rich.console import Console

from agentsf.cli.console import Json, Quiet, plain, terminal
from agentsf.cli.options import Root, with_options
from agentsf.core.errors import InputError


@with_options("ask")
def ask(
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="Such as: how many cakes should I order?")],
    file: Annotated[str | None, typer.Option("--file", metavar="FILE", help="The data that it is about.")] = None,
    notes: Annotated[list[str] | None, typer.Option(metavar="FILE", help="A table of dated notes on it.")] = None,
    run: Annotated[str | None, typer.Option("--run", metavar="RUN", help="The stored run that it is about.")] = None,
    root: Root = None,
    as_json: Json = False,
    quiet: Quiet = False,
    **options: Any,
) -> None:
    """Answer a question with an LLM that calls agentsf's tools. Its figures are checked against their results.

    Example: agentsf ask "How many cakes should I order?" --file sales.csv --llm NAME
    """
    with terminal(as_json=as_json, quiet=quiet) as show_json:
        from agentsf.tools.asking import run_question

        if notes and len(notes) > 1:
            raise InputError("ask takes one --notes file. Put the rows of all in one.")
        result = run_question(question, file=file, notes=notes[0] if notes else None, run=run, root=root, **options)
        if as_json:
            show_json(result)
        else:
            Console(highlight=False, soft_wrap=True).print(plain("\n".join(result["messages"])))
