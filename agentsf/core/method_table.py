"""The one table of methods. Every list of them, check and help text comes from here, and it loads none of them."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from agentsf.core.options.neural_settings import IctspSettings, NetworkSettings, TimefkSettings


@dataclass(frozen=True)
class MethodSpec:
    """What is known of a method without loading it."""

    factory: str  # module:name of its class, or of a function that makes it
    summary: str  # for --help, and for the LLM that chooses tools
    _: KW_ONLY
    arguments: Callable[[Any], Mapping[str, Any]] = lambda resources: {}  # the factory's, from the run's `Resources`
    llm: Literal["never", "if named", "always"] = "never"
    settings: type[NetworkSettings] | None = None  # what --set reaches, if it trains
    options: tuple[str, ...] = ()  # those that it reads and some others do not
    options_with_llm: tuple[str, ...] = ()  # those that it reads only when it has an LLM
    applies_edits: bool = False  # whether notes, holidays and rules change its forecast
    default: bool = False  # whether evaluate scores it when no method is named
    offered: bool = False  # whether --tools auto may add it
    short_series_share: float | None = None  # its starting share as a named tool on short series, where it is proven
    architecture: str = ""  # a pretrained model's class, as its config.json names it
    forms: tuple[str, ...] = ()  # a prompt baseline's, for --variant; the first is the default
    extras: tuple[str, ...] = ()  # changes to its last or only form, for --variant
    label: str = ""  # what results say in place of its form

    @property
    def trains(self) -> bool:
        return self.settings is not None

    @property
    def has_seed(self) -> bool:
        return self.trains or self.llm != "never"

    @property
    def is_tool(self) -> bool:
        """An LLM may change the hybrid's numbers only as its reviewer, so a method that asks one is no tool."""
        return self.llm == "never"

    @property
    def learns_prompt(self) -> bool:
        return self.reads("prompt", with_llm=True)

    def reads(self, option: str, *, with_llm: bool) -> bool:
        implied = {"llm": self.llm != "never", "variant": bool(self.forms[1:] + self.extras)}
        implied["base_model"] = bool(self.architecture)
        implied |= dict.fromkeys(_TRAINING, self.trains)
        return option in self.options or (with_llm and option in self.options_with_llm) or implied.get(option, False)


_TRAINING = ("checkpoint", "max_steps", "train_fraction", "set")
_LESSONS = ("prompt", "refiner_llm", "rounds", "memory", "top_k")
_COLUMNS = ("known", "future")
_NOTES = ("notes", "notes_planned", "holidays")


def _prompt_baseline(name: str, summary: str, *, options: tuple[str, ...] = (), **facts: Any) -> MethodSpec:
    return MethodSpec(
        "agentsf.graphs.baselines:build",
        summary,
        arguments=lambda resources: {"name": name, "resources": resources},
        llm="always",
        options=("describe", *options),
        **facts,
    )


def _pretrained(factory: str, summary: str, **facts: Any) -> MethodSpec:
    return MethodSpec(
        f"agentsf.neural.pretrained.{factory}",
        summary,
        arguments=lambda resources: {"compute": resources.compute, "base_model": resources.hybrid.base_model},
        **facts,
    )


