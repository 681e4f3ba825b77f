"""Gives a command its options, from the one place where they are declared."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

import typer

from agentsf.cli.console import FLAG, terminal
from agentsf.core.errors import InputError
from agentsf.core.options.base import flag, held_type
from agentsf.core.options.config import read_config
from agentsf.core.options.settings import TAKEN_BY, Settings

_PANELS = {
    "evaluation": "Windows and scores",
    "reading": "Your file",
    "prediction": "The forecast",
    "output": "The forecast",
    "llm": "The LLM",
    "agents": "The agents",
    "baselines": "The agents",
    "hybrid": "The hybrid",
    "neural": "Trained tools",
    "cluster": "Where it runs",
    "compute": "Where it runs",
}
_COMMON = ("horizons", "target", "notes", "sum_over", "totals", "llm", "describe")  # shown first
_DECLARED = {spec.name: (name, spec) for name, group in vars(Settings()).items() for spec in fields(group)}

Command = Callable[..., None]

OwnFile = Annotated[str | None, typer.Argument(metavar="[FILE]", help="Your own file, in place of --dataset.")]
# For the commands that learn from one dataset and score nothing.
OneDataset = Annotated[str, typer.Option(metavar="NAME|FILE", help="A dataset's name, or your own file.")]
Cutoff = Annotated[
    str | None, typer.Option(metavar="DATE", help="The last date to learn from, so that later rows can be scored.")
]
LearningProtocol = Annotated[
    Literal["short", "long", "latest"] | None,
    typer.Option(help="Learn from the rows before those that evaluate scores under it. A file's default is all."),
]
Root = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The only folder that the tools may read (default: this one).")
]


def file_or_dataset(file: str | None, dataset: str) -> str:
    if file and dataset:
        raise InputError("Give FILE or --dataset, not both.")
    if not (file or dataset):
        raise InputError("Give your FILE, or a dataset's name with --dataset.")
    return file or dataset


def _load_config(context: typer.Context, file: Path | None) -> None:
    """Its values become the defaults, so that flags win."""
    if file is None:
        return
    by_name = {
        name.lstrip("-").replace("-", "_"): parameter for parameter in context.command.params for name in parameter.opts
    }
    with terminal():
        options = read_config(file, str(context.command.name), by_name)
    context.default_map = {str(by_name[name].name): _as_typed(v, by_name[name].multiple) for name, v in options.items()}


def _as_typed(value: Any, multiple: bool) -> str | list[str]:
    items = [f"{name}={item}" for name, item in value.items()] if isinstance(value, dict) else value
    texts = list(map(str, items)) if isinstance(items, list) else [str(value)]
    return texts if multiple else ",".join(texts)


_CONFIG = inspect.Parameter(
    "config",
    inspect.Parameter.KEYWORD_ONLY,
    default=None,
    annotation=Annotated[
        Path | None,
        typer.Option(metavar="FILE", is_eager=True, callback=_load_config, help="A TOML file of options. Flags win."),
    ],
)


def with_options(command_name: str) -> Callable[[Command], Command]:
    """The command takes them as `**options`, which holds only those that the user gave."""

    def decorate(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        specs = {name: _DECLARED[name] for name in TAKEN_BY[command_name] if name not in {p.name for p in own}}

        @functools.wraps(command)
        def run(**given: Any) -> None:
            del given["config"]
            options = {name: given.pop(name) for name in specs}
            joined = {
                name: ",".join(v) if isinstance(v, list) and not specs[name][1].metadata["prose"] else v
                for name, v in options.items()
            }
            command(**given, **{name: v for name, v in joined.items() if v not in (None, specs[name][1].default)})

        parameters = [*own, _CONFIG, *(_parameter(group, spec) for group, spec in specs.values())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _parameter(group: str, spec: Field[Any]) -> inspect.Parameter:
    kind, default = held_type(spec), spec.default
    shown: bool | str = default not in (None, (), False, "")
    if get_origin(kind) is tuple:  # "a,b", or the option given twice
        kind, default, shown = list[str], None, ",".join(map(str, spec.default or ())) or False  # type: ignore[arg-type]
    option = typer.Option(
        flag(spec.name),
        *["--horizon"] * (spec.name == "horizons"),
        help=spec.metadata["help"].replace("[", r"\["),
        metavar=FLAG if kind is bool else spec.metadata["metavar"],
        show_default=shown,
        rich_help_panel=None if spec.name in _COMMON else _PANELS[group],
    )
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(spec.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
