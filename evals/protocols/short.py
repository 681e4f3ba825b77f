"""The short-horizon protocol: a tenth of each series to train on, then origins 30 rows apart."""

from collections.abc import Sequence
from typing import Self

from agentsf.core.method import CONTEXT
from agentsf.core.options.settings import Settings
from agentsf.core.series import Panel, Series
from agentsf.evals.protocols.rolling import Origins, RollingPlan, too_short, with_windows

_STEP, _WINDOWS = 30, 100


class ShortPlan(RollingPlan):
    """The windows on which RAGPOT's paper scores."""

    protocol = "short"

    @classmethod
    def of(cls, panel: Panel, horizons: tuple[int, ...], settings: Settings) -> Self:
        options, longest = settings.evaluation, max(horizons)
        step = options.step or _STEP
        placed = [_origins(series, longest, step, options.max_windows or _WINDOWS) for series in panel.series]
        fault = too_short(panel, longest, int((CONTEXT + longest) / 0.9) + 1, cls.protocol)
        return cls(
            panel=panel,
            horizons=horizons,
            scale=options.scale or "train",
            step=step,
            context=settings.prediction.context or CONTEXT,
            origins=with_windows(placed, f"{fault}, or --protocol latest."),
        )

    def _training_rows(self, group: Sequence[Origins]) -> int:
        return min(origins.training_rows for origins in group)


def _origins(series: Series, horizon: int, step: int, most: int) -> Origins:
    training = int(0.1 * len(series))
    first = max(training + CONTEXT, series.first_origin)
    return Origins(series, range(first, len(series) - horizon + 1, step)[:most], training)
