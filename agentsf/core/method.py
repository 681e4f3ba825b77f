"""The one seam for every method: fitted on history, then asked for a batch of windows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any

import numpy as np

from agentsf.core.arrays import Array, Mask
from agentsf.core.edits import Applied
from agentsf.core.errors import InputError
from agentsf.core.findings import Finding
from agentsf.core.past import PastWindow
from agentsf.core.series import Series, Window

CONTEXT = 96  # rows that a prompt shows or a segment spans
CHRONOS_ROWS = 2048  # the most that Chronos-2 reads of a window


@dataclass(frozen=True, eq=False)
class Forecast:
    """A method's answer for one window, in the data's units."""

    mean: Array  # (step,)
    quantiles: Array | None = None  # (quantiles.LEVELS, step), in order
    fallback: str = ""  # why a simpler forecast stands in for the method's own, if one does
    parts: Mapping[str, Array] = field(default_factory=dict)  # (step,) forecasts that it was made from
    expected: Array | None = None  # the mean, once `mean` has been replaced by the point forecast that was asked for
    edits: Sequence[Applied] = ()  # what notes, holidays and an LLM did to it
    limits: Array | None = None  # (2, step): the lowest and highest that it can be, once edits are on it
    doubtful: Mask | None = None  # the steps whose quantiles span two readings, and so add up as they are
    proposals: Sequence[Mapping[str, Any]] = ()  # the edits in a reviewer's reply, with those that were dropped

    @classmethod
    def of(cls, answer: "Forecast | Sequence[float]", window: Window) -> "Forecast":
        """What a method gave for a window, which may be just its numbers."""
        forecast = answer if isinstance(answer, Forecast) else cls(np.asarray(answer))
        mean = np.asarray(forecast.mean, dtype=float)
        if mean.shape != (window.horizon,):
            raise InputError(f"A forecast for {window.id!r} has shape {mean.shape}, not ({window.horizon},).")
        return forecast if mean is forecast.mean else replace(forecast, mean=mean)

    @classmethod
    def last_value(cls, window: Window, fallback: str) -> "Forecast":
        return cls(np.full(window.horizon, window.filled[-1]), fallback=fallback)

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.mean).all() and (self.quantiles is None or np.isfinite(self.quantiles).all()))


@dataclass(frozen=True, eq=False, kw_only=True)
class History:
    """All that a method may learn from. Nothing in it is later than any window that it will be asked for.

    Those windows may include series that had not begun by then.
    """

    series: Sequence[Window]
    horizon: int
    context: int = CONTEXT
    training_rows: int | None = None  # where the protocol ends the training part; None leaves it open
    all_channels: bool = False  # whether the `past` columns are scored as well as the target
    name: str = ""
    target: str = "y"
    description: str = ""


@dataclass(frozen=True)
class UsageEstimate:
    """About how much of an LLM some work needs, if nothing is cached and no reply is asked for twice."""

    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    premium_usd: float = 0.0  # the extra cost of those calls that go to another model; NaN if unknown

    def __add__(self, other: "UsageEstimate") -> "UsageEstimate":
        return UsageEstimate(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __mul__(self, times: int) -> "UsageEstimate":
        return UsageEstimate(*(amount * times for amount in astuple(self))) if times else UsageEstimate()


class Method(ABC):
    """A way to forecast. Subclass it and write `predict`. The truth stays with the scorer."""

    rows_seen: int | None = None  # the most rows before an origin that it reads; None is all of them
    rows_needed: int = 8  # a window with fewer known values gets a simple forecast instead
    follows_like: bool = False  # whether it forecasts a new series from the one that a note says it is like

    def fit(self, history: History) -> None:  # noqa: B027 - most methods have nothing to learn
        """Learn from the past. A second call starts afresh."""

    @property
    def learns_in_fit(self) -> bool:
        """Whether `fit` learns from the values. If so, the hybrid keeps later rows from it, to judge it on them."""
        return type(self).fit is not Method.fit

    def learned_rows(self, series: Series) -> int:
        """How many first rows it knows of a series that `fit` was given. The hybrid judges it only on later ones."""
        return len(series) if self.learns_in_fit else 0

    @abstractmethod
    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        """One forecast for each window. None may draw on another window, which may hold its future."""

    def adjust_fallback(self, window: Window, simple: Callable[[Window], Forecast]) -> Forecast:
        """The forecast of a window with too few values, which `simple` makes."""
        return simple(window)

    def track_record(self, history: History) -> Iterable[tuple[PastWindow, Forecast]]:
        """Forecasts of past windows that `fit` did not learn. If it gives no quantiles, they size its intervals."""
        return ()

    def findings(self) -> Sequence[Finding]:
        """What it has found out since `fit` began. A `Remark` says something in its own words."""
        return ()

    def estimate_usage(self, history: History, windows: Sequence[Window]) -> UsageEstimate:
        """What `fit` and `predict` would ask of an LLM. It makes no call and trains nothing."""
        return UsageEstimate()


def ask(method: Method, windows: Sequence[Window]) -> list[Forecast]:
    """`predict`, with a clear error if a user's own method gives the wrong number of forecasts or steps."""
    answers = list(method.predict(windows))
    if len(answers) != len(windows):
        raise InputError(f"{type(method).__name__}.predict gave {len(answers)} forecasts for {len(windows)} windows.")
    return list(map(Forecast.of, answers, windows))
