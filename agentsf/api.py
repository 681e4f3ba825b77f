"""The Python front door. Every command-line option is a keyword here: `--max-cost` is `max_cost`."""

import functools
import inspect
import logging
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast, dataclass_transform

import pandas as pd

from agentsf.commands import run_ablation, run_evaluation, run_forecast, run_optimization, run_score, run_training
from agentsf.core.errors import InputError
from agentsf.core.method import Method
from agentsf.core.method_table import DEFAULT_METHODS
from agentsf.core.options.base import Many, given_type
from agentsf.core.options.config import read_config
from agentsf.core.options.settings import EvaluateOptions, ForecastOptions, OptimizeOptions, ScoreOptions, TrainOptions
from agentsf.data.files import Source
from agentsf.engine.entries import Competitor
from agentsf.engine.horizon import Horizon

if TYPE_CHECKING:
    from agentsf.agents.lessons.prompt_file import SavedPrompt
    from agentsf.agents.lessons.prompted import PromptAdapter
    from agentsf.agents.parts import Parts

log = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")

_CLI_ONLY = ("json", "quiet")
_FROM_CONFIG: Any = None  # the default of an argument that is needed, but may stand in `config`


@dataclass_transform()
def _arguments(cls: type[R]) -> type[R]:
    """A dataclass that adds a verb's own arguments to its options. It is frozen in the way that `group` is."""
    return dataclass(frozen=True, eq=False, repr=False)(cls)


def _takes(arguments: Callable[P, object]) -> Callable[[Callable[..., R]], Callable[P, R]]:
    """Give a verb `config`, and the signature of a dataclass that is never called, for editors and type checkers."""

    def decorate(verb: Any) -> Any:
        parameters = inspect.signature(arguments).parameters.values()
        shown = [parameter.replace(annotation=given_type(parameter.annotation)) for parameter in parameters]
        names = [parameter.name for parameter in parameters]
        needed = [
            parameter.name
            for parameter in inspect.signature(verb).parameters.values()
            if parameter.default is parameter.empty
        ][:-1]

        @functools.wraps(verb)
        def configured(*given: Any, config: str | Path | None = None, **options: Any) -> Any:
            filed = _from_config(config, verb.__name__, names) if config else {}
            options = {name: value for name, value in filed.items() if name not in names[: len(given)]} | options
            if missing := [name for name in needed if name not in (*names[: len(given)], *options)]:
                raise InputError(f"{verb.__name__} needs {' and '.join(missing)}, as an argument or in its config.")
            return verb(*given, **options)

        configured.__signature__ = inspect.signature(verb).replace(parameters=shown)  # type: ignore[attr-defined]
        return configured

    return decorate


def _from_config(config: str | Path, verb: str, names: Sequence[str]) -> dict[str, Any]:
    """The same file serves the command line, whose names it has."""
    renamed = {"file": "df" if "df" in names else "dataset", "horizon": "horizon" if "horizon" in names else "horizons"}
    known = [*names, *(name for name, keyword in renamed.items() if keyword in names), *_CLI_ONLY]
    options = read_config(config, verb, known)
    return {renamed.get(name, name): value for name, value in options.items() if name not in _CLI_ONLY}


@_arguments
class _Configured:
    """What every verb takes."""

    _: KW_ONLY
    config: str | Path | None = None


@_arguments
class _ForecastArguments(ForecastOptions, _Configured):
    """The arguments of `forecast`."""

    df: Source = _FROM_CONFIG
    horizon: Horizon = _FROM_CONFIG
    _: KW_ONLY
    method: str | Method = "hybrid"
    out: str | Path | None = None
    report: str | Path | None = None
    parts: "Parts | None" = None