# The order is that of --help, of evaluate's default methods and of the prompt that offers tools.
METHODS = {
    "ets": MethodSpec(
        "agentsf.classical.statistical:Ets",
        "exponential smoothing of level, trend and season",
        offered=True,
        short_series_share=0.5,
    ),
    "theta": MethodSpec(
        "agentsf.classical.statistical:Theta",
        "smoothing with a damped straight trend",
        offered=True,
        short_series_share=0.5,
    ),
    "naive": MethodSpec("agentsf.classical.naive:Naive", "repeats the last value", default=True, offered=True),
    "seasonal-naive": MethodSpec(
        "agentsf.classical.naive:SeasonalNaive", "repeats the last season", default=True, offered=True
    ),
    "analog": MethodSpec(
        "agentsf.classical.analog:Analog",
        "what followed the most similar stretches of the past",
        default=True,
        offered=True,
    ),
    "chronos-2": MethodSpec(
        "agentsf.neural.chronos:Chronos2",
        "a pretrained forecaster that needs no training",
        arguments=lambda resources: {
            "compute": resources.compute,
            "base_model": resources.hybrid.base_model,
            "remember": True,
        },
        options=_COLUMNS,
        default=True,
        architecture="Chronos2Model",
    ),
    "chronos-bolt": _pretrained(
        "chronos:ChronosBolt",
        "a smaller pretrained forecaster, of the target alone",
        architecture="ChronosBoltModelForForecasting",
    ),
    "chronos-3": _pretrained(
        "chronos:Chronos3", "the pretrained successor to Chronos-2", options=_COLUMNS, architecture="Chronos3Model"
    ),
    "timesfm": _pretrained(
        "timesfm:TimesFm",
        "TimesFM-2.5, a pretrained forecaster of the target alone",
        architecture="TimesFm2_5ModelForPrediction",
    ),
    "ictsp": MethodSpec(
        "agentsf.neural.ictsp.tool:IctspTool",
        "a transformer, trained here, with past windows as examples",
        arguments=lambda resources: {"options": resources.neural, "compute": resources.compute},
        settings=IctspSettings,
    ),
    "timefk": MethodSpec(
        "agentsf.neural.timefk.tool:TimefkTool",
        "a network, trained here, that also reads descriptions",
        arguments=lambda resources: {
            "render": resources.templates.render,
            "options": resources.neural,
            "compute": resources.compute,
        },
        settings=TimefkSettings,
        options=("describe",),
    ),
    "ragpot": MethodSpec(
        "agentsf.graphs.ragpot:Ragpot",
        "an LLM with memories, and a prompt that it refines",
        arguments=lambda resources: {"resources": resources},
        llm="always",
        options=_LESSONS,
        extras=("paper",),
        default=True,
    ),
    "ragpot-mv": MethodSpec(
        "agentsf.graphs.ragpot:Ragpot",
        "ragpot, shown the other columns too",
        arguments=lambda resources: {"resources": resources, "multivariate": True},
        llm="always",
        options=(*_LESSONS, *_COLUMNS),
        extras=("paper",),
    ),
    "hybrid": MethodSpec(
        "agentsf.graphs.hybrid:Hybrid",
        "a blend of tools, which an LLM edits as far as that has helped",
        arguments=lambda resources: {"resources": resources},
        llm="if named",
        options=("tools", "base_model", "prompt", "note", "save_notes", *_NOTES, *_COLUMNS),
        options_with_llm=("describe", *_LESSONS),
        applies_edits=True,
        default=True,
    ),
    "llmtime": _prompt_baseline("llmtime", "an LLM continues the series' digits", forms=("full", "plain")),
    "time-llm": _prompt_baseline(
        "time-llm",
        "Time-LLM's prompt of statistics, without its trained network",
        forms=("prefix",),
        label="prompt only",  # the original is a trained network, which this must not pass for
    ),
    "promptcast": _prompt_baseline(
        "promptcast", "an LLM is asked in a sentence", forms=("sentence",), options=("unit",)
    ),
    "patchinstruct": _prompt_baseline(
        "patchinstruct",
        "an LLM is shown the series in patches",
        forms=("pairs", "patches"),
        extras=("neighbours", "decompose"),
    ),
    "flairr-ts": _prompt_baseline(
        "flairr-ts", "an LLM with retrieved stretches and refined instructions", forms=("full", "retrieval")
    ),
}
DEFAULT_METHODS = tuple(name for name, spec in METHODS.items() if spec.default)
# A user's own method is made with no arguments, and may read whatever its windows hold.
OWN = MethodSpec("", "your own", options=(*_NOTES, *_COLUMNS))


def methods_where(test: Callable[[MethodSpec], object]) -> dict[str, MethodSpec]:
    return {name: spec for name, spec in METHODS.items() if test(spec)}


def trained_settings() -> dict[str, type[NetworkSettings]]:
    return {name: spec.settings for name, spec in METHODS.items() if spec.settings}
