"""Whether the LLM beat the blend, on past windows that neither taught nor chose its prompt."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from agentsf.core.arrays import Array
from agentsf.core.findings import Finding

FEWEST_ORIGINS = 10
_ONE_SIDED = 0.025
_LEAST_WEIGHT = 0.5


@dataclass(frozen=True)
class Outcome:
    """One window's (step,) errors over its known steps, in a unit that all series share."""

    blend: Array
    llm: Array


@dataclass(frozen=True)
class Ruling:
    weight: float  # the share of the LLM's correction that is applied
    origins: int
    change: float  # in a typical origin's root mean squared error: -0.2 is a fifth lower
    interval: tuple[float, float]  # 95%
    blend_errors: list[float]  # at each origin, oldest first
    llm_errors: list[float]


@dataclass(frozen=True)
class GateRecord(Finding):
    """How the LLM's test went, and what it has done since. With no `ruling`, it was not tested."""

    kind = "gate"
    ruling: Ruling | None = None
    stopped: str = ""  # why the test was cut short; if it was not, there was too little history
    cost_usd: float | None = 0.0
    unreadable_in_test: int = 0
    unreadable_later: int = 0
    too_early: int = 0  # forecasts that start before the test ended
    corrected: int = 0  # forecasts that it changed

    def merged(self, other: Self) -> Self | None:
        """Workers reach one ruling from the same windows, and each pays for its own calls."""
        if (self.ruling, self.stopped) != (other.ruling, other.stopped):
            return None
        return replace(
            self,
            cost_usd=None if self.cost_usd is None or other.cost_usd is None else self.cost_usd + other.cost_usd,
            unreadable_later=self.unreadable_later + other.unreadable_later,
            too_early=self.too_early + other.too_early,
            corrected=self.corrected + other.corrected,
        )

    def data(self) -> dict[str, Any]:
        data = asdict(self)
        data["unreadable"] = data.pop("unreadable_in_test") + data.pop("unreadable_later")
        return data

    @property
    def llm_changed_numbers(self) -> bool:
        return self.corrected > 0


def judge(origins: Sequence[Sequence[Outcome]]) -> Ruling:
    """A one-sided paired t-test on the log ratio of errors, oldest origin first. Its series are averaged."""
    from scipy.special import stdtrit

    blend = np.array([np.mean([_size(one.blend) for one in group]) for group in origins])
    llm = np.array([np.mean([_size(one.llm) for one in group]) for group in origins])
    # Keeps the ratio finite where either was exactly right.
    small = 0.01 * blend.mean() or 1e-12
    ratios = np.log((llm + small) / (blend + small))
    reach = stdtrit(len(ratios) - 1, 1 - _ONE_SIDED) * _standard_error(ratios)
    change, low, high = np.expm1(ratios.mean() + np.array([0, -reach, reach])).tolist()
    # Small gains on most windows must not excuse a large loss on a few.
    passed = high < 0 and llm @ llm < blend @ blend
    weight = _best_weight([one for group in origins for one in group]) if passed else 0.0
    return Ruling(weight, len(origins), change, (low, high), blend.tolist(), llm.tolist())


def _size(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def _standard_error(values: Array) -> float:
    """Of their mean, widened if neighbours are alike: a run of lucky windows is less evidence than it seems."""
    centred = values - values.mean()
    if not centred.any():
        return 0.0
    likeness = np.clip(centred[1:] @ centred[:-1] / (centred @ centred), 0, 0.7)
    return float(values.std(ddof=1) * np.sqrt((1 + likeness) / (1 - likeness) / len(values)))


def _best_weight(outcomes: Sequence[Outcome]) -> float:
    errors = np.concatenate([one.blend for one in outcomes])
    corrections = errors - np.concatenate([one.llm for one in outcomes])
    return float(np.clip(errors @ corrections / (corrections @ corrections), _LEAST_WEIGHT, 1))