@_takes(_ForecastArguments)
def forecast(df: Source, horizon: Horizon, **options: Any) -> pd.DataFrame:
    """Forecast every series `horizon` rows past its end, or up to that date.

    Parameters
    ----------
    df : A pandas, polars or Arrow table, or a file's path. It has `unique_id`, `ds` and `y`, or any other layout
        that the CLI reads.
    method : A method's name, or an instance of your own `Method`.
    level : The widths of the intervals, in percent.
    point : The mean adds up across series. The median suits MAE and MASE.
    sum_over : A number of rows, or "week", "month", "quarter" or "year": a row for each block's total.
    totals : Columns whose groups get a series of their own, beside `total`. "all" gives only that.
    quantile : Shares, such as 0.95, each of which adds a column, such as `forecast-q-95`.
    explain : Adds `forecast-part-` columns that add up to `forecast`.
    name : Lets `score` take every forecast of that name together.
    previous : An earlier forecast's run. A finding of the kind `changes` says what changed since, and why.
    future : The coming values of columns that are known in advance.
    llm : The LLM's name. With none, the hybrid uses no LLM and no data leaves the machine.
    out : A .csv, .parquet or .xlsx file to write as well.
    report : An .html report to write.
    config : A TOML file of options, as for --config. Arguments win over it. Every verb takes one.

    The other keywords are the options of `agentsf forecast`, such as `target="sales"`.

    Returns
    -------
    `unique_id`, `ds`, `forecast`, and `forecast-lo-80` and `forecast-hi-80` for each level.
    Its `attrs` hold `run`, `findings`, `attention` and `llm` as plain data, and `messages`, which says it in words.

    Raises
    ------
    AgentsfError : The input or the set-up is wrong. The message says how to put it right.
    """
    result = run_forecast(df, horizon, **options)
    if result.failures:
        log.warning("%s", result.failures)
    return result.frame


@_arguments
class _ScoreArguments(ScoreOptions, _Configured):
    """The arguments of `score`."""

    run: str
    actuals: Source
    _: KW_ONLY
    out: str | Path | None = None
    report: str | Path | None = None


@_takes(_ScoreArguments)
def score(run: str, actuals: Source, **options: Any) -> pd.DataFrame:
    """Compare a stored forecast, as it was, with what happened.

    Parameters
    ----------
    run : The forecast's `attrs["run"]`, a start or end of it, "latest", or the `name` of several.
    actuals : A frame or file as for `forecast`. It is read as the forecast's data was, unless keywords say otherwise.
    out : A .csv, .parquet or .xlsx file to write as well.
    report : An .html report to write.

    Returns
    -------
    A row of scores for each series, worst first. Its `attrs` hold `mae`, `bias`, `coverage` and `rows` for all of
    them, with `wape`, `run`, `forecast_run`, `attention`, `findings` and `messages`.
    """
    return run_score(run, actuals, **options).frame


@_arguments
class _Datasets:
    """A base of its own, so that `dataset` comes before the inherited `horizons`."""

    dataset: Source | Sequence[Source]


@_arguments
class _EvaluateArguments(EvaluateOptions, _Datasets, _Configured):
    """The arguments of `evaluate`."""

    horizons: Many[int] = cast(Any, None)
    _: KW_ONLY
    horizon: int | None = None
    methods: Competitor | Sequence[Competitor] = DEFAULT_METHODS
    out: str | Path | None = None
    parts: "Parts | None" = None


@_takes(_EvaluateArguments)
def evaluate(dataset: Source | Sequence[Source], horizons: Any = None, **options: Any) -> pd.DataFrame:
    """Score methods on rolling origins.

    Parameters
    ----------
    dataset : A frame or file as for `forecast`, a dataset's name, or a list of these.
    horizons : The steps ahead to score. The score at h covers steps 1 to h. `horizon` gives just one.
    methods : Names, or instances of your own `Method`. `naive` is always scored.
    max_windows : The most origins for each series.
    llm : The LLM's name, or several separated by commas.
    out : A folder for the predictions, the scores of each series and the run's record.

    The other keywords are the options of `agentsf evaluate`, such as `step=7`.

    Returns
    -------
    A row of scores for each dataset, method and horizon. With `dry_run=True`, the LLM calls, tokens and cost.
    Its `attrs` hold `run`, `findings` and `messages`.

    Raises
    ------
    IncompleteRun : A method failed or met a cap. The other scores are in its `metrics`.
    AgentsfError : The input or the set-up is wrong.
    """
    results = run_evaluation(dataset, horizons=options.pop("horizon", None) or horizons, **options)
    results.raise_if_incomplete()
    return results.frame


@_arguments
class _CrossValidationArguments(_EvaluateArguments):
    """The arguments of `cross_validation`."""

    _: KW_ONLY
    methods: Competitor | Sequence[Competitor] = "hybrid"


