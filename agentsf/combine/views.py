"""Other ways to show a window to one tool. Their errors differ, so a blend of them beats the plain view."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agentsf.core.arrays import Array, Mask, carry_forward, unit_vectors
from agentsf.core.calendar import Steps
from agentsf.core.findings import Finding
from agentsf.core.method import Forecast, History, Method
from agentsf.core.quantiles import LEVELS, MEDIAN
from agentsf.core.series import Window, numeric
from agentsf.screening.counters import periodic_resets

_SHORT_CONTEXT = 1024
_RELATED_COLUMNS = 2
_STEPS_AGREE = 0.1  # the correlation between the errors of what two rows add
_LONG_CYCLES = {7: 364, 24: 168, 48: 336}  # by season: a year of days, and a week of hours or half hours


class View(Method):
    learns_in_fit = False

    def __init__(self, tool: Method) -> None:
        self._tool = tool

    @abstractmethod
    def shown(self, window: Window) -> Window: ...

    def fit(self, history: History) -> None:
        self._tool.fit(history)

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        return self._tool.predict([self.shown(window) for window in windows])


class Alone(View):
    """Without the columns known in advance."""

    def shown(self, window: Window) -> Window:
        return replace(window, known={})


class Mirrored(View):
    """Upside down. Its forecast is turned back."""

    def shown(self, window: Window) -> Window:
        return replace(window, values=-window.values)

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        return [
            replace(made, mean=-made.mean, quantiles=None if made.quantiles is None else -made.quantiles[::-1])
            for made in super().predict(windows)
        ]


class Related(View):
    """Beside the past columns whose changes follow the target's most closely."""

    def shown(self, window: Window) -> Window:
        def changes(column: Array) -> Array:
            return unit_vectors(np.diff(carry_forward(column[-_SHORT_CONTEXT:])))

        columns, own = numeric(window.past), changes(window.values)
        closest = sorted(columns, key=lambda name: (-abs(changes(columns[name]) @ own), name))[:_RELATED_COLUMNS]
        recent = slice(-_SHORT_CONTEXT, None)
        known = {name: columns[name][recent] for name in closest}
        return replace(window, values=window.values[recent], times=window.times[recent], past={}, known=known)

    def findings(self) -> Sequence[Finding]:
        return self._tool.findings()


class Lagged(View):
    """Beside itself one long cycle earlier."""

    @staticmethod
    def suits(window: Window) -> bool:
        cycle = _LONG_CYCLES.get(window.calendar.season, 0)
        return window.horizon <= cycle and len(window) >= 2 * cycle

    def shown(self, window: Window) -> Window:
        earlier = np.concatenate([np.full(_LONG_CYCLES[window.calendar.season], np.nan), window.values])
        return replace(window, known={"earlier": earlier[: len(window) + window.horizon]})


class Increments(View):
    """A counter as what each row added. Its forecast is counted up again, and starts afresh when the counter does."""

    @staticmethod
    def suits(window: Window) -> bool:
        return periodic_resets(window) is not None

    def shown(self, window: Window) -> Window:
        starts = _starts(window)[: len(window)]
        return replace(window, values=np.where(starts, window.values, np.diff(window.values, prepend=np.nan)))

    def predict(self, windows: Sequence[Window]) -> list[Forecast]:
        return list(map(self._counted_up, windows, super().predict(windows)))

    @staticmethod
    def _counted_up(window: Window, added: Forecast) -> Forecast:
        periods = np.cumsum(_starts(window)[len(window) :])

        def totals(steps: Array) -> Array:
            return np.concatenate([steps[..., periods == period].cumsum(axis=-1) for period in np.unique(periods)], -1)

        mean = totals(added.mean) + window.filled[-1] * (periods == 0)
        if added.quantiles is None:
            return replace(added, mean=mean)
        apart = added.quantiles - added.quantiles[MEDIAN]
        variance = (1 - _STEPS_AGREE) * totals(apart**2) + _STEPS_AGREE * totals(apart) ** 2
        return replace(added, mean=mean, quantiles=mean + np.sign(LEVELS - 0.5)[:, None] * np.sqrt(variance))


def _starts(window: Window) -> Mask:
    starts = periodic_resets(window)
    assert starts is not None
    return starts


class Coarse(View):
    """As the means of blocks of rows, which shows slow movement. Its forecast has a value for each block."""

    @staticmethod
    def block(window: Window) -> int:
        return window.calendar.season if window.calendar.season in (5, 6, 7) else 4

    def shown(self, window: Window) -> Window:
        block = self.block(window)
        count = min(len(window) // block, _SHORT_CONTEXT)
        blocks = np.ma.masked_invalid(window.values[len(window) - count * block :].reshape(count, block))
        means = blocks.mean(axis=1).filled(np.nan)
        return Window(
            id=window.id, values=means, times=window.times[-count:], calendar=Steps(), horizon=window.horizon // block
        )

    @classmethod
    def detailed(cls, window: Window, coarse: Forecast, fine: Forecast) -> Forecast:
        """The fine forecast, bent smoothly through the coarse one's block means."""
        block, count = cls.block(window), len(coarse.mean)
        gaps = coarse.mean - fine.mean[: count * block].reshape(count, block).mean(axis=1)
        middles = np.arange(count) * block + (block - 1) / 2
        return Forecast(fine.mean + np.interp(np.arange(window.horizon), [-1, *middles], [0, *gaps]))
