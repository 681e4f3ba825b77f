"""Gives a command the options of some groups, from the one place where they are declared."""

import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import Field, fields
from typing import Annotated, Any, get_origin

import typer

from agentsf.core.options.base import flag, members

_PANELS = {
    "EvaluationOptions": "Windows and scores",
    "ReadOptions": "Your file",
    "PredictionOptions": "The forecast",
    "LLMOptions": "The LLM",
    "AgentOptions": "The agents",
    "BaselineOptions": "The agents",
    "HybridOptions": "The hybrid",
    "NeuralOptions": "Trained tools",
    "ClusterOptions": "Where it runs",
    "ComputeOptions": "Where it runs",
}

Command = Callable[..., None]


def with_options(*groups: type, without: Iterable[str] = ()) -> Callable[[Command], Command]:
    """The command takes them as `**options`, which holds only those that the user gave."""

    def decorate(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        specs = {spec.name: (group, spec) for group in groups for spec in fields(group) if spec.name not in without}

        @functools.wraps(command)
        def run(**given: Any) -> None:
            options = {name: given.pop(name) for name in specs}
            joined = {name: ",".join(v) if isinstance(v, list) else v for name, v in options.items()}
            command(**given, **{name: v for name, v in joined.items() if v not in (None, specs[name][1].default)})

        parameters = [*own, *(_parameter(group, spec) for group, spec in specs.values())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _parameter(group: type, spec: Field[Any]) -> inspect.Parameter:
    kind, default = members(spec.type)[0], spec.default
    shown: bool | str = default not in (None, (), False, "")
    if get_origin(kind) is tuple:  # "a,b", or the option given twice
        kind, default, shown = list[str], None, ",".join(map(str, spec.default or ())) or False  # type: ignore[arg-type]
    option = typer.Option(
        flag(spec.name),
        help=spec.metadata["help"].replace("[", r"\["),
        metavar=spec.metadata["metavar"],
        show_default=shown,
        rich_help_panel=_PANELS.get(group.__name__),
    )
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(spec.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
