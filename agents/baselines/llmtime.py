"""LLMTime (Gruver et al. 2023): the series as a string of digits, which the model carries on."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from agentsf.agents.baselines.frame import Answers, Frame, Question
from agentsf.agents.task import Task
from agentsf.core.arrays import Array, carry_forward
from agentsf.core.errors import InputError
from agentsf.core.method import Forecast
from agentsf.core.quantiles import LEVELS
from agentsf.llm.calls import Traits
from agentsf.llm.client import LLMClient
from agentsf.llm.replies import Digits

SAMPLES = 10
_BINS = 1000  # three decimals
_SPARE_TOKENS = 1.2
_FEWEST_VALUES = 16  # a prompt is not cut below this to make room for the reply
_INSTRUCTION_TOKENS = 128  # room for a chat model's system text and template
_VALUE = r"(?:-?\d+|NaN)"
_RUN = re.compile(rf"{_VALUE}(?:,{_VALUE})*,?")


@dataclass(frozen=True, kw_only=True)
class Preset:
    alpha: float
    beta: float | None  # None is the basic mode, which has no offset
    spaced: bool = False
    temperature: float = 1.0
    top_p: float = 1.0
    instructed: bool = False  # otherwise the model gets the digits and nothing else


BASE = Preset(alpha=0.95, beta=0.3, spaced=True, temperature=0.7)
LLAMA = Preset(alpha=0.99, beta=0.3)  # instructed, SmolLM2 would repeat the sequence from its start
CHAT = Preset(alpha=0.3, beta=None, top_p=0.8, instructed=True)


def preset_for(traits: Traits) -> Preset:
    """A local chat model that splits digits runs as LLaMA does, since a small one answers a chat with an echo."""
    return LLAMA if traits.splits_digits else CHAT if traits.chat else BASE


@dataclass(frozen=True)
class Codec:
    """Turns values into digits and back."""

    offset: float
    scale: float
    spaced: bool

    @classmethod
    def fit(cls, context: Array, preset: Preset) -> "Codec":
        known = context[~np.isnan(context)]
        if preset.beta is None:
            return cls(0.0, max(float(np.quantile(np.abs(known), preset.alpha)), 0.01), preset.spaced)
        offset = float(known.min() - preset.beta * np.ptp(known))
        return cls(offset, float(np.quantile(known - offset, preset.alpha)) or 1.0, preset.spaced)

    def encode(self, values: Array) -> list[str]:
        """Each value's text, closed by a comma."""
        scaled = (values - self.offset) / self.scale
        # Rounding first keeps 1.001, which is 1000.99999... bins in binary, from losing a bin.
        bins = np.floor(np.round(np.abs(scaled) * _BINS, 6))
        gap = " " * self.spaced
        return [
            f"{gap}NaN{gap}," if math.isnan(size) else gap + gap.join(f"{'-' if negative else ''}{size:.0f},")
            for size, negative in zip(bins, scaled < 0, strict=True)
        ]

    def decode(self, reply: str, *, cut_off: bool = False) -> Array:
        """The longest run of values that stands apart from any prose. It is empty if there is none."""
        text = reply.replace("\N{MINUS SIGN}", "-")
        text = re.sub(r" *,\s*", ",", text.replace(" ", "") if self.spaced else text)
        if cut_off:
            text = text[: text.rfind(",") + 1]
        pieces = (piece.strip(" \t\r").rstrip(".…") for piece in re.split(r"[\n:`*\"\[\]]", text))
        runs = [piece.rstrip(",").split(",") for piece in pieces if _RUN.fullmatch(piece)]
        bins = np.array(max(runs, key=len, default=[]), dtype=float)
        if not np.isfinite(bins).any() or np.isinf(bins).any():
            return np.empty(0)
        return carry_forward(self.offset + self.scale * np.copysign(np.abs(bins) + 0.5, bins) / _BINS)


def plain(frame: Frame, task: Task) -> Question:
    return frame.question(task, "plain")


def full(frame: Frame, task: Task) -> Question:
    llm, window = frame.prompter.llm, task.window
    context = window.values[-task.rows :]
    if np.isnan(context).all():
        context = window.filled[-task.rows :]
    preset = preset_for(llm.traits)
    codec = Codec.fit(context, preset)
    values = codec.encode(context)
    token_limit = math.ceil(_SPARE_TOKENS * window.horizon * llm.count_tokens("".join(values)) / len(values))
    request = frame.prompter.request(
        "baselines/llmtime",
        "Sampling",
        Digits(window.horizon, token_limit, preset.spaced),
        instructed=preset.instructed,
        horizon=window.horizon,
        digits=_newest_that_fit(values, llm, token_limit + (_INSTRUCTION_TOKENS if preset.instructed else 2)),
    )
    draw = replace(request, temperature=preset.temperature, top_p=preset.top_p, window=task.place)
    return Question([replace(draw, sample=n) for n in range(SAMPLES)], lambda answers: _median(task, codec, answers))


def _newest_that_fit(values: list[str], llm: LLMClient, other_tokens: int) -> str:
    room = (llm.traits.context or math.inf) - other_tokens
    fewest = min(len(values), _FEWEST_VALUES)
    if llm.count_tokens("".join(values[-fewest:])) > room:
        raise InputError(
            f"llmtime needs about {other_tokens:,} tokens for this horizon, and {llm.model} takes "
            f"{llm.traits.context:,} with its prompt. Use a shorter horizon, or another --llm."
        )
    while (excess := llm.count_tokens("".join(values)) - room) > 0:
        values = values[min(max(1, int(excess) // max(map(len, values))), len(values) - fewest) :]
    return "".join(values)


def _median(task: Task, codec: Codec, answers: Answers) -> Forecast:
    horizon = task.window.horizon
    runs = [codec.decode(answer.value, cut_off=answer.cut_off)[:horizon] for answer in answers if answer.value]
    samples = [np.pad(run, (0, horizon - len(run)), "edge") for run in runs if len(run)]
    if not samples:
        return task.unanswered(f"none of the {len(answers)} samples holds a run of numbers")
    # Weibull's positions give a few samples' intervals their stated coverage. Samples that agree give none.
    quantiles = np.quantile(samples, LEVELS, axis=0, method="weibull") if np.ptp(samples, axis=0).all() else None
    return Forecast(np.median(samples, axis=0), quantiles)