@_takes(_CrossValidationArguments)
def cross_validation(dataset: Source | Sequence[Source], horizons: Any = None, **options: Any) -> pd.DataFrame:
    """The forecasts that `evaluate` scores. It takes the same keywords, but `methods` defaults to the hybrid.

    Returns
    -------
    `unique_id`, `ds`, `cutoff` and `y`, then for each method a column and its bounds, such as `hybrid-lo-80`.
    Several datasets add `dataset`. Its `attrs` are those of `evaluate`.
    """
    options = {"methods": "hybrid", **options, "predictions": True}
    results = run_evaluation(dataset, horizons=options.pop("horizon", None) or horizons, **options)
    results.raise_if_incomplete()
    if not results.evaluation:
        return results.frame
    table, methods = results.evaluation.predictions, options["methods"]
    asked = methods.split(",") if isinstance(methods, str) else methods if isinstance(methods, Sequence) else ()
    unasked = [] if "naive" in (str(name).strip().lower() for name in asked) else table.filter(regex="^naive($|[-_])")
    table = table.drop(columns=[*unasked, *["dataset"] * (len(results.evaluation.plans) == 1)])
    table.attrs = results.frame.attrs
    return table


@_arguments
class _AblateArguments(EvaluateOptions, _Configured):
    """The arguments of `ablate`."""

    study: str
    dataset: Source | Sequence[Source]
    _: KW_ONLY
    out: str | Path | None = None
    parts: "Parts | None" = None


@_takes(_AblateArguments)
def ablate(study: str, dataset: Source | Sequence[Source], **options: Any) -> pd.DataFrame:
    """Run one of the papers' ablations. It takes, returns and raises what `evaluate` does."""
    results = run_ablation(study, dataset, **options)
    results.raise_if_incomplete()
    return results.frame


@_arguments
class _OptimizeArguments(OptimizeOptions, _Configured):
    """The arguments of `optimize`."""

    dataset: Source | Sequence[Any]
    horizon: int | None = None
    _: KW_ONLY
    method: "str | PromptAdapter" = "ragpot"
    out: str | Path | None = None
    parts: "Parts | None" = None


@_takes(_OptimizeArguments)
def optimize(dataset: Source | Sequence[Any], horizon: int | None = None, **options: Any) -> "SavedPrompt":
    """Learn a prompt from past windows, within `max_calls` (default 300) or `max_cost`.

    Parameters
    ----------
    dataset : A frame or file as for `forecast`, or a dataset's name. For a `PromptAdapter`, its labelled cases.
    horizon : The horizon that the prompt is for. A `PromptAdapter` needs none.
    method : `ragpot`, `ragpot-mv`, `hybrid`, or a `PromptAdapter` for an agent of your own.
    out : A prompt file to write, for `prompt=` to reuse.
    parts : Your own retriever, forecaster, refiner or lesson policy. `forecast` and `evaluate` take it too.

    The other keywords are the options of `agentsf optimize`, such as `cutoff="2024-06-30"`.

    Returns
    -------
    The lessons with their measured effects, and the error on held-out windows.
    """
    optimized, _ = run_optimization(dataset, horizon, **options)
    return optimized.prompt


@_arguments
class _TrainArguments(TrainOptions, _Configured):
    """The arguments of `train`."""

    tool: str
    dataset: Source
    horizon: int
    _: KW_ONLY
    out: str | Path


@_takes(_TrainArguments)
def train(tool: str, dataset: Source, horizon: int, *, out: str | Path, **options: Any) -> pd.DataFrame:
    """Train a neural tool, and save a checkpoint for `forecast` and `evaluate` to reuse.

    Parameters
    ----------
    dataset : A frame or file as for `forecast`, or a dataset's name.
    out : The folder to write. Give it to later calls as `checkpoint`.

    The other keywords are the options of `agentsf train`, such as `cutoff="2024-06-30"` or `set="layers=2"`.

    Returns
    -------
    A row for each training phase: its best step, its validation MSE, and whether forecasts use it.
    Its `attrs` hold `run`, `findings` and `messages`, which say how training went.
    """
    trained, _ = run_training(tool, dataset, horizon, out=out, **options)
    return trained.phases
